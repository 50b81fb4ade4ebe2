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

# Every migration, oldest first. Kept here so that opening a current store never imports Alembic.
VERSIONS = ("0001",)

# Alembic's own table, which a copy of a store leaves as it is.
version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))

metadata = MetaData()

meta = Table(
    "meta",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# `seq` counts a stack's transactions. Each row that one changes is stamped with it, so a worker
# catches up by reading only what is newer than the last number it saw.
stacks = Table(
    "stacks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
)

revisions = Table(
    "revisions",
    metadata,
    Column("stack", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("body", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("stack", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("body", Text, nullable=False),
)

# What is wanted. A null body says that it no longer is.
resources = Table(
    "resources",
    metadata,
    Column("stack", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("body", Text),
    Index("resources_by_change", "stack", "seq"),
)

incarnations = Table(
    "incarnations",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("stack", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("phase", Text, nullable=False),
    Column("tombstone", Boolean, nullable=False),
    Column("since", Double, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Index("incarnations_by_change", "stack", "seq"),
    Index("incarnations_by_name", "stack", "name"),
)

# The primary key is what makes a claim exclusive across stacks. It is a digest, since a claim's
# own key may spell out a secret.
claims = Table(
    "claims",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("successor", Text),
    Index("claims_by_holder", "holder"),
)

events = Table(
    "events",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("stack", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("run", Integer, nullable=False),
    Column("resource", Text),
    Column("level", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("actor", Text),
    Index("events_by_stack", "stack", "id"),
)

leases = Table(
    "leases",
    metadata,
    Column("worker", Text, primary_key=True),
    Column("stack", Text, nullable=False),
    Column("process", Text, nullable=False),
    Column("expires", Double, nullable=False),
    Column("foreground", Boolean, nullable=False),
    Index("leases_by_stack", "stack"),
)

# What each worker has learnt of a provider that holds it back. Each writes only its own rows.
paces = Table(
    "paces",
    metadata,
    Column("worker", Text, primary_key=True),
    Column("place", Text, primary_key=True),
    Column("gap", Double, nullable=False),
    Column("slowed", Double, nullable=False),
    Column("refused", Double, nullable=False),
    Column("expires", Double, nullable=False),
)

# The end of each script log, for other machines. A piece ends at `upto` in the file `inode`.
logs = Table(
    "logs",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("station", Text, primary_key=True),
    Column("start", BigInteger, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("inode", Text, nullable=False),
    Column("upto", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# Every place in which an object of a type was made: where to look for orphans.
scopes = Table(
    "scopes",
    metadata,
    Column("type", Text, primary_key=True),
    Column("scope", Text, primary_key=True),
    Column("since", Double, nullable=False),
)

# How each incarnation ended. Never pruned: a kept object, or a clone, bears its marker for ever.
endings = Table(
    "endings",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("marker", Text, nullable=False),
    Column("digest", Text),
    Column("address", Text, nullable=False),
    Column("fate", Text, nullable=False),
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
    Column("object", Text, primary_key=True),
    Column("place", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("first", Double, nullable=False),
    Column("last", Double, nullable=False),
    Column("count", Integer, nullable=False),
    Column("doomed", Double, nullable=False),
)

pools = Table(
    "pools",
    metadata,
    Column("stack", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
)

# `offer` is a machine's tags, and `source` the uid of its pool's record.
machines = Table(
    "machines",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("stack", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("sandbox", Text, nullable=False),
    Column("offer", Text, nullable=False),
    Column("stuck_in", Integer, nullable=False),
    Column("since", Double, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Index("machines_by_change", "stack", "seq"),
    Index("machines_by_offer", "state", "sandbox", "offer", "id"),
)

# The distinct values of `machines.offer`, so that finding the best machine reads none of the rest.
offers = Table("offers", metadata, Column("tags", Text, primary_key=True))

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Integer, primary_key=True, autoincrement=False),
    Column("machine", BigInteger, nullable=False),
    Index("counters_by_machine", "machine"),
)

# `wish` is a ticket's tags.
tickets = Table(
    "tickets",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("state", Text, nullable=False),
    Column("wish", Text, nullable=False),
    Column("sandbox", Text, nullable=False),
    Column("key", Text),
    Column("expires", Double),
    Column("since", Double, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Column("owner", Text),
    Index("tickets_by_change", "seq"),
    Index("tickets_by_owner", "owner", "id"),
    Index("tickets_by_expiry", "expires"),
    Index("tickets_by_key", "key", unique=True),
    Index("tickets_by_wish", "state", "wish", "id"),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("made", Double, nullable=False),
    Index("api_keys_by_digest", "digest", unique=True),
)

# What the API answered to each idempotency key.
replies = Table(
    "replies",
    metadata,
    Column("caller", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("request", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("body", Text),
    Index("replies_by_age", "at"),
)

# Counts that only rise, summed over all daemons. `series` is a JSON list.
tallies = Table(
    "tallies",
    metadata,
    Column("series", Text, primary_key=True),
    Column("value", Double, nullable=False),
)

# How a pool stood from `at` until its next sample.
samples = Table(
    "samples",
    metadata,
    Column("stack", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("at", BigInteger, primary_key=True, autoincrement=False),
    Column("body", Text, nullable=False),
)

# What the webhook has been, or has yet to be, told. `due` is null once nothing is left to send.
notices = Table(
    "notices",
    metadata,
    Column("key", Text, primary_key=True),
    Column("made", Double, nullable=False),
    Column("due", Double),
    Column("tries", Integer, nullable=False),
    Column("error", Text),
    Column("body", Text),
    Index("notices_by_due", "due"),
)

# The dashboard's sessions. `key` is the digest of the API key that signed in.
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("expires", Double, nullable=False),
)

# How each service stands. A null body says that it is gone.
services = Table(
    "services",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("stack", Text, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("body", Text),
    Index("services_by_change", "stack", "seq"),
)
