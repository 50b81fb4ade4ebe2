"""Ways for a store to lose records, and what the tests ask of a sweep."""

import os
import sqlite3
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

from tests.ec2_stacks.stack import OLD_IMAGE
from trueup.app.orphans import SweepPolicy, sweep_unattended
from trueup.app.settings import Settings, surroundings

DELETE = ("orphans", "--delete", "--yes")


def state():
    return Path(os.environ["TRUEUP_STATE"])


@contextmanager
def rolled_back():
    """The store forgets what happens inside, and cannot know it: its disk was a snapshot."""
    with closing(sqlite3.connect(":memory:")) as snapshot:
        with closing(sqlite3.connect(state() / "trueup.db")) as database:
            database.backup(snapshot)
        yield
        with closing(sqlite3.connect(state() / "trueup.db")) as database:
            snapshot.backup(database)


def age_out_records():
    """As pruning leaves the store, months later."""
    with closing(sqlite3.connect(state() / "trueup.db")) as database, database:
        database.execute("DELETE FROM incarnations WHERE phase = 'gone'")
        database.execute("UPDATE endings SET ended = ended - 1e7")


def marker(store=None, uid=None):
    tags = {
        "trueup:store": store or (state() / "store-id").read_text().strip(),
        "trueup:uid": uid or uuid.uuid4().hex,
        "trueup:address": "shop/Lost",
    }
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def launch(aws, tags=None, **more):
    """An instance made behind Trueup's back; by default an orphan."""
    tags = marker() if tags is None else tags
    if tags:
        more["TagSpecifications"] = [{"ResourceType": "instance", "Tags": tags}]
    reply = aws.ec2.run_instances(
        ImageId=OLD_IMAGE, InstanceType="t3.micro", MinCount=1, MaxCount=1, **more
    )
    return reply["Instances"][0]["InstanceId"]


def unattended(passes=3, **policy):
    """What each pass of one daemon has to say."""
    with surroundings(Settings()) as around:
        rules = SweepPolicy(**{"grace": 0} | policy)
        return [sweep_unattended(around, rules) for _ in range(passes)]


def standings(document):
    return {each["id"]: each["standing"] for each in document["orphans"] + document["spared"]}
