"""Reading server.yaml and pools.yaml."""

from pathlib import Path

import pytest

from tests.support.cli import run
from trueup.app.resalloc.config import parse_pools, read_config
from trueup.app.resalloc.cuts import refuse_if_cut
from trueup.model.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "examples" / "resalloc"
HOOKS = "  cmd_new: ./new\n  cmd_delete: ./delete\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(pools="", server="", encoding="utf-8"):
        Path("pools.yaml").write_bytes(pools.encode(encoding))
        Path("server.yaml").write_bytes(server.encode(encoding))
        return read_config(Path())

    return read


def test_defaults_are_resalloc_s(read):
    config = read(f"p:\n{HOOKS}  tags:\n  cmd_list: ''\n")
    server, pool = config.server, config.pools["p"]
    assert (server.hostname, server.port, config.warnings) == ("localhost", 49100, ())
    assert (pool.max, pool.max_starting, pool.max_prealloc, pool.tags) == (4, 1, 2, ())
    assert (pool.livecheck_period, pool.livecheck_attempts, pool.cmd_list) == (600, 3, None)


@pytest.mark.parametrize(
    ("text", "hostname"),
    [("host: a", "localhost"), ("host: a\nhostname:", "a"), ("host: a\nhostname: b", "b")],
)
def test_the_older_host_counts_only_beside_an_empty_hostname(read, text, hostname):
    assert read(server=text).server.hostname == hostname


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_anchors_merges_and_any_editor_s_encoding(read, encoding):
    text = (
        f"a: &a\n{HOOKS}  tags: [1.10, {{name: é, priority: -2}}]\nb:\n  <<: *a\n  cmd_new: true\n"
    )
    pool = read(text.replace("\n", "\r\n"), "port: 1\r\n", encoding).pools["b"]
    assert (pool.cmd_new, pool.cmd_delete) == ("true", "./delete")
    assert [(tag.name, tag.priority) for tag in pool.tags] == [("1.10", 0), ("é", -2)]


def test_unknown_and_duplicate_keys_only_warn(read):
    config = read(f"p:\n{HOOKS}  maks: 1\n  max: 2\n  max: 3\n", "prot: 1\nlogdir: /var/log\n")
    assert config.pools["p"].max == 3
    assert list(map(str, config.warnings)) == [
        "server.yaml:1: unknown key 'prot' is ignored; did you mean 'port'?",
        "pools.yaml:4: pool 'p': unknown key 'maks' is ignored",
        "pools.yaml:6: duplicate key 'max', first given on line 5; the last one counts",
    ]


def test_every_mistake_is_told_at_once_with_its_line(read):
    pools = (
        f"a:\n{HOOKS}  max: many\n  cmd_new_timeout: 0\n  name_pattern: '{{user}}'\n"
        "b:\n  cmd_new: x\n"
        "c: [1]\n"
        f"d:\n{HOOKS}  tags_on_demand: [big]\n"
        f"e/f:\n{HOOKS}  tags:\n  - big\n"
    )
    with pytest.raises(InputError) as raised:
        read(pools, "\nport: 70000\n")
    expected = [
        ("server.yaml", 2, "65535"),
        ("pools.yaml", 4, "pool 'a': key 'max'"),
        ("pools.yaml", 5, "greater than 0"),
        ("pools.yaml", 6, "may hold only {pool_name}"),
        ("pools.yaml", 7, "key 'cmd_delete' is required"),
        ("pools.yaml", 9, "every top-level key is a pool"),
        ("pools.yaml", 14, "without /"),
        ("pools.yaml", 18, "`tags_on_demand` of pool 'd'"),
    ]
    for mistake, (file, line, words) in zip(raised.value.mistakes, expected, strict=True):
        assert (mistake.file, mistake.line) == (file, line)
        assert words in mistake.message


@pytest.mark.parametrize(
    "text", ["- a", "a: [", "a: *b", "\0", "a: !!python/object:x {}", "a: 1\na: !Ref b", "[" * 9999]
)
def test_what_is_no_map_of_pools_is_refused(read, text):
    with pytest.raises(InputError, match=r"^pools\.yaml"):
        read(text)


def test_validate(tmp_path):
    ran = run("validate", "--resalloc", EXAMPLE, "--json")
    assert (ran.code, ran.json["pools"], ran.json["warnings"]) == (0, ["small", "big"], [])
    assert not (tmp_path / "state").exists()


@pytest.mark.sweep_only
def test_validate_names_what_is_missing(tmp_path):
    ran = run("validate", "--resalloc", tmp_path)
    assert (ran.code, ran.err.count("no such file")) == (2, 2)
    assert "not a folder" in run("validate", "--resalloc", EXAMPLE / "pools.yaml").err
    assert run("validate").code == 2


def pools_text(names):
    return "".join(f"{name}:\n{HOOKS}  max: 10\n" for name in names)


def is_accepted(new, names="abcde"):
    try:
        refuse_if_cut(parse_pools(Path("pools.yaml"), new), pools_text(names), list(names))
    except InputError:
        return False
    return True


def test_no_cut_is_accepted_that_an_edit_would_not_explain():
    whole = pools_text("abcde")
    accepted = [whole[:end] for end in range(len(whole)) if is_accepted(whole[:end])]
    less_last_line = f"{pools_text('abcd')}e:\n{HOOKS}"
    edits = [pools_text("abc"), pools_text("abcd"), less_last_line[:-1], less_last_line, whole[:-1]]
    assert accepted == edits


@pytest.mark.parametrize("text", ["# none\n{}\n", pools_text("a") + "...\n", pools_text("e")])
def test_most_pools_can_be_removed_on_purpose(text):
    assert is_accepted(text)


@pytest.mark.parametrize("text", ["# to do\n", pools_text("abcd").replace("10", "20")[:-2]])
def test_an_edited_file_can_be_cut_too(text):
    assert not is_accepted(text)
