"""The differences that docs/scheduling.md lists, and how each is recognised.

Each condition asks for evidence of its cause in Nomad's own state, and for the exact way in which
the two then differ, so that it does not also excuse a fault of schedweb's.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from conformance.lockstep.divergence import Divergence, GroupDivergence
from conformance.lockstep.outcome import Live
from conformance.replay.state import is_live


def explanation(d: Divergence) -> str | None:
    """Name a listed difference, provided that every part of the divergence is due to one."""
    if whole := next((name for name, holds in OF_THE_JOB.items() if holds(d)), None):
        return whole
    if (d.ours.version, d.ours.refused) != (d.theirs.version, d.theirs.refused):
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


def system_job_gets_no_deployment(d: Divergence) -> bool:
    is_stale = d.deployment.get("JobVersion", d.theirs.version) < d.theirs.version
    return (
        d.type == "system"
        and is_stale
        and d.theirs.deployment in ("failed", "cancelled")
        and d.ours.deployment in ("running", "successful")
        and d.ours.version == d.theirs.version
    )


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


def scaling_down_keeps_the_failed(d: Divergence, g: GroupDivergence) -> bool:
    failed = g.count(DesiredStatus="run", ClientStatus="failed")
    return (
        d.ours.version > d.before.version
        and g.theirs.total() < g.ours.total() <= min(g.before.total(), g.spec["Count"])
        and not g.only_theirs
        and len(g.only_ours) <= failed
    )


def system_update_without_a_limit_stalls(d: Divergence, g: GroupDivergence) -> bool:
    return (
        d.type == "system"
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
        and _newest(d, g.theirs) > max(_newest(d, g.ours), g.progress.get("DesiredCanaries", 0))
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
    ended = sum(
        a["JobVersion"] == d.theirs.version and not is_live(a) and a["ClientStatus"] != "failed"
        for a in g.allocations
    )
    return (
        g.awaits_promotion
        and not g.only_theirs
        and _versions(g.only_ours) == {d.ours.version}
        and len(g.only_ours) <= ended
        and _newest(d, g.ours) <= g.progress["DesiredCanaries"]
    )


def held_group_is_left_short(d: Divergence, g: GroupDivergence) -> bool:
    """Ours fills the count, but with no more of the held version than its canaries, or than ran."""
    is_held = g.awaits_promotion or d.theirs.deployment in ("failed", "paused")
    canaries = g.progress["DesiredCanaries"] if g.awaits_promotion else 0
    allowed = canaries or g.count(JobVersion=d.theirs.version)
    return (
        d.type == "service"
        and is_held
        and not g.only_theirs
        and g.ours.total() <= g.spec["Count"] + canaries
        and _newest(d, g.ours) <= allowed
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
    "A system job after a failed or cancelled deployment": system_job_gets_no_deployment,
}
OF_A_GROUP: dict[str, Callable[[Divergence, GroupDivergence], bool]] = {
    "A sysbatch job on a lost or drained node": sysbatch_ignores_its_node,
    "A sysbatch job that is started again": sysbatch_is_not_run_again,
    "Batch work that a drain stopped": drained_batch_runs_again,
    "Scaling down beside failed allocations": scaling_down_keeps_the_failed,
    "A system update with `max_parallel = 0`": system_update_without_a_limit_stalls,
    "A system update that is halted or awaits promotion": halted_system_update_goes_on,
    "Which old allocations are replaced first": other_old_allocations_go_first,
    "A canary that is lost or exits": ended_canary_is_not_replaced,
    "A service that is short while its update is held": held_group_is_left_short,
    "Waiting work as a deployment fails": placement_outruns_the_failure,
}
OF_THE_STATUS: dict[str, Callable[[Divergence], bool]] = {
    "Pausing a system deployment": system_pause_is_undone,
    "A healthy allocation that ends during its deployment": ended_allocations_count_as_healthy,
    "A group that loses every allocation": lost_group_is_deployed_again,
    "A waiting group with `max_parallel = 0`": group_without_a_limit_holds_the_deployment,
}
