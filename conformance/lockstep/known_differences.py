"""The differences that docs/scheduling.md lists, and how each is recognised.

Each condition asks for evidence of its cause in Nomad's own state, and for the exact way in which
the two then differ, so that it does not also excuse a fault of schedweb's.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from conformance.lockstep.divergence import LOOP, Divergence, GroupDivergence, rejected_plans
from conformance.lockstep.outcome import Live
from conformance.machines import Json
from conformance.replay.state import is_live


def explanation(d: Divergence) -> str | None:
    """Name a listed difference, provided that every part of the divergence is due to one."""
    if whole := next((name for name, holds in OF_THE_JOB.items() if holds(d)), None):
        return whole
    if not _is_same_job(d):
        return None
    causes = [
        next((name for name, holds in OF_A_GROUP.items() if holds(d, group)), None)
        for group in d.groups()
    ]
    if d.ours.deployment != d.theirs.deployment:
        causes.append(next((name for name, holds in OF_THE_STATUS.items() if holds(d)), None))
    return causes[0] if all(causes) else None


# Differences that change what every group does


def revert_to_a_stopped_version(d: Divergence) -> bool:
    return "revert" in d.step and d.job["Stop"] and not d.theirs.live and not d.theirs.refused


def untried_version_counts_as_stable(d: Divergence) -> bool:
    """A version that scaling or stopping makes is stable if the one before was.

    Nomad then reverts to it, or does not revert from it. No deployment has proved it.
    """
    proved = {each["JobVersion"] for each in d.state.deployments if each["Status"] == "successful"}
    failed = [each["JobVersion"] for each in d.state.deployments if each["Status"] == "failed"]
    stable = [job["Version"] for job in d.versions if job["Stable"]]
    return (
        max(d.ours.version, d.theirs.version) > d.before.version
        and d.before.version in failed
        and d.step.keys().isdisjoint({"run", "scale", "revert", "stop"})
        and max((v for v in stable if v <= d.before.version), default=None) not in {None, *proved}
    )


def system_job_gets_no_deployment(d: Divergence) -> bool:
    is_stale = d.deployment.get("JobVersion", d.theirs.version) < d.theirs.version
    return (
        d.type == "system"
        and is_stale
        and d.theirs.deployment in ("failed", "cancelled")
        and d.ours.deployment in ("running", "successful")
        and d.ours.version == d.theirs.version
    )


def scaling_down_keeps_the_failed(d: Divergence) -> bool:
    def is_short(g: GroupDivergence) -> bool:
        return (
            g.theirs.total() < g.ours.total() <= min(g.before.total(), g.spec["Count"])
            and not g.only_theirs
            and len(g.only_ours) <= g.count(DesiredStatus="run", ClientStatus="failed")
        )

    # If it kept nothing else, Nomad has nothing to deploy.
    is_undeployed = d.deployment.get("JobVersion") != d.theirs.version
    return (
        d.ours.version > d.before.version
        and _is_same_job(d)
        and (d.ours.deployment == d.theirs.deployment or is_undeployed)
        and _all_differing(d, is_short)
    )


def failure_on_a_draining_node_loops(d: Divergence) -> bool:
    failed = [a for a in d.state.allocations if a["ClientStatus"] == "failed"]
    return rejected_plans(d.state) >= LOOP and any(
        a["DesiredStatus"] == "run" and a["NodeID"] in d.closed_nodes for a in failed
    )


def restart_waits_for_old_failures(d: Divergence) -> bool:
    was_stopped = len(d.versions) > 1 and d.versions[-2]["Stop"]
    return (
        d.type == "service"
        and was_stopped
        and d.before.version < d.ours.version == d.theirs.version
        and _all_differing(
            d,
            lambda g: _old_failures(d, g) and g.theirs.total() < g.ours.total() <= g.spec["Count"],
        )
    )


def promotion_stops_a_canary(d: Divergence) -> bool:
    def has_lost_a_canary(g: GroupDivergence) -> bool:
        return (
            g.progress.get("Promoted", False)
            and any(a["JobVersion"] < d.theirs.version for a in _failed(g))
            and g.count(JobVersion=d.theirs.version, DesiredStatus="stop") > 0
            and g.theirs.total() <= g.ours.total() <= g.spec["Count"]
        )

    return "promote" in d.step and _is_same_job(d) and _all_differing(d, has_lost_a_canary)


def resuming_does_not_promote(d: Divergence) -> bool:
    def is_ready(g: GroupDivergence) -> bool:
        return _promotes_itself(g) and g.progress["HealthyAllocs"] >= g.progress["DesiredCanaries"]

    return "resume" in d.step and _is_same_job(d) and _all_differing(d, is_ready)


def ended_canary_blocks_auto_promotion(d: Divergence) -> bool:
    def is_blocked(g: GroupDivergence) -> bool:
        lacking = g.progress.get("DesiredCanaries", 0) - _newest(d, g.theirs)
        return _promotes_itself(g) and 0 < lacking <= _ended_canaries(d, g)

    return d.type == "service" and _is_same_job(d) and _all_differing(d, is_blocked)


def canaries_beyond_the_count_are_missing(d: Divergence) -> bool:
    def lacks_canaries(g: GroupDivergence) -> bool:
        return (
            g.awaits_promotion
            and _newest(d, g.theirs) == g.spec["Count"] < g.progress["DesiredCanaries"]
            and _newest(d, g.ours) <= g.progress["DesiredCanaries"]
        )

    return d.type == "service" and _is_same_job(d) and _all_differing(d, lacks_canaries)


def canary_takes_the_last_room(d: Divergence) -> bool:
    """A canary that was waiting for room got what an old allocation left. It may be promoted."""

    def went_first(g: GroupDivergence) -> bool:
        return (
            _newest(d, g.before) < g.progress.get("DesiredCanaries", 0)
            and _newest(d, g.ours) == _newest(d, g.before) < _newest(d, g.theirs)
            and g.ours.total() == g.theirs.total()
            and g.ours.total() > g.before.total()
            and _by_version((g.ours - g.before).elements()) <= _ended(g)
        )

    is_same_version = d.before.version == d.ours.version
    return is_same_version and _is_same_job(d) and _all_differing(d, went_first)


# Differences in a group's live allocations


def sysbatch_ignores_its_node(d: Divergence, g: GroupDivergence) -> bool:
    """Nomad's surplus is on closed nodes. Where a drain has time left, ours updates in place."""
    ignored = sum(is_live(a) and a["NodeID"] in d.closed_nodes for a in g.allocations)
    return d.type == "sysbatch" and len(g.only_ours) <= len(g.only_theirs) <= ignored


def sysbatch_is_not_run_again(d: Divergence, g: GroupDivergence) -> bool:
    used_nodes = {a["NodeID"] for a in g.allocations if not is_live(a)}
    return (
        d.type == "sysbatch"
        and not g.before
        and d.ours.version > d.before.version
        and g.count(DesiredStatus="stop") > 0
        and not g.only_theirs
        and len(g.only_ours) <= len(used_nodes)
    )


def drained_batch_runs_again(d: Divergence, g: GroupDivergence) -> bool:
    drained = sum(bool(a["DesiredTransition"]["Migrate"]) for a in g.allocations)
    return d.type == "batch" and not g.only_ours and len(g.only_theirs) <= drained


def update_without_a_limit_stalls(d: Divergence, g: GroupDivergence) -> bool:
    is_short = d.type == "service" and g.theirs.total() < g.spec["Count"]
    return (
        (d.type == "system" or is_short)
        and not (g.spec.get("Update") or {}).get("MaxParallel")
        and g.ours.total() == g.theirs.total()
        and _versions(g.ours) == {d.ours.version}
        and _newest(d, g.theirs) < g.theirs.total()
    )


def halted_system_update_goes_on(d: Divergence, g: GroupDivergence) -> bool:
    is_halted = d.ours.deployment in ("failed", "paused")
    return (
        d.type == "system"
        and (is_halted or g.awaits_promotion)
        and g.ours.total() == g.theirs.total()
        and _newest(d, g.theirs) > _newest(d, g.ours)
        and (is_halted or _newest(d, g.theirs) > g.progress["DesiredCanaries"])
    )


def system_canaries_are_too_few(d: Divergence, g: GroupDivergence) -> bool:
    if d.type != "system" or not g.awaits_promotion or g.ours.total() != g.theirs.total():
        return False
    most = max(g.progress["DesiredCanaries"], _newest(d, g.before))
    return _newest(d, g.theirs) < _newest(d, g.ours) <= most


def replacement_gets_the_held_version(d: Divergence, g: GroupDivergence) -> bool:
    return (
        d.type == "service"
        and _is_held(d, g)
        and g.ours.total() == g.theirs.total()
        and _versions(g.only_theirs) == {d.theirs.version}
        and d.ours.version not in _versions(g.only_ours)
        and _by_version(g.only_ours) <= _ended(g)
    )


def promotion_keeps_a_doubled_allocation(d: Divergence, g: GroupDivergence) -> bool:
    """While the group is below its count, Nomad leaves to the rollout what a canary doubles."""
    kept = len(_older(d, g.theirs)) - len(_older(d, g.ours))
    return (
        d.type == "service"
        and "promote" in d.step
        and g.before.total() < g.spec["Count"] + g.progress.get("DesiredCanaries", 0)
        and g.progress.get("Promoted", False)
        and 0 < kept <= g.progress["DesiredCanaries"]
        and g.ours.total() == g.theirs.total()
    )


def failure_outside_the_deployment_waits(d: Divergence, g: GroupDivergence) -> bool:
    failed = g.count(DesiredStatus="run", ClientStatus="failed", JobVersion=d.theirs.version)
    return (
        d.type == "service"
        and d.before.deployment in ("running", "paused")
        and not g.progress
        and not g.only_theirs
        and len(g.only_ours) <= failed
        and g.ours.total() <= g.spec["Count"]
    )


def other_old_allocations_go_first(d: Divergence, g: GroupDivergence) -> bool:
    """The same number were replaced, and what is left of the old was there before on both sides."""
    differing = g.only_ours + g.only_theirs
    remained = _by_version(_older(d, g.before))
    return (
        g.ours.total() == g.theirs.total()
        and d.ours.version not in _versions(differing)
        and all(_by_version(_older(d, side)) <= remained for side in (g.ours, g.theirs))
        and len(_older(d, g.ours)) < len(_older(d, g.before))
    )


def ended_canary_is_not_replaced(d: Divergence, g: GroupDivergence) -> bool:
    return (
        g.awaits_promotion
        and not g.only_theirs
        and _versions(g.only_ours) == {d.ours.version}
        and len(g.only_ours) <= _ended_canaries(d, g)
        and _newest(d, g.ours) <= g.progress["DesiredCanaries"]
    )


def held_group_is_left_short(d: Divergence, g: GroupDivergence) -> bool:
    """Each that only schedweb has stands for one of the same version that has ended."""
    canaries = g.progress["DesiredCanaries"] if g.awaits_promotion else 0
    return (
        d.type == "service"
        and _is_held(d, g)
        and not g.only_theirs
        and _by_version(g.only_ours) <= _ended(g)
        and g.ours.total() <= g.spec["Count"] + canaries
        and (not canaries or _newest(d, g.ours) <= canaries)
    )


def failed_system_canaries_run_on(d: Divergence, g: GroupDivergence) -> bool:
    return (
        d.type == "system"
        and g.awaits_promotion
        and _statuses(d) == ("failed", "failed")
        and g.ours.total() == g.theirs.total()
        and not _newest(d, g.ours)
        and _newest(d, g.theirs) > 0
    )


def scaling_runs_batch_work_again(d: Divergence, g: GroupDivergence) -> bool:
    ended = g.count(DesiredStatus="run") - g.theirs.total()
    return (
        d.type == "batch"
        and "scale" in d.step
        and g.ours.total() == g.before.total()
        and d.job["TaskGroups"] == d.versions[-2]["TaskGroups"]
        and g.ours.total() < g.theirs.total() <= g.ours.total() + ended
    )


def placement_outruns_the_failure(d: Divergence, g: GroupDivergence) -> bool:
    """Nomad evaluates a failure and fails the deployment side by side, and either may be first."""
    return (
        d.step.get("report", {}).get("status") == "failed"
        and (d.before.deployment, d.theirs.deployment) == ("running", "failed")
        and not g.only_ours
        and [allocation.version for allocation in g.only_theirs] == [d.theirs.version]
        and g.theirs.total() == g.before.total() < g.spec["Count"]
    )


# Differences in the deployment's status


def system_pause_is_undone(d: Divergence) -> bool:
    return d.type == "system" and _statuses(d) == ("paused", "running")


def ended_allocations_count_as_healthy(d: Divergence) -> bool:
    groups = map(d.group, d.deployment.get("TaskGroups") or {})
    return (
        d.ours.deployment in ("running", "paused")
        and d.theirs.deployment == "successful"
        and any(_newest(d, g.theirs) < g.progress["DesiredTotal"] for g in groups)
    )


def lost_group_is_deployed_again(d: Divergence) -> bool:
    same_version = [each for each in d.state.deployments if each["JobVersion"] == d.theirs.version]
    return _statuses(d) == ("successful", "running") and len(same_version) > 1


def group_without_a_limit_holds_the_deployment(d: Divergence) -> bool:
    outside = [d.group(spec["Name"]) for spec in d.job["TaskGroups"]]
    return _statuses(d) == ("successful", "running") and any(
        not g.progress and _newest(d, g.theirs) < g.spec["Count"] for g in outside
    )


def system_deployment_skips_promotion(d: Divergence) -> bool:
    groups = map(d.group, d.deployment.get("TaskGroups") or {})
    return (
        d.type == "system"
        and d.ours.deployment in ("running", "paused")
        and d.theirs.deployment == "successful"
        and any(g.awaits_promotion for g in groups)
    )


def reverted_canaries_await_promotion(d: Divergence) -> bool:
    earlier = [job for job in d.versions[:-1] if job["Stable"]]
    proven = [(spec["Name"], spec["Tasks"]) for job in earlier for spec in job["TaskGroups"]]
    waiting = [g for g in map(d.group, d.deployment.get("TaskGroups") or {}) if g.awaits_promotion]
    return (
        d.type == "system"
        and _statuses(d) == ("successful", "running")
        and bool(waiting)
        and all((g.spec["Name"], g.spec["Tasks"]) in proven for g in waiting)
    )


def _is_same_job(d: Divergence) -> bool:
    return (d.ours.version, d.ours.refused) == (d.theirs.version, d.theirs.refused)


def _promotes_itself(g: GroupDivergence) -> bool:
    return g.awaits_promotion and g.progress["AutoPromote"]


def _failed(g: GroupDivergence) -> list[Json]:
    return [a for a in g.allocations if a["ClientStatus"] == "failed"]


def _ended_canaries(d: Divergence, g: GroupDivergence) -> int:
    """Not counting the failed, which Nomad reschedules."""
    failed = g.count(JobVersion=d.theirs.version, ClientStatus="failed")
    return _ended(g)[d.theirs.version] - failed


def _all_differing(d: Divergence, holds: Callable[[GroupDivergence], object]) -> bool:
    return bool(d.groups()) and all(map(holds, d.groups()))


def _is_held(d: Divergence, g: GroupDivergence) -> bool:
    return g.awaits_promotion or d.theirs.deployment in ("failed", "paused")


def _ended(g: GroupDivergence) -> Counter[int]:
    return Counter(a["JobVersion"] for a in g.allocations if not is_live(a))


def _old_failures(d: Divergence, g: GroupDivergence) -> int:
    failed = {"DesiredStatus": "run", "ClientStatus": "failed"}
    return g.count(**failed) - g.count(**failed, JobVersion=d.theirs.version)


def _statuses(d: Divergence) -> tuple[str, str]:
    return d.ours.deployment, d.theirs.deployment


def _versions(live: Iterable[Live]) -> set[int]:
    return {allocation.version for allocation in live}


def _by_version(live: Iterable[Live]) -> Counter[int]:
    return Counter(allocation.version for allocation in live)


def _older(d: Divergence, live: Counter[Live]) -> list[Live]:
    return [allocation for allocation in live.elements() if allocation.version != d.ours.version]


def _newest(d: Divergence, live: Counter[Live]) -> int:
    return live.total() - len(_older(d, live))


OF_THE_JOB: dict[str, Callable[[Divergence], bool]] = {
    "A revert to a stopped version": revert_to_a_stopped_version,
    "`auto_revert` after scaling or stopping": untried_version_counts_as_stable,
    "A system job after a failed or cancelled deployment": system_job_gets_no_deployment,
    "A failure on a draining node": failure_on_a_draining_node_loops,
    "A stopped service with failed allocations is started again": restart_waits_for_old_failures,
    "Promotion beside a failed allocation": promotion_stops_a_canary,
    "Scaling down beside failed allocations": scaling_down_keeps_the_failed,
    "`auto_promote` after a pause": resuming_does_not_promote,
    "A canary that is lost or exits": ended_canary_blocks_auto_promotion,
    "Room for either a canary or a replacement": canary_takes_the_last_room,
    "More canaries than `count`": canaries_beyond_the_count_are_missing,
}
OF_A_GROUP: dict[str, Callable[[Divergence, GroupDivergence], bool]] = {
    "A sysbatch job on a lost or drained node": sysbatch_ignores_its_node,
    "A sysbatch job that is started again": sysbatch_is_not_run_again,
    "Batch work that a drain stopped": drained_batch_runs_again,
    "An update with `max_parallel = 0`": update_without_a_limit_stalls,
    "System canaries whose deployment fails": failed_system_canaries_run_on,
    "A system update that is halted or awaits promotion": halted_system_update_goes_on,
    "Which old allocations are replaced first": other_old_allocations_go_first,
    "A canary that is lost or exits": ended_canary_is_not_replaced,
    "A service allocation that ends while its version is held": held_group_is_left_short,
    "Scaling finished batch work to its present count": scaling_runs_batch_work_again,
    "Waiting work as a deployment fails": placement_outruns_the_failure,
    "The number of system canaries": system_canaries_are_too_few,
    "What is lost while its job's newest version is held": replacement_gets_the_held_version,
    "Promotion of a group that is below its count": promotion_keeps_a_doubled_allocation,
    "A failure in a group with `max_parallel = 0`": failure_outside_the_deployment_waits,
}
OF_THE_STATUS: dict[str, Callable[[Divergence], bool]] = {
    "Pausing a system deployment": system_pause_is_undone,
    "A system job that is reverted during its canaries": reverted_canaries_await_promotion,
    "System canaries on every node": system_deployment_skips_promotion,
    "A healthy allocation that ends during its deployment": ended_allocations_count_as_healthy,
    "A group that loses every allocation": lost_group_is_deployed_again,
    "A waiting group with `max_parallel = 0`": group_without_a_limit_holds_the_deployment,
}
