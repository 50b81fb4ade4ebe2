"""The exit codes of commands, and the keys that they print with --json, a line for each fact.

They are run for real, in this order, on the first frozen store.
"""

import io
import json
import shlex
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from tests.frozen import stores
from tests.frozen.commands import every_command
from tests.frozen.provider import BOX
from trueup.cli.program import run

SCRIPT = """
status
status app
status farm
status ha
status nothing
why app
why app/after
why farm
why ha
events app
logs app/script
graph app
output farm
pause farm
resume farm
cancel app
orphans
orphans --delete --yes --grace 0 --trust-store
validate new.yaml
validate nothing.yaml
plan new.yaml --check
apply new.yaml
plan new.yaml -P colour=red
apply new.yaml -P colour=red
rollback new
scale new/group 2
retry new/one
replace new/one --yes
forget new/one --yes
import new/one {one}
apply failing.yaml
destroy new --yes
destroy nothing --if-exists
ticket list
ticket take --tag x
ticket wait 1
ticket wait 3 --timeout 1ms
ticket check 1
ticket renew 1 --ttl 1h
resalloc-maint ticket-list
resalloc-maint resource-list
resalloc-maint resource-info 1
resalloc-maint resource-delete 2
ticket close 1
service status ha/db
service abort ha/db
service freeze ha/db
service unfreeze ha/db
service stop ha/db --wait
service start ha/db --wait
service restart ha/db --wait
service switch ha/db --to n2 --wait
service giveback ha/db --wait
service provision ha/db --wait
service unprovision ha/db --wait
key create ann --role viewer
key list
key revoke ann
state backup copy.db
state restore copy.db --yes
"""
# They never end, need PostgreSQL, or refuse --json.
_NOT_RUN = {
    "worker",
    "serve",
    "state migrate",
    "resalloc-maint resource-logs",
    "resalloc-maint foreach-resource",
}
# The keys of these are data.
_MAPS = {
    "outputs",
    "attributes",
    "phases",
    "machines",
    "members",
    "tags",
    "resources",
    "healing_held",
}


def facts():
    lines = SCRIPT.strip().splitlines()
    for name, command in every_command():
        name = name.removeprefix("trueup ")
        if any("--json" in each.opts for each in command.params) and name not in _NOT_RUN:
            assert any(f"{each} ".startswith(f"{name} ") for each in lines), f"run {name} here"
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        stores.thawed(stores.names()[0], Path(folder)) as (cloud, _),
    ):
        _write_stacks()
        cloud.add(Path("state/store-id").read_text().strip(), "0" * 32, "orphan")
        for line in lines:
            ids = {box["resource"]: id for id, box in cloud.listed()}
            words = shlex.split(line.format_map(ids))
            with redirect_stdout(_stream()) as out, redirect_stderr(_stream()):
                code = run([*words, "--json"])
            yield f"{line}: exits {code}"
            name = " ".join(
                words[
                    : 2
                    if words[0] in ("ticket", "service", "key", "state", "resalloc-maint")
                    else 1
                ]
            )
            yield from (
                f"{name} prints {key}" for key in _keys(json.loads(out.buffer.getvalue()), "")
            )


def _stream():
    return io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)


def _write_stacks():
    resources = {
        "one": {"type": BOX, "properties": {"colour": {"get_param": "colour"}}},
        "group": {"type": "Trueup::Group", "properties": {"size": 1, "member": {"type": BOX}}},
    }
    parameters = {"colour": {"type": "string", "default": "grey"}}
    Path("new.yaml").write_text(json.dumps({"parameters": parameters, "resources": resources}))
    failing = {"type": "Trueup::Command", "properties": {"create": "false"}}
    Path("failing.yaml").write_text(json.dumps({"resources": {"one": failing}}))


def _keys(value, path):
    if isinstance(value, list):
        for each in value:
            yield from _keys(each, f"{path}[]")
    elif isinstance(value, dict):
        is_map = path.rpartition(".")[2] in _MAPS
        for key, each in value.items():
            if not is_map:
                yield f"{path}.{key}"
            yield from _keys(each, f"{path}.{'*' if is_map else key}")
