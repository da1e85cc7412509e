"""What a decision saw and why it chose as it did, as codes and numbers.

A `row` is a node's position in `Record.node_names`, and every array has an entry for each row.
The record is written at the moment of deciding and refers to nothing outside itself, so it stays
true after the cluster has moved on. Fields may be added, with defaults; see `archive`.
"""

from typing import Literal

import msgspec

from schedweb.domain.allocation import VictimClass
from schedweb.domain.job import JobKey
from schedweb.engine.state.arrays import Floats, Ints, Labels, Mask


class Entry(msgspec.Struct, omit_defaults=True):
    """The base of the record's parts."""


class Check(Entry):
    """One rule's verdict on every node. `rules.rule_of(check)` can put it into words."""

    rule: str
    failed: Mask
    subject: str = ""  # what was looked at: "${meta.tier}", a driver, a port's label
    wanted: str = ""  # for a rule about text: '= "web"'
    line: int | None = None
    labels: Labels | None = None  # what each node had, for a rule about text
    amounts: Ints | None = None  # what each node had, for a rule about numbers
    needed: int = 0  # the number that it had to have
    implied_by: str = ""  # for an implicit constraint, the block that caused it
    nomad_reason: str = ""  # what Nomad's metrics call this failure


class Ranking(Entry):
    """Every node that fits, best first."""

    rows: Ints
    scores: Floats  # in the order of `rows`
    parts: Floats  # a row for each of the group's `terms`, a column for each of `rows`


Tiebreak = Literal["score", "allocations", "name", "only", "sticky", "system", "eviction", "moved"]


class Choice(msgspec.Struct, array_like=True, gc=False):
    """One placement. The parts are in the order of the group's `terms`."""

    index: int
    row: int
    decided_by: Tiebreak
    score: float = 0
    parts: tuple[float, ...] = ()
    runner_up: int | None = None  # a row
    runner_up_score: float = 0
    runner_up_parts: tuple[float, ...] = ()


class AllocationSummary(Entry):
    """An allocation as it stood when room was sought on its node."""

    allocation_id: str
    job: JobKey
    group: str
    index: int
    priority: int
    victim_class: VictimClass
    holds: dict[str, int]  # by rule: cpu, memory, disk, and ports, cores and devices if any
    # "not-needed": the victims were enough. "class": they were, and its class goes later.
    # "priority": it is not far enough below. "same-job". "reservation": it sits in held room.
    spared: Literal["", "not-needed", "class", "priority", "same-job", "reservation"] = ""


CostPart = Literal["class", "priority", "victims", "room", "size"]


class EvictionCost(Entry):
    """What nodes are compared by, in this order."""

    victim_class: VictimClass  # of the worst victim
    priority: int  # of the worst victim
    victims: int
    room: int  # for how many of the allocations that were still wanted
    cpu: int
    memory: int


class Eviction(Entry):
    """How room was made for one placement."""

    choice: int  # a position in the group's `choices`
    short: dict[str, int]  # by rule
    victims: list[AllocationSummary]  # in the order in which they were taken
    spared: list[AllocationSummary]  # the most notable of those who stay
    spared_count: int
    cost: EvictionCost
    runner_up_cost: EvictionCost | None = None  # on the choice's runner-up
    decided_by: CostPart | Literal["name", "only", "system"] = "only"


class NoEviction(Entry):
    """Why nobody was evicted for a group that fell short."""

    # "off": not for this type of job. "incurable": every node fails a rule that no eviction cures.
    # "gap": nobody there is far enough below. "not-enough": evicting all who are would not do.
    # "reservation": reservations never evict. "gang": the whole gang would still not fit.
    reason: Literal["off", "incurable", "gap", "not-enough", "reservation", "gang"]
    nodes: int = 0  # that lack only room
    allocations: int = 0  # on those nodes
    evictable: int = 0  # of those allocations
    max_priority: int = 0  # the highest that this job may evict


class Holder(Entry):
    """The allocations of one group, or the holds of one reservation, on one node."""

    job: JobKey  # of a reservation, for its holds
    group: str
    count: int
    priority: int
    holds: dict[str, int]  # as for an AllocationSummary, added up


class NearMiss(Entry):
    """A node that lacked only room. The failure's checks say how much."""

    row: int
    holders: list[Holder]  # the largest first


class KeptOut(Entry):
    """A reservation without which the group would have fitted on those nodes."""

    reservation: str
    rows: list[int]
    until: float | None = None
    gang: JobKey | None = None


class QuotaHolder(Entry):
    job: JobKey  # or a reservation, for what it holds unused
    amount: int


class OverQuota(Entry):
    """A limit of the namespace that one more allocation would have broken."""

    namespace: str
    resource: str
    limit: int
    used: int  # with what the decision had placed
    needed: int
    holders: list[QuotaHolder]  # the largest first
    freed: int = 0  # by the allocation that it would replace
    reserved: int = 0  # of what is needed, the most that a hold has for it on a node that suits
    canaries: int = 0  # of a newer version, that run and await promotion


class HeldRollout(Entry):
    """A rollout that waits for quota, while the older version runs on."""

    progress_deadline: float  # 0 if it never fails for that
    canaries: int = 0  # that have no place
    more: dict[str, int] = {}  # by how much each limit must rise for those to start


class Updates(Entry):
    """What the reconciler set out to do, whether or not there was room."""

    place: int = 0
    canary: int = 0
    destructive: int = 0
    in_place: int = 0
    migrate: int = 0
    stop: int = 0
    ignore: int = 0


class Caveat(Entry):
    """Something that a decision could not take into account, or that its reader must be told."""

    text: str  # a clause
    # "not-known": it may keep the work from being placed, so no answer is "fits" or "safe".
    # "not-checked": the cluster does not model it, and takes the work regardless.
    kind: Literal["not-known", "not-checked", "warning"] = "not-known"
    group: str = ""  # empty if it is about the whole job, or the cluster


# "pending": there is room, and the scheduler has yet to run its evaluation.
# "disagreement": we find room, and Nomad does not. "unknown": on a disconnected node.
ShortfallCause = Literal[
    "pending",
    "no-node",
    "disagreement",
    "deployment-failed",
    "deployment-paused",
    "unknown",
    "failed",
    "evicted",
    "not-replaced",
]


class Shortfall(Entry):
    """Why a group is short in a cluster that another scheduler runs."""

    cause: ShortfallCause
    room: int = 0  # for how many more we find room
    reason: str = ""  # Nomad's, for its last attempt that failed
    evaluation_id: str = ""  # Nomad's, of that attempt


class GroupRecord(Entry):
    """One group's counts, verdicts, ranking, placements and evictions."""

    name: str
    wanted: int = 0  # the group's count; for a system job, the nodes that suit it
    placed: int = 0  # how many of those have a place once this decision is applied
    unplaced: int = 0  # how many found no node, and now wait
    outdated: int = 0  # running allocations that this version replaces, now or in later steps
    updates: Updates = msgspec.field(default_factory=Updates)
    line: int | None = None
    demand: dict[str, int] = {}  # one allocation's, keyed like `AllocationSummary.holds`
    terms: tuple[str, ...] = ()  # the names of the score's parts
    # At the first placement. A group that needed no node has neither.
    checks: list[Check] | None = None
    ranking: Ranking | None = None
    reserved: list[KeptOut] = []  # the nodes that would have been ranked but for a reservation
    choices: list[Choice] = []
    evictions: list[Eviction] = []
    # At the first failure. A system group that suits no node has one, but nothing unplaced.
    failure: list[Check] | None = None
    near_misses: list[NearMiss] = []
    kept_out: list[KeptOut] = []
    no_eviction: NoEviction | None = None
    covered: Mask | None = None  # for a system job, the nodes that have it after this decision
    kept: int = 0  # of a system group's unplaced, the nodes where an older version runs on
    checked_index: int | None = None  # whose `checks` they are, if each index has its own nodes
    failed_index: int | None = None  # whose failure this is, if volumes tie each index to its nodes
    older_version: int | None = None  # the version that found no node, if not the record's own
    other_failures: "list[GroupRecord]" = []  # of further indexes or versions, each with its needs
    stopped_for_update: int = 0  # system allocations that Nomad stops, though no successor fits
    shortfall: Shortfall | None = None  # set if `placed` is what another scheduler has placed
    postponed: int = 0  # of large work, how many are left to its next part
    steps: int = 1  # of its rollout, that this decision takes one after another
    over_quota: list[OverQuota] = []  # at the first failure
    held_rollout: HeldRollout | None = None
    displaced: int = 0  # older allocations that stop, so that canaries can have their quota
    # Allocations that are not `placed`, and for which this decision seeks no node.
    failed: int = 0
    disconnected: int = 0
    reschedule_at: float | None = None  # when the first of those is to be replaced

    @property
    def fits(self) -> bool:
        return self.failure is None and (not self.shortfall or self.shortfall.cause == "pending")


class GangRecord(Entry):
    """A gang that did not start. Its groups say where the rest fell short."""

    fit: int
    total: int
    placeholders: int
    could_ever_fit: bool
    deadline: float
    behind: JobKey | None = None  # the gang that is first in line


class Record(Entry):
    """What one decision saw and chose, for each of the job's groups."""

    job: JobKey
    job_type: str  # a job's type, or "reservation"
    version: int
    priority: int
    strategy: str
    decided_at: float
    node_ids: Labels
    node_names: Labels
    groups: list[GroupRecord]
    stopped: bool = False
    gang: GangRecord | None = None
    gave_up: bool = False  # a hard gang that has timed out, and is decided as if stopped
    later_victims: int | None = 0  # of a dry run's rollout after this step; None if not known
    caveats: list[Caveat] = []
    is_dry_run: bool = False
    # Of a dry run: how many of each group are evicted and find no other place. None if not known.
    stranded: dict[str, int] | None = {}

    @property
    def fits(self) -> bool:
        return all(group.fits for group in self.groups)

    @property
    def is_part(self) -> bool:
        """Whether it left some of its work to another decision, which follows at once."""
        return any(group.postponed for group in self.groups)

    @property
    def not_known(self) -> list[str]:
        """Why a dry run that found room for everything may still be wrong."""
        caveats = self.caveats if self.is_dry_run and self.fits else ()
        return list(dict.fromkeys(each.text for each in caveats if each.kind == "not-known"))
