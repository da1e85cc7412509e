"""The first step of a history after which Nomad and schedweb differ."""

from collections import Counter
from dataclasses import dataclass

from conformance.lockstep.histories import History, Played
from conformance.lockstep.outcome import JOB, Live, Outcome
from conformance.machines import Json
from conformance.replay.state import State

LOOP = 20  # so many rejected plans mean that Nomad is making the same one again and again


def rejected_plans(state: State) -> int:
    return sum(e["TriggeredBy"] == "max-plan-attempts" for e in state.evaluations)


@dataclass(frozen=True)
class Divergence:
    """Both outcomes, with what else Nomad showed, by which a known difference is recognised."""

    history: History
    played: list[Played]  # the two agree after all but the last
    theirs: Outcome
    versions: list[Json]  # of the job, the oldest first
    state: State
    closed_nodes: set[str]  # down, or drained

    @property
    def step(self) -> Json:
        return self.played[-1].step

    @property
    def ours(self) -> Outcome:
        return self.played[-1].outcome

    @property
    def before(self) -> Outcome:
        return self.played[-2].outcome if len(self.played) > 1 else Outcome()

    @property
    def type(self) -> str:
        return self.history.job.type

    @property
    def job(self) -> Json:
        return self.versions[-1]

    @property
    def deployment(self) -> Json:
        """Nomad's latest."""
        return self.state.deployment(JOB)

    def groups(self) -> list["GroupDivergence"]:
        """Those whose live allocations differ."""
        names = sorted({allocation.group for allocation in self.ours.live + self.theirs.live})
        return [group for group in map(self.group, names) if group.ours != group.theirs]

    def group(self, name: str) -> "GroupDivergence":
        return GroupDivergence(
            ours=Counter(a for a in self.ours.live if a.group == name),
            theirs=Counter(a for a in self.theirs.live if a.group == name),
            before=Counter(a for a in self.before.live if a.group == name),
            spec=next((g for g in self.job["TaskGroups"] if g["Name"] == name), {"Count": 0}),
            progress=(self.deployment.get("TaskGroups") or {}).get(name, {}),
            allocations=[a for a in self.state.allocations if a["TaskGroup"] == name],
        )


@dataclass(frozen=True)
class GroupDivergence:
    ours: Counter[Live]
    theirs: Counter[Live]
    before: Counter[Live]
    spec: Json  # this and the rest are Nomad's
    progress: Json
    allocations: list[Json]

    @property
    def only_ours(self) -> list[Live]:
        return list((self.ours - self.theirs).elements())

    @property
    def only_theirs(self) -> list[Live]:
        return list((self.theirs - self.ours).elements())

    @property
    def awaits_promotion(self) -> bool:
        return bool(self.progress.get("DesiredCanaries")) and not self.progress["Promoted"]

    def count(self, **fields: object) -> int:
        """Of Nomad's allocations, those that have these fields."""
        return sum(fields.items() <= allocation.items() for allocation in self.allocations)
