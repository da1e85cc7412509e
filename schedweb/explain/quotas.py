"""Quotas and fair share in words."""

import numpy as np

from schedweb.domain.job import JobKey
from schedweb.domain.namespace import RESOURCE_WORDS, resource_amount
from schedweb.domain.queue import QUOTA
from schedweb.domain.units import Units
from schedweb.engine import shares
from schedweb.engine.record.entries import GroupRecord, HeldRollout, OverQuota, Record
from schedweb.explain.reading import first_failures, judged_nodes
from schedweb.explain.words import count, duration, listing, reservation_name, sentence, sentences

NAMED_HOLDERS = 3


def quota_cause(record: Record, group: GroupRecord, units: Units = Units.JOB_FILE) -> str:
    """A clause, which may run on into sentences, if the quota turned down nodes that suit it."""
    if not group.over_quota or group.failure is None:
        return ""
    dropped = zip(
        group.failure, first_failures(group.failure, judged_nodes(record, group)), strict=True
    )
    if not any(check.rule == QUOTA and nodes.any() for check, nodes in dropped):
        return ""
    held = group.held_rollout
    is_tentative = bool(record.gang and record.gang.fit)  # it counts what fit, though none starts
    others = [check.failed for check in group.failure if check.rule != QUOTA]
    first, *rest = filter(
        None,
        (
            _canaries_need(held, units) if held else "",
            _beside_canaries(group.over_quota[0].canaries),
            "; and ".join(_over(each, units, is_tentative) for each in group.over_quota),
            "quota aside, no node is free for it either" if np.any(others, axis=0).all() else "",
            _until(held) if held else "",
        ),
    )
    return f"{first}. {sentences(*map(sentence, rest))}".rstrip(". ")


def _canaries_need(held: HeldRollout, units: Units) -> str:
    more = [
        f"the {RESOURCE_WORDS[name]} quota raised by {resource_amount(name, number, units)}"
        for name, number in held.more.items()
    ]
    need = "canary needs" if held.canaries == 1 else f"{held.canaries:,} canaries need"
    return f"to start beside the older version, its {need} {listing(more)}" if more else ""


def _beside_canaries(number: int) -> str:
    which = "the canary that awaits" if number == 1 else f"the {number:,} canaries that await"
    return f"the quota has no room beside {which} promotion" if number else ""


def _until(held: HeldRollout) -> str:
    if held.progress_deadline:
        return f"the deployment fails after {duration(held.progress_deadline)} without progress"
    return "its progress_deadline is 0, so the deployment waits until it has quota or is failed"


def displacement(group: GroupRecord) -> str:
    if not group.displaced:
        return ""
    stop = f"{count(group.displaced, 'older allocation')} stop{'s' * (group.displaced == 1)}"
    return f"To keep within the quota, {stop} while the new version is on trial."


def _over(over: OverQuota, units: Units, is_tentative: bool) -> str:
    def amount(number: int) -> str:
        return resource_amount(over.resource, number, units)

    holders, holds = over.holders[:NAMED_HOLDERS], "would hold" if is_tentative else "holds"
    holding = [f"{_holder(each.job)} {holds} {amount(each.amount)}" for each in holders]
    if holding and (rest := over.used - sum(each.amount for each in holders)) > 0:
        holding.append(f"the rest of its work {amount(rest)}")
    if 0 < over.freed < over.needed:
        needs = f"a replacement needs {amount(over.needed - over.freed)} more than it frees"
    elif 0 < over.reserved < over.needed:
        needs = f"one more needs {amount(over.needed - over.reserved)} beyond its reservation"
    else:
        needs = f"one more needs {amount(over.needed)}"
    uses = f"namespace {over.namespace} uses"
    if is_tentative:
        uses = f"with part of the gang, namespace {over.namespace} would use"
    return (
        f"{uses} {amount(over.used)} of its {RESOURCE_WORDS[over.resource]} quota of"
        f" {amount(over.limit)}, and {needs}{'; ' if holding else ''}{listing(holding)}"
    )


def _holder(key: JobKey) -> str:
    return reservation_name(key.id) if key.is_reservation else key.id


def standing_text(namespace: str, standing: shares.Standing) -> str:
    """`ml uses 61% of the GPUs, and is due 25%`."""
    resource = "GPUs" if standing.resource == "gpus" else standing.resource
    uses = f"{percentage(standing.share)} of the {resource}" if standing.share else "nothing"
    return f"{namespace} uses {uses}, and is due {percentage(standing.due)}"


def place_text(
    namespace: str, standing: shares.Standing, *, namespaces: int, jobs: int, tied: int
) -> str:
    """For a job with so many other namespaces and jobs of its own ahead, and namespaces level."""
    ahead = [count(namespaces, "other namespace")] if namespaces else []
    ahead += [f"{count(jobs, 'job')} of {namespace}"] if jobs else []
    place = [f"comes after {listing(ahead)}"] if ahead else []
    place += [f"takes turns with {count(tied, 'namespace')} of equal standing"] if tied else []
    said = ", and ".join(place) or "comes first"
    return f"{standing_text(namespace, standing)}. For freed room, it {said}."


def percentage(part: float) -> str:
    return "under 1%" if 0 < part < 0.01 else f"{part:.0%}"
