"""Fewer canaries or none, for a rollout whose canaries the quota refuses."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from schedweb.advice.fixes.candidates import Adjustment, CandidateFix, rules
from schedweb.advice.fixes.edits import Edit, Place
from schedweb.advice.fixes.trials import Trial
from schedweb.domain.job import Group, Job, UpdatePolicy
from schedweb.domain.queue import QUOTA


def _lowered(least: int, trial: Trial) -> Iterator[CandidateFix]:
    """The number may be written for the job or for each group, so both are tried."""
    job = trial.asked
    held = {g.name for g in trial.record.groups if g.held_rollout and g.held_rollout.canaries}
    canaried = [group for group in job.groups if _policy(group).canary]
    stuck = [group for group in canaried if group.name in held]
    if stuck and stuck == canaried:
        yield CandidateFix(_adjustments(job, Place(), stuck, least), rules(QUOTA))
    each = (_adjustments(job, Place(group.name), [group], least) for group in stuck)
    yield CandidateFix([adjustment for some in each for adjustment in some], rules(QUOTA))


fewer = partial(_lowered, 1)
none = partial(_lowered, 0)


def _policy(group: Group) -> UpdatePolicy:
    return group.update or UpdatePolicy()


def _adjustments(job: Job, place: Place, groups: list[Group], least: int) -> list[Adjustment]:
    asked = max(_policy(group).canary for group in groups)
    whose = f" for {place.group}" if place.group and job.groups[1:] else ""

    def edit(name: str, value: int, cost: str, weight: float) -> Edit:
        def changed(group: Group) -> Group:
            is_meant = any(group.name == each.name for each in groups)
            update = replace(_policy(group), **{name: value}) if is_meant else group.update
            return replace(group, update=update)

        return Edit(
            kind="canary",
            words=f"{name} = {str(value).lower()}{whose}",
            cost=cost,
            weight=weight,
            place=place,
            line=None,
            in_text=lambda text: text.set((*place.path, ("update", 0)), name, value),
            in_job=lambda job: replace(job, groups=tuple(map(changed, job.groups)), fingerprint=""),
        )

    def to(number: int) -> Edit:
        cost = (
            f"The new version is tried on {asked - number:,} fewer than the {asked:,} asked for,"
            " and older allocations may stop to give those their quota."
        )
        return edit("canary", number, cost, 0.5 * (asked - number) / asked)

    if least:
        return [Adjustment(asked, least, to)] if asked > least else []
    untried = "The new version replaces the old without a trial."
    if any(group.count <= _policy(group).max_parallel for group in groups):
        untried += " All of the old stops before it is healthy."
    edits = [edit("canary", 0, untried, 0.6)]
    if any(_policy(group).auto_promote for group in groups):  # which is refused without canaries
        edits.append(edit("auto_promote", False, untried, 0))
    return list(map(Adjustment.switch, edits))
