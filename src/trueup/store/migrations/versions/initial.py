"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _key(name: str) -> sa.Column[str]:
    return sa.Column(name, _TEXT, primary_key=True)


def _text(name: str) -> sa.Column[str]:
    return sa.Column(name, _TEXT, nullable=False)


def _seq() -> sa.Column[int]:
    return sa.Column("seq", sa.BigInteger, nullable=False)


def _real(name: str) -> sa.Column[float]:
    return sa.Column(name, sa.Double, nullable=False)


def upgrade() -> None:
    op.create_table("meta", _key("key"), _text("value"))
    op.create_table("stacks", _key("name"), _seq(), _text("body"))
    for table in ("revisions", "runs"):
        number = sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False)
        op.create_table(table, _key("stack"), number, _text("body"))
    op.create_table("resources", _key("stack"), _key("name"), _seq(), sa.Column("body", _TEXT))
    op.create_index("resources_by_change", "resources", ["stack", "seq"])
    op.create_table(
        "incarnations",
        _key("uid"),
        _text("stack"),
        _text("name"),
        _text("phase"),
        sa.Column("notable", sa.Boolean, nullable=False),
        sa.Column("since", sa.Double, nullable=False),
        _seq(),
        _text("body"),
    )
    op.create_index("incarnations_by_change", "incarnations", ["stack", "seq"])
    op.create_index("incarnations_by_name", "incarnations", ["stack", "name", "phase"])
    op.create_index("incarnations_by_phase", "incarnations", ["stack", "phase", "notable", "since"])
    op.create_table("claims", _key("digest"), _text("holder"), sa.Column("successor", _TEXT))
    op.create_index("claims_by_holder", "claims", ["holder"])
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        _text("stack"),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("run", sa.BigInteger, nullable=False),
        sa.Column("resource", _TEXT),
        _text("level"),
        _text("text"),
        sa.Column("actor", _TEXT),
    )
    op.create_index("events_by_stack", "events", ["stack", "id"])
    op.create_table(
        "leases",
        _key("worker"),
        _text("stack"),
        _text("process"),
        sa.Column("expires", sa.Double, nullable=False),
        sa.Column("foreground", sa.Boolean, nullable=False),
    )
    op.create_index("leases_by_stack", "leases", ["stack"])
    op.create_table(
        "scopes", _key("type"), _key("scope"), sa.Column("since", sa.Double, nullable=False)
    )
    op.create_table(
        "endings",
        _key("uid"),
        _text("marker"),
        sa.Column("digest", _TEXT),
        _text("address"),
        _text("fate"),
        sa.Column("born", sa.Double, nullable=False),
        sa.Column("ended", sa.Double, nullable=False),
    )
    op.create_index("endings_by_marker", "endings", ["marker"])
    op.create_index("endings_by_digest", "endings", ["digest"])
    op.create_table(
        "sightings",
        _key("object"),
        _text("place"),
        _text("digest"),
        sa.Column("first", sa.Double, nullable=False),
        sa.Column("last", sa.Double, nullable=False),
        sa.Column("count", sa.BigInteger, nullable=False),
        sa.Column("doomed", sa.Double, nullable=False),
    )
    op.create_table("services", _key("uid"), _text("stack"), _seq(), sa.Column("body", _TEXT))
    op.create_index("services_by_change", "services", ["stack", "seq"])
    _create_ledger()
    _create_for_workers()
    _create_for_server()


def _create_ledger() -> None:
    def id() -> sa.Column[int]:
        return sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False)

    def since() -> sa.Column[float]:
        return sa.Column("since", sa.Double, nullable=False)

    op.create_table("pools", _key("stack"), _key("name"), _seq(), _text("body"))
    op.create_table(
        "machines",
        id(),
        *map(_text, ("stack", "source", "state", "sandbox", "offer")),
        sa.Column("stuck_in", sa.BigInteger, nullable=False),
        since(),
        _seq(),
        _text("body"),
    )
    op.create_index("machines_by_change", "machines", ["stack", "seq"])
    op.create_index("machines_by_state", "machines", ["stack", "state"])
    op.create_index("machines_by_offer", "machines", ["state", "sandbox", "offer", "id"])
    op.create_table("offers", _key("tags"))
    op.create_table(
        "counters",
        _key("name"),
        sa.Column("value", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("machine", sa.BigInteger, nullable=False),
    )
    op.create_index("counters_by_machine", "counters", ["machine"])
    op.create_table(
        "tickets",
        id(),
        *map(_text, ("state", "wish", "sandbox")),
        sa.Column("key", _TEXT),
        sa.Column("expires", sa.Double),
        since(),
        _seq(),
        _text("body"),
        sa.Column("owner", _TEXT),
    )
    op.create_index("tickets_by_change", "tickets", ["seq"])
    op.create_index("tickets_by_owner", "tickets", ["owner", "id"])
    op.create_index("tickets_by_age", "tickets", ["state", "since"])
    op.create_index("tickets_by_expiry", "tickets", ["expires"])
    op.create_index("tickets_by_key", "tickets", ["key"], unique=True)
    op.create_index("tickets_by_wish", "tickets", ["state", "wish", "id"])


def _create_for_workers() -> None:
    times = map(_real, ("gap", "slowed", "refused", "expires"))
    op.create_table("paces", _key("worker"), _key("place"), *times)
    op.create_table(
        "logs",
        _key("uid"),
        _key("station"),
        sa.Column("start", sa.BigInteger, primary_key=True, autoincrement=False),
        _real("at"),
        _text("inode"),
        sa.Column("upto", sa.BigInteger, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )


def _create_for_server() -> None:
    op.create_table("api_keys", _key("name"), _text("digest"), _text("role"), _real("made"))
    op.create_index("api_keys_by_digest", "api_keys", ["digest"], unique=True)
    op.create_table(
        "replies",
        _key("caller"),
        _key("key"),
        _text("request"),
        _real("at"),
        sa.Column("body", _TEXT),
    )
    op.create_index("replies_by_age", "replies", ["at"])
    op.create_table("tallies", _key("series"), _real("value"))
    at = sa.Column("at", sa.BigInteger, primary_key=True, autoincrement=False)
    op.create_table("samples", _key("stack"), _key("name"), at, _text("body"))
    op.create_table(
        "notices",
        _key("key"),
        _real("made"),
        sa.Column("due", sa.Double),
        sa.Column("tries", sa.BigInteger, nullable=False),
        sa.Column("error", _TEXT),
        sa.Column("body", _TEXT),
    )
    op.create_index("notices_by_due", "notices", ["due"])
    op.create_table("sign_ins", _key("digest"), _text("key"), _real("expires"))
