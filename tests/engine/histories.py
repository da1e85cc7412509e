"""Seeded histories in which rollouts meet failures, drains and lost nodes, and what must hold.

Nothing here asks for an evaluation by hand, and the sweep never runs, so a missed trigger shows.
`python -m tests.engine.histories 5000` plays that many, and `48 49` only seed 48.
"""

import random
import sys
import traceback
from contextlib import suppress

from msgspec.structs import replace

from schedweb.domain.errors import Refused
from schedweb.domain.job import ReschedulePolicy, UpdatePolicy
from schedweb.engine.lifecycle import allocations, deployments, jobs, nodes
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.operations.simulation import Simulation
from schedweb.engine.state.change import Change
from tests.builders import cluster, distinct_hosts, group, job, key, node
from tests.engine.chance import act_as_machines

TYPES = {"web": "service", "api": "service", "agent": "system", "etl": "batch", "patch": "sysbatch"}
NO_SWEEP = 1e12  # a time of trying that is always in the future


class Checked(Simulation):
    """Checks every decision against the state that it was made on."""

    def __init__(self, snapshot, now, chance):
        super().__init__(snapshot, now)
        self.chance, self.finished = chance, set()

    def apply(self, change):
        before = self.snapshot
        for id, entry in change.waiting.items():
            change.waiting[id] = entry and replace(entry, tried_at=NO_SWEEP, fruitless=0)
        whole = super().apply(change)
        assert len(self.decisions) < 3000, "the queue never comes to rest"
        self.note_finished(whole)
        assert_drains_are_paced(before, self.snapshot, whole)
        assert_no_deadline_has_passed(self.snapshot, self.now)
        if self.decisions and change is self.decisions[-1].change:
            self.check(before, self.decisions[-1])
            self.chance.interrupt(self)
        return whole

    def note_finished(self, change):
        self.finished = {each for each in self.finished if each[0] not in change.purged_jobs}
        for a in change.allocations.values():
            completed = (a.desired, a.status) == ("run", "complete")
            owner = self.snapshot.jobs.get(a.job)
            is_newest = owner and owner.version == a.version and not a.retired
            if is_newest and owner.is_batch and (completed or a.is_drained_batch):
                self.finished.add(slot(a))

    def check(self, before, decision):
        owner = before.jobs.get(decision.job)
        deployment = decision.change.deployments.values() or [before.deployments.get(decision.job)]
        deployment = next(
            (d for d in deployment if d and owner and d.version == owner.version), None
        )
        for placed in decision.placements:
            assert slot(placed) not in self.finished, "finished work ran again"
            assert_has_the_right_version(before, owner, deployment, placed)
        for each in owner.groups if owner else ():
            assert_update_is_paced(before, self.snapshot, each, decision)


def slot(a):
    return a.job, a.version, a.group, a.node_id if a.job_type == "sysbatch" else a.index


def own(snapshot, id, name):
    return [a for a in snapshot.allocations_of(id).values() if a.group == name and a.is_current]


def assert_has_the_right_version(before, owner, deployment, placed):
    progress = deployment and deployment.groups.get(placed.group)
    on_trial = progress and progress.awaits_promotion
    halted = deployment and deployment.status in ("paused", "failed")
    previous = before.allocations_of(placed.job).get(placed.previous_id)
    if placed.canary:
        assert on_trial
        assert placed.version == owner.version
    elif not on_trial and not halted:
        assert placed.version == owner.version
    elif previous and not previous.canary:
        assert placed.version == previous.version, "it did not return in the version that it ran"
    elif on_trial:
        assert owner.is_system, "nothing new starts beside canaries"
        older = any(
            a.version < owner.version and not a.canary
            for a in own(before, placed.job, placed.group)
        )
        stable = before.stable_jobs.get(owner.key)
        has_older = older or (stable and stable.group(placed.group))
        assert placed.version < owner.version or not has_older, "an unpromoted version spread"


def assert_update_is_paced(before, after, policy_group, decision):
    """What it replaces, and what was unproven already, are max_parallel at most."""
    was = before.allocations_of(decision.job)
    replaced = [
        a
        for a in decision.placements
        if a.group == policy_group.name and a.previous_id in was and was[a.previous_id].live
        if not was[a.previous_id].migrate
    ]
    if replaced and policy_group.update:
        unproven = [
            a
            for a in own(after, decision.job, policy_group.name)
            if a.live and not a.healthy and a.id in was and was[a.id].version == a.version
            if a.deployment_id == replaced[0].deployment_id
        ]
        assert len(replaced + unproven) <= policy_group.update.max_parallel


def assert_drains_are_paced(before, after, change):
    """Until its deadline, which ends the drain."""
    asked = [
        a
        for a in change.allocations.values()
        if a.migrate and a.live and a.job_type == "service" and not a.canary
        if after.node(a.node_id).drain and not before.allocations_of(a.job).get(a.id, a).migrate
    ]
    for id, name in {(a.job, a.group) for a in asked}:
        wanted, mine = after.jobs[id].group(name), own(after, id, name)
        started = sum(
            a.live and a.healthy is not None and not (a.migrate or a.canary) for a in mine
        )
        assert started >= wanted.count - wanted.migrate_max_parallel, "a drain took too many"


def assert_no_deadline_has_passed(snapshot, now):
    for id, deployment in snapshot.deployments.items():
        if deployment.status == "running" and deployment.version == snapshot.jobs[id].version:
            assert all((p.deadline or now) >= now for p in deployment.groups.values())


def assert_stalled_deployments_have_a_deadline(snapshot):
    """At rest, one with no deadline must be waiting for an operator or for room."""
    for id, deployment in snapshot.deployments.items():
        owner = snapshot.jobs[id]
        if deployment.status != "running":
            continue
        assert deployment.version == owner.version
        for name, progress in deployment.groups.items():
            mine = [a for a in own(snapshot, id, name) if a.desired == "run"]
            promotable = progress.awaits_promotion and progress.healthy >= progress.desired_canaries
            unwell = any(
                a.deployment_id == deployment.id and not (a.live and a.healthy) for a in mine
            )
            lagging = any(a.live and a.version != owner.version for a in mine)
            if (lagging and not promotable) or (
                unwell and progress.healthy < progress.desired and not promotable
            ):
                assert progress.deadline or not owner.group(name).update.progress_deadline


def assert_is_at_rest(simulation):
    """Deciding again does nothing, but for what is booked for later."""
    snapshot = simulation.snapshot
    for id, owner in snapshot.jobs.items():
        again = evaluate(snapshot, id, simulation.now, "again")
        booked = any(a.reschedule_at for a in snapshot.allocations_of(id).values() if a.is_current)
        if not booked and owner.type != "sysbatch":  # which does not follow the cluster
            assert not again.placements, "a wake-up was missed"
        if id in snapshot.waiting:
            assert again.placements or not again.record.fits, "it waits for nothing"


def assert_has_converged(snapshot, owner):
    deployment = snapshot.deployments.get(owner.key)
    assert owner.key not in snapshot.waiting
    assert not deployment or not deployment.active, "a deployment never ended"
    has_failed = deployment and (deployment.version, deployment.status) == (owner.version, "failed")
    for each in owner.groups:
        mine = own(snapshot, owner.key, each.name)
        live = [a for a in mine if a.live]
        if owner.stopped:
            assert not live
            continue
        if has_failed:
            assert owner.is_system or len(live) <= each.count
            assert owner.is_system or not any(a.canary for a in live)
        else:
            assert {a.version for a in live} <= {owner.version}
            assert not any(a.canary for a in live)
        if owner.type == "system":
            ready = [n.id for n in snapshot.nodes if n.state == "ready" and each.count]
            assert sorted(a.node_id for a in live) == sorted(ready)
        elif not owner.is_system and not has_failed:
            limited = not (each.reschedule and each.reschedule.unlimited)
            over = [a for a in mine if (a.status == "failed" and limited) or owner.is_batch]
            counted = {a.id: a.index for a in live + over}
            assert len(set(counted.values())) == len(counted) == each.count


class History(random.Random):
    def job(self, id):
        kind = TYPES[id]
        names = ["app", "side"][: self.choice([1, 1, 2])]
        return job(id, *(self.group(name, kind) for name in names), type=kind)

    def group(self, name, kind):
        is_system = kind in ("system", "sysbatch")
        canary = self.choice([0, 0, 25, 50] if is_system else [0, 0, 1, 2, 4])
        update = UpdatePolicy(
            self.randint(1, 3),
            canary,
            auto_revert=self.random() < 0.4,
            auto_promote=bool(canary) and self.random() < 0.3,
            progress_deadline=self.choice([0, 100, 600, 600]),
        )
        patient = ReschedulePolicy(delay=self.choice([5, 200]), delay_function="constant")
        once = ReschedulePolicy(1, 86_400, 5, "constant", unlimited=False)
        return group(
            name,
            1 if is_system else self.randint(1, 4),
            image=self.choice("123"),
            memory=self.choice([300, 300, 600]),
            update=update if kind in ("service", "system") and self.random() < 0.85 else None,
            reschedule=None if is_system else self.choice([patient, patient, once, None]),
            migrate_max_parallel=self.randint(1, 2),
            constraints=(distinct_hosts(),) if self.random() < 0.15 else (),
        )

    def node(self, name):
        return node(name, memory=self.choice([700, 1500, 3000]))

    def interrupt(self, simulation):
        """Requests also come between evaluations, so that triggers pile up and coalesce."""
        if self.is_busy and self.random() < 0.15:
            self.request(simulation)

    def request(self, simulation):
        s, now = simulation.snapshot, simulation.now
        id, name = key(self.choice(self.ids)), f"n{self.randrange(6)}"
        present = sorted(a.id for a in s.allocations_of(id).values() if not a.ended)
        some = self.choice(present or [""])
        self.versions |= {(j.key, j.version): j for j in s.jobs.values()}
        earlier = [
            j for (k, n), j in self.versions.items() if k == id and n < s.jobs.get(id, j).version
        ]

        def fail_all():
            reports = (allocations.report(s, id, each, "failed", now) for each in present)
            return Change.combined(reports)

        events = [
            (8, lambda: jobs.submit(s, self.job(id.id), now)),
            (2, lambda: jobs.scale(s, id, "app", self.randint(0, 5), now)),
            (1, lambda: jobs.revert(s, self.choice(earlier or [s.job(id)]), now)),
            (0.5, lambda: jobs.stop(s, id, now)),
            (0.3, lambda: jobs.purge(s, id)),
            (3, lambda: deployments.promote(s, id)),
            (2, lambda: deployments.pause(s, id, self.random() < 0.6)),
            (0.5, lambda: deployments.fail(s, id, now)),
            (3, lambda: allocations.report(s, id, some, "failed", now)),
            (0.5, fail_all),
            (3, lambda: allocations.report(s, id, some, "complete", now)),
            (2, lambda: allocations.report(s, id, some, "running", now, self.random() < 0.7)),
            (1, lambda: allocations.stop(s, id, some)),
            (2, lambda: nodes.register(s, [] if s.nodes.get(name) else [self.node(name)], now)),
            (3, lambda: nodes.set_status(s, name, self.choice(["down", "ready"]), now)),
            (2, lambda: nodes.set_eligibility(s, name, self.random() < 0.7)),
            (2, lambda: nodes.drain(s, name, now, self.choice([0, 60, 3600]))),
            (0.5, lambda: nodes.remove(s, name, now)),
        ]
        ((_, event),) = self.choices(events, [weight for weight, _ in events])
        with suppress(Refused):
            change = event()
            if change.purged_jobs:
                self.versions = {at: j for at, j in self.versions.items() if at[0] != id}
            simulation.finished -= {
                each for each in simulation.finished if each[3] in change.removed_nodes
            }
            simulation.apply(change)

    def play(self, events=40):
        self.ids, self.versions = self.sample(list(TYPES), self.randint(1, 3)), {}
        self.is_busy = self.random() < 0.3
        mode = self.choice(["reported", "reported", "simulated"])
        start = cluster(*(self.node(f"n{i}") for i in range(4)), mode=mode, preempt=())
        simulation = Checked(start.snapshot, start.now, self)
        for _ in range(events):
            self.request(simulation)
            simulation.advance(self.choice([1, 1, 1, 1, 40, 250]))
            if self.random() < 0.6:
                act_as_machines(simulation)
            assert_stalled_deployments_have_a_deadline(simulation.snapshot)
        self.is_busy = False
        behave(simulation)
        assert_is_at_rest(simulation)
        recover(simulation)
        for owner in simulation.snapshot.jobs.values():
            assert_has_converged(simulation.snapshot, owner)
        return simulation


def behave(simulation):
    """Machines start what is wanted, bring the unhealthy round, and end the rest."""
    for own_allocations in list(simulation.snapshot.allocations.values()):
        for a in own_allocations.values():
            if a.live and a.healthy is False:
                s = simulation.snapshot
                simulation.apply(allocations.report(s, a.job, a.id, "running", simulation.now))
    simulation.run()
    act_as_machines(simulation)


def recover(simulation):
    """There is room, and an operator resumes and promotes whatever asks for that."""
    large = [node(f"n{i}", memory=64_000, cpu=64_000) for i in range(12)]
    simulation.apply(nodes.register(simulation.snapshot, large, simulation.now))
    for each in large:
        simulation.apply(nodes.cancel_drain(simulation.snapshot, each.id))
    for _ in range(8):
        behave(simulation)
        for id, deployment in simulation.snapshot.deployments.items():
            with suppress(Refused):
                if deployment.status == "paused":
                    simulation.apply(deployments.pause(simulation.snapshot, id, False))
                simulation.apply(deployments.promote(simulation.snapshot, id))
        behave(simulation)
        simulation.advance(50)
    behave(simulation)


def main(first, last):
    broken = 0
    for seed in range(first, last):
        try:
            History(seed).play()
        except AssertionError:
            broken += 1
            print(f"Seed {seed}: {traceback.format_exc(limit=-1)}", flush=True)
    print(f"{last - first - broken:,} of {last - first:,} histories hold.")
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main(*(0, *map(int, sys.argv[1:]))[-2:]))
