"""The phases of an incarnation, and every move between them."""

from enum import StrEnum


class Phase(StrEnum):
    PENDING = "pending"
    CREATING = "creating"
    CONFIGURING = "configuring"
    READY = "ready"
    UPDATING = "updating"
    DELETING = "deleting"
    GONE = "gone"
    FAILED = "failed"


P = Phase

# The engine refuses any move that is not here, and the diagram in the docs is drawn from it.
TRANSITIONS: dict[tuple[Phase, Phase], str] = {
    (P.PENDING, P.CREATING): "intent to create is stored",
    (P.PENDING, P.GONE): "dropped before any call",
    (P.PENDING, P.FAILED): "it was there before",
    (P.CREATING, P.CONFIGURING): "its id is known",
    (P.CREATING, P.DELETING): "no longer wanted",
    (P.CREATING, P.GONE): "nothing was made",
    (P.CREATING, P.FAILED): "out of tries or time",
    (P.CONFIGURING, P.READY): "every step is confirmed",
    (P.CONFIGURING, P.DELETING): "no longer wanted",
    (P.CONFIGURING, P.GONE): "retained or forgotten",
    (P.CONFIGURING, P.FAILED): "out of tries or time",
    (P.READY, P.UPDATING): "changed, drifted or handing over",
    (P.READY, P.DELETING): "no longer wanted",
    (P.READY, P.GONE): "retained or forgotten",
    (P.READY, P.FAILED): "broken, vanished or cannot be seen",
    (P.UPDATING, P.READY): "every step is confirmed",
    (P.UPDATING, P.DELETING): "no longer wanted",
    (P.UPDATING, P.GONE): "retained or forgotten",
    (P.UPDATING, P.FAILED): "out of tries or time",
    (P.DELETING, P.UPDATING): "wanted again before any delete had left",
    (P.DELETING, P.GONE): "seen gone",
    (P.DELETING, P.FAILED): "out of tries or time",
    (P.FAILED, P.PENDING): "retried",
    (P.FAILED, P.CREATING): "retried",
    (P.FAILED, P.CONFIGURING): "retried",
    (P.FAILED, P.UPDATING): "retried",
    (P.FAILED, P.DELETING): "retried, or no longer wanted",
    (P.FAILED, P.GONE): "nothing was made, or forgotten",
}
