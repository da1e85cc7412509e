"""Differences in the deployment's status."""

from collections.abc import Callable

from conformance.lockstep.divergence import Divergence
from conformance.lockstep.known_differences.evidence import newest_count, statuses_of


def system_pause_is_undone(d: Divergence) -> bool:
    return d.type == "system" and statuses_of(d) == ("paused", "running")


def ended_allocations_count_as_healthy(d: Divergence) -> bool:
    groups = map(d.group, d.deployment.get("TaskGroups") or {})
    return (
        d.ours.deployment in ("running", "paused")
        and d.theirs.deployment == "successful"
        and any(newest_count(d, g.theirs) < g.progress["DesiredTotal"] for g in groups)
    )


def lost_group_is_deployed_again(d: Divergence) -> bool:
    same_version = [each for each in d.state.deployments if each["JobVersion"] == d.theirs.version]
    return statuses_of(d) == ("successful", "running") and len(same_version) > 1


def group_without_a_limit_holds_the_deployment(d: Divergence) -> bool:
    outside = [d.group(spec["Name"]) for spec in d.job["TaskGroups"]]
    return statuses_of(d) == ("successful", "running") and any(
        not g.progress and newest_count(d, g.theirs) < g.spec["Count"] for g in outside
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
        and statuses_of(d) == ("successful", "running")
        and bool(waiting)
        and all((g.spec["Name"], g.spec["Tasks"]) in proven for g in waiting)
    )


OF_THE_STATUS: dict[str, Callable[[Divergence], bool]] = {
    "Pausing a system deployment": system_pause_is_undone,
    "A system job that is reverted during its canaries": reverted_canaries_await_promotion,
    "System canaries on every node": system_deployment_skips_promotion,
    "A healthy allocation that ends during its deployment": ended_allocations_count_as_healthy,
    "A group that loses every allocation": lost_group_is_deployed_again,
    "A waiting group with `max_parallel = 0`": group_without_a_limit_holds_the_deployment,
}
