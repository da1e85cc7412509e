"""Differences in one group's live allocations."""

from collections.abc import Callable

from conformance.lockstep.divergence import Divergence, GroupDivergence
from conformance.lockstep.known_differences.evidence import (
    by_version,
    ended_by_version,
    ended_canaries,
    is_held,
    newest_count,
    older_than_newest,
    statuses_of,
    versions_of,
)
from conformance.replay.state import is_live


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
        and versions_of(g.ours) == {d.ours.version}
        and newest_count(d, g.theirs) < g.theirs.total()
    )


def halted_system_update_goes_on(d: Divergence, g: GroupDivergence) -> bool:
    is_halted = d.ours.deployment in ("failed", "paused")
    return (
        d.type == "system"
        and (is_halted or g.awaits_promotion)
        and g.ours.total() == g.theirs.total()
        and newest_count(d, g.theirs) > newest_count(d, g.ours)
        and (is_halted or newest_count(d, g.theirs) > g.progress["DesiredCanaries"])
    )


def system_canaries_are_too_few(d: Divergence, g: GroupDivergence) -> bool:
    if d.type != "system" or not g.awaits_promotion or g.ours.total() != g.theirs.total():
        return False
    most = max(g.progress["DesiredCanaries"], newest_count(d, g.before))
    return newest_count(d, g.theirs) < newest_count(d, g.ours) <= most


def replacement_gets_the_held_version(d: Divergence, g: GroupDivergence) -> bool:
    return (
        d.type == "service"
        and is_held(d, g)
        and g.ours.total() == g.theirs.total()
        and versions_of(g.only_theirs) == {d.theirs.version}
        and d.ours.version not in versions_of(g.only_ours)
        and by_version(g.only_ours) <= ended_by_version(g)
    )


def promotion_keeps_a_doubled_allocation(d: Divergence, g: GroupDivergence) -> bool:
    """While the group is below its count, Nomad leaves to the rollout what a canary doubles."""
    kept = len(older_than_newest(d, g.theirs)) - len(older_than_newest(d, g.ours))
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
    remained = by_version(older_than_newest(d, g.before))
    return (
        g.ours.total() == g.theirs.total()
        and d.ours.version not in versions_of(differing)
        and all(by_version(older_than_newest(d, side)) <= remained for side in (g.ours, g.theirs))
        and len(older_than_newest(d, g.ours)) < len(older_than_newest(d, g.before))
    )


def ended_canary_is_not_replaced(d: Divergence, g: GroupDivergence) -> bool:
    return (
        g.awaits_promotion
        and not g.only_theirs
        and versions_of(g.only_ours) == {d.ours.version}
        and len(g.only_ours) <= ended_canaries(d, g)
        and newest_count(d, g.ours) <= g.progress["DesiredCanaries"]
    )


def held_group_is_left_short(d: Divergence, g: GroupDivergence) -> bool:
    """Each that only schedweb has stands for one of the same version that has ended."""
    canaries = g.progress["DesiredCanaries"] if g.awaits_promotion else 0
    return (
        d.type == "service"
        and is_held(d, g)
        and not g.only_theirs
        and by_version(g.only_ours) <= ended_by_version(g)
        and g.ours.total() <= g.spec["Count"] + canaries
        and (not canaries or newest_count(d, g.ours) <= canaries)
    )


def failed_system_canaries_run_on(d: Divergence, g: GroupDivergence) -> bool:
    return (
        d.type == "system"
        and g.awaits_promotion
        and statuses_of(d) == ("failed", "failed")
        and g.ours.total() == g.theirs.total()
        and not newest_count(d, g.ours)
        and newest_count(d, g.theirs) > 0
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
