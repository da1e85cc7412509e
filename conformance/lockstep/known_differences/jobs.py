"""Differences that change what every group does."""

from collections.abc import Callable

from conformance.lockstep.divergence import LOOP, Divergence, GroupDivergence, rejected_plans
from conformance.lockstep.known_differences.evidence import (
    all_differing,
    by_version,
    ended_by_version,
    ended_canaries,
    failed_allocations,
    is_same_job,
    newest_count,
    old_failures,
    promotes_itself,
)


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
        and is_same_job(d)
        and (d.ours.deployment == d.theirs.deployment or is_undeployed)
        and all_differing(d, is_short)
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
        and all_differing(
            d,
            lambda g: old_failures(d, g) and g.theirs.total() < g.ours.total() <= g.spec["Count"],
        )
    )


def promotion_stops_a_canary(d: Divergence) -> bool:
    def has_lost_a_canary(g: GroupDivergence) -> bool:
        return (
            g.progress.get("Promoted", False)
            and any(a["JobVersion"] < d.theirs.version for a in failed_allocations(g))
            and g.count(JobVersion=d.theirs.version, DesiredStatus="stop") > 0
            and g.theirs.total() <= g.ours.total() <= g.spec["Count"]
        )

    return "promote" in d.step and is_same_job(d) and all_differing(d, has_lost_a_canary)


def resuming_does_not_promote(d: Divergence) -> bool:
    def is_ready(g: GroupDivergence) -> bool:
        return promotes_itself(g) and g.progress["HealthyAllocs"] >= g.progress["DesiredCanaries"]

    return "resume" in d.step and is_same_job(d) and all_differing(d, is_ready)


def ended_canary_blocks_auto_promotion(d: Divergence) -> bool:
    def is_blocked(g: GroupDivergence) -> bool:
        lacking = g.progress.get("DesiredCanaries", 0) - newest_count(d, g.theirs)
        return promotes_itself(g) and 0 < lacking <= ended_canaries(d, g)

    return d.type == "service" and is_same_job(d) and all_differing(d, is_blocked)


def canaries_beyond_the_count_are_missing(d: Divergence) -> bool:
    def lacks_canaries(g: GroupDivergence) -> bool:
        return (
            g.awaits_promotion
            and newest_count(d, g.theirs) == g.spec["Count"] < g.progress["DesiredCanaries"]
            and newest_count(d, g.ours) <= g.progress["DesiredCanaries"]
        )

    return d.type == "service" and is_same_job(d) and all_differing(d, lacks_canaries)


def canary_takes_the_last_room(d: Divergence) -> bool:
    """A canary that was waiting for room got what an old allocation left. It may be promoted."""

    def went_first(g: GroupDivergence) -> bool:
        return (
            newest_count(d, g.before) < g.progress.get("DesiredCanaries", 0)
            and newest_count(d, g.ours) == newest_count(d, g.before) < newest_count(d, g.theirs)
            and g.ours.total() == g.theirs.total()
            and g.ours.total() > g.before.total()
            and by_version((g.ours - g.before).elements()) <= ended_by_version(g)
        )

    is_same_version = d.before.version == d.ours.version
    return is_same_version and is_same_job(d) and all_differing(d, went_first)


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
