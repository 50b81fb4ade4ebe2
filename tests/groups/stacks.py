"""Groups of scripted machines. A machine is a file in `world` that holds its version."""

import trueup
from tests.stacks.conftest import OBJECT, command, gate

# It fails once its file says `ill`, and every one does while the file `blind` exists.
CHECK = f"test ! -e blind && grep -q '^[0-9]' {OBJECT}"


def noted(verb):
    return f"echo {verb} $TRUEUP_RESOURCE >> journal"


def gate_for(resource, name):
    return f'[ "$TRUEUP_RESOURCE" != {resource} ] || {{ {gate(name)}; }}'


def health(**keys):
    return {"run": CHECK, "every": "200ms", "grace": "400ms", **keys}


def machine(version=1, *, then=":", env=None, **keys):
    """Each create adds to the file `counts` how many objects there then are."""
    made = f"echo {version} > {OBJECT}; ls world | wc -l >> counts; {then}"
    return command(then=made, env=env or {}, keys=keys)


def group(size, member, **properties):
    return {"type": "Trueup::Group", "properties": {"size": size, "member": member, **properties}}


def listing():
    """The file `backends`, which names the members of `g` that serve."""
    content = {"list_join": [" ", {"get_attr": ["g", "refs"]}]}
    return {"type": "Trueup::File", "properties": {"path": "backends", "content": content}}


def objects(site, name=""):
    return sorted((site.folder / "world").glob(f"{name}*"))


def versions(site):
    return [path.read_text().strip() for path in objects(site)]


def sicken(site, name):
    (path,) = objects(site, f"{name}.")
    path.write_text("ill")
    return path


def backends(site):
    """The objects that `backends` names."""
    return [
        next(site.folder.glob(f"world/*.{id}"))
        for id in (site.folder / "backends").read_text().split()
    ]


def most_at_once(site):
    return max(map(int, (site.folder / "counts").read_text().split()))


def status_of(name):
    return next(r for r in trueup.status("app").resources if r.name == name and not r.retired)


def at_rest():
    resources = trueup.status("app").resources
    return all(r.phase == "ready" and not (r.retired or r.illness or r.healing) for r in resources)
