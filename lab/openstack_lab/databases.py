"""Creating the databases, and keeping a fresh copy that makes `reset` quick."""

from concurrent.futures import ThreadPoolExecutor

from .config import db_url
from .processes import program, run
from .settings import AUTH_URL, DATABASES, HOST, PASSWORD, PORT, REGION, SEED, say


def sql_client(tool, *args):
    return [
        tool,
        "--no-defaults",
        f"-h{HOST}",
        f"-P{PORT['mariadb']}",
        "-ulab",
        f"-p{PASSWORD}",
        *args,
    ]


def create_schemas():
    if SEED.exists():
        say("loading the saved fresh databases")
        with open(SEED) as dump:
            run("setup-mariadb", sql_client("mariadb"), stdin=dump)
        return
    say("creating database schemas (first start only)")
    steps = {
        "neutron-db-manage": [["upgrade", "heads"]],
        "nova-manage": [
            ["api_db", "sync"],
            ["cell_v2", "map_cell0", "--database_connection", db_url("nova_cell0")],
            ["cell_v2", "create_cell", "--name", "cell1"],
            ["db", "sync"],
        ],
        "keystone-manage": [
            ["db_sync"],
            ["fernet_setup"],
            ["credential_setup"],
            [
                "bootstrap",
                "--bootstrap-password",
                PASSWORD,
                "--bootstrap-region-id",
                REGION,
                *(f"--bootstrap-{side}-url={AUTH_URL}" for side in ("public", "internal", "admin")),
            ],
        ],
        "cinder-manage": [["db", "sync"]],
        "glance-manage": [["db_sync"]],
        "placement-manage": [["db", "sync"]],
        "heat-manage": [["db_sync"]],
    }

    def migrate(tool):
        for args in steps[tool]:
            run(f"setup-{tool}", program(tool, *args))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(migrate, steps))


def save_seed():
    partial = SEED.with_suffix(".partial")
    with open(partial, "w") as dump:
        run(
            "setup-mariadb",
            sql_client("mariadb-dump", "--single-transaction", "--databases", *DATABASES),
            stdout=dump,
        )
    partial.rename(SEED)
