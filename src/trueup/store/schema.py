"""The tables. Columns hold what is searched for; `body` holds the whole object as JSON."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
)

# Compared byte by byte, as on SQLite. By a locale, PostgreSQL would sort names otherwise, and an
# upgrade of the C library could corrupt its indexes.
TEXT = Text().with_variant(Text(collation="C"), "postgresql")

# Every migration, oldest first. Kept here so that opening a current store never imports Alembic.
VERSIONS = ("0001",)

# Alembic's own table, which a copy of a store leaves as it is.
version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))

metadata = MetaData()

meta = Table(
    "meta",
    metadata,
    Column("key", TEXT, primary_key=True),
    Column("value", TEXT, nullable=False),
)

# `seq` counts a stack's transactions. Each row that one changes is stamped with it, so a worker
# catches up by reading only what is newer than the last number it saw.
stacks = Table(
    "stacks",
    metadata,
    Column("name", TEXT, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("body", TEXT, nullable=False),
)

revisions = Table(
    "revisions",
    metadata,
    Column("stack", TEXT, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("body", TEXT, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("stack", TEXT, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("body", TEXT, nullable=False),
)

# What is wanted. A null body says that it no longer is.
resources = Table(
    "resources",
    metadata,
    Column("stack", TEXT, primary_key=True),
    Column("name", TEXT, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("body", TEXT),
    Index("resources_by_change", "stack", "seq"),
)

# `notable` is `Record.notable`: among the gone it marks tombstones.
incarnations = Table(
    "incarnations",
    metadata,
    Column("uid", TEXT, primary_key=True),
    Column("stack", TEXT, nullable=False),
    Column("name", TEXT, nullable=False),
    Column("phase", TEXT, nullable=False),
    Column("notable", Boolean, nullable=False),
    Column("since", Double, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("body", TEXT, nullable=False),
    Index("incarnations_by_change", "stack", "seq"),
    Index("incarnations_by_name", "stack", "name", "phase"),
    Index("incarnations_by_phase", "stack", "phase", "notable", "since"),
)

# The primary key is what makes a claim exclusive across stacks. It is a digest, since a claim's
# own key may spell out a secret.
claims = Table(
    "claims",
    metadata,
    Column("digest", TEXT, primary_key=True),
    Column("holder", TEXT, nullable=False),
    Column("successor", TEXT),
    Index("claims_by_holder", "holder"),
)

events = Table(
    "events",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("stack", TEXT, nullable=False),
    Column("at", Double, nullable=False),
    Column("run", BigInteger, nullable=False),
    Column("resource", TEXT),
    Column("level", TEXT, nullable=False),
    Column("text", TEXT, nullable=False),
    Column("actor", TEXT),
    Index("events_by_stack", "stack", "id"),
)

leases = Table(
    "leases",
    metadata,
    Column("worker", TEXT, primary_key=True),
    Column("stack", TEXT, nullable=False),
    Column("process", TEXT, nullable=False),
    Column("expires", Double, nullable=False),
    Column("foreground", Boolean, nullable=False),
    Index("leases_by_stack", "stack"),
)

# What each worker has learnt of a provider that holds it back. Each writes only its own rows.
paces = Table(
    "paces",
    metadata,
    Column("worker", TEXT, primary_key=True),
    Column("place", TEXT, primary_key=True),
    Column("gap", Double, nullable=False),
    Column("slowed", Double, nullable=False),
    Column("refused", Double, nullable=False),
    Column("expires", Double, nullable=False),
)

# The end of each script log, for other machines. A piece ends at `upto` in the file `inode`.
logs = Table(
    "logs",
    metadata,
    Column("uid", TEXT, primary_key=True),
    Column("station", TEXT, primary_key=True),
    Column("start", BigInteger, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("inode", TEXT, nullable=False),
    Column("upto", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# Every place in which an object of a type was made: where to look for orphans.
scopes = Table(
    "scopes",
    metadata,
    Column("type", TEXT, primary_key=True),
    Column("scope", TEXT, primary_key=True),
    Column("since", Double, nullable=False),
)

# How each incarnation ended. Never pruned: a kept object, or a clone, bears its marker for ever.
endings = Table(
    "endings",
    metadata,
    Column("uid", TEXT, primary_key=True),
    Column("marker", TEXT, nullable=False),
    Column("digest", TEXT),
    Column("address", TEXT, nullable=False),
    Column("fate", TEXT, nullable=False),
    Column("born", Double, nullable=False),
    Column("ended", Double, nullable=False),
    Index("endings_by_marker", "marker"),
    Index("endings_by_digest", "digest"),
)

# When a sweep first saw each object that has the store's marker and no record. `place` is a type
# and a scope, and `digest` is of the id. Until `doomed`, a delete may be on its way.
sightings = Table(
    "sightings",
    metadata,
    Column("object", TEXT, primary_key=True),
    Column("place", TEXT, nullable=False),
    Column("digest", TEXT, nullable=False),
    Column("first", Double, nullable=False),
    Column("last", Double, nullable=False),
    Column("count", BigInteger, nullable=False),
    Column("doomed", Double, nullable=False),
)

pools = Table(
    "pools",
    metadata,
    Column("stack", TEXT, primary_key=True),
    Column("name", TEXT, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("body", TEXT, nullable=False),
)

# `offer` is a machine's tags, and `source` the uid of its pool's record.
machines = Table(
    "machines",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("stack", TEXT, nullable=False),
    Column("source", TEXT, nullable=False),
    Column("state", TEXT, nullable=False),
    Column("sandbox", TEXT, nullable=False),
    Column("offer", TEXT, nullable=False),
    Column("stuck_in", BigInteger, nullable=False),
    Column("since", Double, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("body", TEXT, nullable=False),
    Index("machines_by_change", "stack", "seq"),
    Index("machines_by_state", "stack", "state"),
    Index("machines_by_offer", "state", "sandbox", "offer", "id"),
)

# The distinct values of `machines.offer`, so that finding the best machine reads none of the rest.
offers = Table("offers", metadata, Column("tags", TEXT, primary_key=True))

counters = Table(
    "counters",
    metadata,
    Column("name", TEXT, primary_key=True),
    Column("value", BigInteger, primary_key=True, autoincrement=False),
    Column("machine", BigInteger, nullable=False),
    Index("counters_by_machine", "machine"),
)

# `wish` is a ticket's tags.
tickets = Table(
    "tickets",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("state", TEXT, nullable=False),
    Column("wish", TEXT, nullable=False),
    Column("sandbox", TEXT, nullable=False),
    Column("key", TEXT),
    Column("expires", Double),
    Column("since", Double, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("body", TEXT, nullable=False),
    Column("owner", TEXT),
    Index("tickets_by_change", "seq"),
    Index("tickets_by_owner", "owner", "id"),
    Index("tickets_by_age", "state", "since"),
    Index("tickets_by_expiry", "expires"),
    Index("tickets_by_key", "key", unique=True),
    Index("tickets_by_wish", "state", "wish", "id"),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("name", TEXT, primary_key=True),
    Column("digest", TEXT, nullable=False),
    Column("role", TEXT, nullable=False),
    Column("made", Double, nullable=False),
    Index("api_keys_by_digest", "digest", unique=True),
)

# What the API answered to each idempotency key.
replies = Table(
    "replies",
    metadata,
    Column("caller", TEXT, primary_key=True),
    Column("key", TEXT, primary_key=True),
    Column("request", TEXT, nullable=False),
    Column("at", Double, nullable=False),
    Column("body", TEXT),
    Index("replies_by_age", "at"),
)

# Counts that only rise, summed over all daemons. `series` is a JSON list.
tallies = Table(
    "tallies",
    metadata,
    Column("series", TEXT, primary_key=True),
    Column("value", Double, nullable=False),
)

# How a pool stood from `at` until its next sample.
samples = Table(
    "samples",
    metadata,
    Column("stack", TEXT, primary_key=True),
    Column("name", TEXT, primary_key=True),
    Column("at", BigInteger, primary_key=True, autoincrement=False),
    Column("body", TEXT, nullable=False),
)

# What the webhook has been, or has yet to be, told. `due` is null once nothing is left to send.
notices = Table(
    "notices",
    metadata,
    Column("key", TEXT, primary_key=True),
    Column("made", Double, nullable=False),
    Column("due", Double),
    Column("tries", BigInteger, nullable=False),
    Column("error", TEXT),
    Column("body", TEXT),
    Index("notices_by_due", "due"),
)

# The dashboard's sessions. `key` is the digest of the API key that signed in.
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", TEXT, primary_key=True),
    Column("key", TEXT, nullable=False),
    Column("expires", Double, nullable=False),
)

# How each service stands. A null body says that it is gone.
services = Table(
    "services",
    metadata,
    Column("uid", TEXT, primary_key=True),
    Column("stack", TEXT, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("body", TEXT),
    Index("services_by_change", "stack", "seq"),
)
