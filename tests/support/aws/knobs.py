"""Settings of the strict layer, changed with `aws.knobs(name=value)`, and the seeded objects."""

from dataclasses import dataclass, field

FOREVER = 10**9

REGION = "us-east-1"
ACCOUNT = "123456789012"
# Each image's root device.
IMAGES = {
    "ami-0a0a0a0a0a0a0a0a1": "/dev/xvda",
    "ami-0b0b0b0b0b0b0b0b2": "/dev/xvda",
    "ami-0c0c0c0c0c0c0c0c3": "/dev/sda1",
}
ROOT_SIZE = 8
DEFAULT_GATEWAY = "igw-0defa0170defa0170"


@dataclass
class Knobs:
    # False leaves plain moto, and the other knobs do nothing.
    strict: bool = True

    # How many reads show an object as pending, stopping, shutting-down, creating, attaching,
    # detaching or deleting. A call refused because of state or dependents counts as a read of
    # everything, since time passes between retries. `aws.settle()` ends these states at once.
    busy_reads: int = 1

    # A new object or link is missing from reads, and NotFound to calls that name it, until it
    # has been missed this many times and is this old, or until `aws.reveal()`.
    hide_reads: int = 0
    hide_seconds: float = 0
    # Which ones, by id prefix ("vpc", "i", "sgr", "rtbassoc"), "route" or "attachment". Empty: all.
    hide_only: list[str] = field(default_factory=list)

    # The most that one page holds, whatever MaxResults says. Reads by id are never paged.
    page_size: int = 1000

    # Most live objects by id prefix, beyond the account's defaults: {"i": 10, "eipalloc": 5}.
    quotas: dict[str, int] = field(default_factory=dict)

    # The next n launches fail with InsufficientInstanceCapacity. Their tokens are remembered.
    no_capacity: int = 0

    # The next n launches succeed, then go from pending to terminated with this StateReason.
    doomed_launches: int = 0
    doom_reason: str = "Client.VolumeLimitExceeded: Volume limit exceeded"

    # A terminated instance's token gives IdempotentInstanceTerminated, or else the dead instance.
    refuse_dead_replay: bool = True

    # A volume detached from a running instance stays detaching until the instance stops.
    mounted_volumes: bool = False

    # Releasing an address again gives AuthFailure, as it does once another account holds it.
    released_addresses_taken: bool = False
