"""Random histories, and the scenario steps that they come to.

A history names only kinds of events. Which allocation fails, or which version is restored, is
settled as it is played on schedweb, so a history stays playable when events are taken out of it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

from conformance.lockstep import jobs
from conformance.lockstep.jobs import GROUPS, Group, Job
from conformance.lockstep.outcome import JOB, Outcome
from conformance.lockstep.simulated import SimulatedCluster
from conformance.machines import Json

WEIGHTS = {
    "new_image": 8,
    "new_update_block": 2,
    "new_count": 2,
    "new_priority": 1,
    "new_groups": 1,
    "resubmit": 1,
    "scale": 3,
    "revert": 2,
    "stop": 1,
    "promote": 25,
    "pause": 8,
    "resume": 30,
    "fail": 4,
    "health": 8,
    "crash": 6,
    "exit": 3,
    "reschedule": 10,
    "lose_node": 4,
    "drain": 4,
    "add_nodes": 3,
    "restore_nodes": 5,
    "cancel_drains": 4,
}
ONLY_STOP = {"machines": "only_stop"}


class Event(NamedTuple):
    kind: str  # a key of WEIGHTS, and a method of Player
    seed: int = 0  # for its details
    starts: bool = True  # whether the machines then start what is new, and find it healthy


@dataclass(frozen=True)
class History:
    job: Job
    node_counts: tuple[int, ...]  # for each of GROUPS
    events: tuple[Event, ...] = ()


class Played(NamedTuple):
    event: int  # its place in the history
    step: Json
    outcome: Outcome  # schedweb's


def random_history(seed: str, length: int) -> History:
    random = Random(seed)
    job = jobs.random_job(random)
    counts = [max(group.count + random.choice([-1, 0, 1, 2, 3, 4]), 1) for group in job.groups]
    if job.is_system:
        counts = [random.randint(2, 4) for _ in job.groups]
    history = History(job, (*counts, 2)[: len(GROUPS)])
    player, events = Player(history), [Event("resubmit", starts=random.random() < 0.85)]
    player.play(events[0])
    while len(events) < length:
        (kind,) = random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        event = Event(kind, random.getrandbits(32), kind == "health" or random.random() < 0.65)
        if player.play(event):
            events.append(event)
    return replace(history, events=tuple(events))


def play(history: History) -> list[Played]:
    player = Player(history)
    return [
        Played(number, step, outcome)
        for number, event in enumerate(history.events)
        for step, outcome in player.play(event)
    ]


def first_nodes(history: History) -> list[Json]:
    counts = zip(GROUPS, history.node_counts, strict=True)
    return [jobs.nodes_for(group, group, count) for group, count in counts if count]


class Player:
    """Plays events on schedweb. Each kind's method gives its steps, or none if it cannot happen."""

    def __init__(self, history: History) -> None:
        self.job, self.outcome, self.random = history.job, Outcome(), Random()
        self.cluster = SimulatedCluster()
        self.cluster.do_add_nodes(first_nodes(history))
        self.machines_are_behind = False
        self.additions = 0

    def play(self, event: Event) -> list[tuple[Json, Outcome]]:
        self.random.seed(event.seed)
        played = []
        for action in getattr(self, event.kind)():
            step = action if event.starts or "machines" in action else action | ONLY_STOP
            self.outcome, self.machines_are_behind = self.cluster.play(step), not event.starts
            played.append((step, self.outcome))
        return played

    def resubmit(self) -> Iterator[Json]:
        yield {"run": self.job.hcl()}

    def new_image(self) -> Iterator[Json]:
        for group in self.random.choice([self.job.groups, [self._any_group()]]):
            self._change(replace(group, image=group.image + 1))
        return self.resubmit()

    def new_update_block(self) -> Iterator[Json]:
        if self.job.has_deployments:
            update = jobs.random_update(self.random, self.job.type)
            self._change(replace(self._any_group(), update=update))
            yield from self.new_image()

    def new_count(self) -> Iterator[Json]:
        if not self.job.is_system:
            self._change(replace(self._any_group(), count=self.random.randint(1, 4)))
            yield from self.random.choice([self.resubmit, self.new_image])()

    def new_priority(self) -> Iterator[Json]:
        self.job = replace(self.job, priority=self.job.priority + 1)
        return self.resubmit()

    def new_groups(self) -> Iterator[Json]:
        """Remove the second group, or add it."""
        first, *others = self.job.groups
        added = () if others else (jobs.random_group(self.random, GROUPS[1], self.job.type),)
        self.job = replace(self.job, groups=(first, *added))
        return self.resubmit()

    def scale(self) -> Iterator[Json]:
        if self.outcome.deployment not in ("running", "paused") or self.random.random() < 0.1:
            count = self.random.randint(0, 1 if self.job.is_system else 4)
            yield {"scale": {"job": JOB, "group": self._any_group().name, "count": count}}

    def revert(self) -> Iterator[Json]:
        if self.outcome.version > 0:
            version = max(self.outcome.version - self.random.randint(1, 3), 0)
            yield {"revert": {"job": JOB, "version": version}}

    def stop(self) -> Iterator[Json]:
        if self.outcome.live:
            yield {"stop": JOB}
            yield from self.resubmit()

    def promote(self) -> Iterator[Json]:
        if self.cluster.awaits_promotion():
            yield {"promote": JOB}

    def pause(self) -> Iterator[Json]:
        if self.outcome.deployment == "running":
            yield {"pause": JOB}

    def resume(self) -> Iterator[Json]:
        if self.outcome.deployment == "paused":
            yield {"resume": JOB}

    def fail(self) -> Iterator[Json]:
        if self.outcome.deployment in ("running", "paused"):
            yield {"fail": JOB}

    def health(self) -> Iterator[Json]:
        if self.machines_are_behind:
            yield {}

    def crash(self) -> Iterator[Json]:
        return self._end("failed", is_replaced_late=self.job.type == "system")

    def exit(self) -> Iterator[Json]:
        return self._end("complete", is_replaced_late=self.job.has_deployments)

    def reschedule(self) -> Iterator[Json]:
        if self.cluster.has_failures():
            yield {"reschedule": JOB}

    def lose_node(self) -> Iterator[Json]:
        for allocation in self._any_allocation():
            yield {"down": allocation}

    def drain(self) -> Iterator[Json]:
        for allocation in self._any_allocation():
            yield {"drain": allocation | ({"force": True} if self.random.random() < 0.3 else {})}

    def add_nodes(self) -> Iterator[Json]:
        self.additions += 1
        group, count = self._any_group().name, self.random.randint(1, 2)
        yield {"add_nodes": [jobs.nodes_for(group, f"{group}-more{self.additions}", count)]}

    def restore_nodes(self) -> Iterator[Json]:
        if self.cluster.down:
            yield {"ready": "*"}

    def cancel_drains(self) -> Iterator[Json]:
        if self.cluster.drained:
            yield {"cancel_drain": "*"}

    def _end(self, status: str, is_replaced_late: bool) -> Iterator[Json]:
        """Nomad leaves some ends to the job's next evaluation, so ask for one before comparing."""
        for allocation in self._any_allocation():
            report: Json = {"report": allocation | {"status": status, "count": 1}}
            if is_replaced_late:
                yield report | {"machines": False}
                yield {"reschedule": JOB}
            else:
                yield report

    def _any_group(self) -> Group:
        return self.random.choice(self.job.groups)

    def _change(self, changed: Group) -> None:
        groups = (changed if group.name == changed.name else group for group in self.job.groups)
        self.job = replace(self.job, groups=tuple(groups))

    def _any_allocation(self) -> Iterator[Json]:
        """Describe a live allocation, if there is one, without naming its node."""
        if live := self.outcome.live:
            place = int(self.random.random() * len(live))
            skip = place - live.index(live[place])
            yield {"job": JOB, **live[place]._asdict()} | ({"skip": skip} if skip else {})
