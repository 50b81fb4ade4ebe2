"""Groups: who belongs to one, and the bounds within which its members change."""

from __future__ import annotations

from dataclasses import dataclass

# A group's own resource stands for the members that serve. Dependents read them through it.
GROUP_TYPE = "Trueup::Group"
# Stands for a member that is a nested template, and has the template's outputs as attributes.
MEMBER_TYPE = "Trueup::Member"
# Each incarnation of these stands for certain incarnations of others, and has no object.
SUMMARY_TYPES = (GROUP_TYPE, MEMBER_TYPE)
NONE_MAY_GO_DOWN = (
    "this change takes a member out of service, and its group allows none to be unavailable"
)


@dataclass(frozen=True, slots=True)
class Member:
    group: str
    index: int

    @property
    def head(self) -> str:
        """The resource that stands for the member. Any others are named `HEAD.PART`."""
        return f"{self.group}.{self.index}"


@dataclass(frozen=True, slots=True)
class Share:
    """A number of members, or a percentage of the group."""

    amount: int
    percent: bool = False

    def of(self, size: int, *, round_up: bool) -> int:
        if not self.percent:
            return self.amount
        return (size * self.amount + (99 if round_up else 0)) // 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    # The members' indexes, rising. `scale` can leave gaps.
    roster: tuple[int, ...] = ()
    max_surge: Share = Share(25, percent=True)
    # None: no member goes down if the change can be made otherwise, and else one at a time.
    max_unavailable: Share | None = None
    # The most members that change at once, and that are first made at once.
    update_batch: int | None = None
    create_batch: int | None = None
    # The budget for replacements that nobody asked for.
    max_healing: Share = Share(10, percent=True)
    max_heals_per_hour: Share | None = None

    @property
    def size(self) -> int:
        return len(self.roster)

    @property
    def surge(self) -> int:
        return self.max_surge.of(self.size, round_up=True)

    @property
    def unavailable(self) -> int:
        """How many may go down though the change could be made otherwise."""
        return self.max_unavailable.of(self.size, round_up=False) if self.max_unavailable else 0

    @property
    def none_may_go_down(self) -> bool:
        return self.max_unavailable is not None and not self.max_unavailable.amount
