"""Looking in more datacenters, or in another pool."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from schedweb.advice.fixes.candidates import Adjustment, CandidateFix, nearest, rules
from schedweb.advice.fixes.edits import Edit, Place
from schedweb.advice.fixes.generators.spelling import near
from schedweb.advice.fixes.text.hcl_layout import literal
from schedweb.advice.fixes.trials import Trial
from schedweb.domain.job import ALL_POOLS, Job
from schedweb.engine import queries
from schedweb.explain.reading import tally
from schedweb.explain.words import listing

_MOST_SINGLY = 3


def add_datacenters(trial: Trial) -> Iterator[CandidateFix]:
    job, affects, others = trial.asked, rules("datacenter"), _outside(trial, "datacenter")
    unknown = queries.unknown_datacenters(trial.fork.snapshot.nodes, job)
    typos = {meant: pattern for pattern in unknown for meant in near(pattern, others)[:1]}
    for name in sorted(others, key=lambda name: name not in typos)[:_MOST_SINGLY]:
        yield CandidateFix.of([_datacenters(job, [name], typos.get(name))], affects)
    if others[1:]:
        yield CandidateFix(
            [Adjustment(0, len(others), lambda n: _datacenters(job, others[:n]))], affects
        )


def change_pool(trial: Trial) -> Iterator[CandidateFix]:
    others = _outside(trial, "pool")
    needs_several = others and (others[1:] or trial.places or trial.record.gang)
    # A system job is meant for the nodes that suit it, and another pool has none of them.
    would_leave = trial.asked.is_system and any(group.wanted for group in trial.record.groups)
    for name in ([] if would_leave else others[:_MOST_SINGLY]) + (
        [ALL_POOLS] if needs_several else []
    ):
        yield CandidateFix.of([_pool(trial.asked, name)], rules("pool"))


def _outside(trial: Trial, rule: str) -> list[str]:
    """The datacenters or pools that are left out, those with most likely nodes first."""
    names: dict[str, None] = {}
    for _, checks in trial.short():
        for check in checks:
            if check.rule == rule and check.labels is not None:
                likely = nearest(trial, checks, rules(rule), check.failed)
                names |= {name: None for name, _ in tally(check.labels, likely) if name}
    return list(names)


def _datacenters(job: Job, added: Sequence[str], typo: str | None = None) -> Edit:
    old = job.datacenters
    new = tuple(added[0] if name == typo else name for name in old) if typo else (*old, *added)
    adding = f"add datacenter{'s' if added[1:] else ''} {listing(added)}"
    return Edit(
        kind="datacenter",
        words=f"correct datacenter {typo} to {added[0]}" if typo else adding,
        cost=f"No node is in {typo}; check that this is what was meant."
        if typo
        else f"It may then run in {listing(added, limit=3)} too.",
        weight=0.02 if typo else 0.3 * len(added),
        place=Place(),
        line=job.lines.get("datacenters"),
        in_text=lambda text: text.set_list("datacenters", old, new),
        in_job=lambda job: Place().changed(job, lambda j: replace(j, datacenters=new)),
    )


def _pool(job: Job, name: str) -> Edit:
    where = "any pool" if name == ALL_POOLS else f"pool {name}"
    return Edit(
        kind="pool",
        words=f"{'pool' if job.key.is_reservation else 'node_pool'} = {literal(name)}",
        cost=f"It then takes room in {where}, which may be kept for other work.",
        weight=0.65,
        place=Place(),
        line=job.lines.get("node_pool"),
        in_text=lambda text: text.set((), "node_pool", name),
        in_job=lambda job: Place().changed(job, lambda j: replace(j, pool=name)),
    )
