"""A whole decision's explanation, as values that pages, the API and the terminal present."""

from msgspec.structs import asdict

from schedweb.domain.errors import NotFound
from schedweb.domain.units import Units
from schedweb.engine.record.entries import GangRecord, GroupRecord, Record
from schedweb.explain import ranking
from schedweb.explain.caveats import caveats_text, clauses
from schedweb.explain.fates import Fates
from schedweb.explain.funnel import Coverage, Reason, Step, coverage, funnel, reasons
from schedweb.explain.headline import Impact, group_headline, impact
from schedweb.explain.misses import KeptOutBy, Miss, kept_out, misses
from schedweb.explain.preemption import Preemption, explain_eviction, no_eviction
from schedweb.explain.ranking import Candidate, Placement, why_here
from schedweb.explain.reading import failure_subject
from schedweb.explain.shortfall import NomadReport, nomad_report
from schedweb.explain.summary import gang_summary, group_summary, has_coverage, summary
from schedweb.explain.words import OutputValue, job_name, listing


class GroupReport(OutputValue, frozen=True):
    name: str
    wanted: int
    placed: int
    unplaced: int
    fits: bool
    line: int | None
    headline: str  # the cause, if it fell short
    summary: str
    demand: dict[str, int]
    updates: dict[str, int]
    funnel: list[Step]
    reasons: list[Reason]
    misses: list[Miss]
    kept_out: list[KeptOutBy]
    candidates: list[Candidate]
    fitting: int  # how many nodes were ranked
    placements: list[Placement]
    placed_now: int  # how many this decision placed
    preemptions: list[Preemption]
    no_eviction: str
    coverage: Coverage | None
    failure_of: str = ""  # the index or version that the funnel is about, if not the whole group
    caveats: str = ""  # what is not known or was not checked, and any warning
    not_known: bool = False  # it found room, but that rests on something unchecked
    nomad: NomadReport | None = None  # on a mirror, if it is short

    @property
    def deferred(self) -> int:
        """Those wanted for which no node was sought, as before a canary's promotion."""
        return max(self.wanted - self.placed - self.unplaced, 0)

    @property
    def disrupts(self) -> bool:
        """Whether it stops or evicts running work."""
        return bool(self.updates["stop"] or self.preemptions)


class GangReport(OutputValue, frozen=True):
    fit: int
    total: int
    placeholders: int
    could_ever_fit: bool
    deadline: float
    behind: str
    text: str


class Explanation(OutputValue, frozen=True):
    job: str
    namespace: str
    type: str
    version: int
    priority: int
    strategy: str
    decided_at: float
    fits: bool
    summary: str
    nodes: int
    gang: GangReport | None
    groups: list[GroupReport]
    impact: Impact = Impact()
    not_known: list[str] = []  # why `fits` is false though there is room
    not_checked: list[str] = []
    disagrees: bool = False  # on a mirror: we find room, and Nomad does not


def explain(
    record: Record,
    *,
    fates: Fates | None = None,
    candidates: int = 10,
    placements: int | None = None,
    units: Units = Units.JOB_FILE,
) -> Explanation:
    """`candidates` limits each group's ranking; `placements` its placements and its preemptions."""
    return Explanation(
        job=record.job.id,
        namespace="" if record.job.is_reservation else record.job.namespace,
        type=record.job_type,
        version=record.version,
        priority=record.priority,
        strategy=record.strategy,
        decided_at=record.decided_at,
        fits=record.fits and not record.not_known,
        summary=summary(record),
        nodes=len(record.node_names),
        gang=_gang(record, record.gang) if record.gang else None,
        groups=[
            _group(record, group, fates, candidates, placements, units) for group in record.groups
        ],
        impact=impact(record),
        disagrees=any(g.shortfall and g.shortfall.cause == "disagreement" for g in record.groups),
        not_known=record.not_known,
        not_checked=[
            text
            for text in clauses(record.caveats, "not-known", "not-checked")
            if text not in record.not_known
        ],
    )


def find_group(record: Record, name: str | None = None) -> GroupRecord:
    """The named group; without a name, the first that fell short, or else the first."""
    if not record.groups:
        raise NotFound(f"This evaluation of {job_name(record.job)} has no groups.")
    if not name:
        return min(record.groups, key=lambda group: group.fits)
    for group in record.groups:
        if group.name == name:
            return group
    known = listing([group.name for group in record.groups], limit=10)
    raise NotFound(f"{job_name(record.job)} has no group {name!r}, only {known}.")


def _group(
    record: Record,
    group: GroupRecord,
    fates: Fates | None,
    candidates: int,
    limit: int | None,
    units: Units,
) -> GroupReport:
    own = (caveat for caveat in record.caveats if caveat.group in ("", group.name))
    is_in_doubt = record.is_dry_run and group.failure is None and bool(clauses(own, "not-known"))
    return GroupReport(
        name=group.name,
        wanted=group.wanted,
        placed=group.placed,
        unplaced=group.unplaced,
        fits=group.fits and not is_in_doubt,
        line=group.line,
        headline=group_headline(record, group, units),
        # The decision's impact already counts a lone group's evictions.
        summary=group_summary(record, group, with_evictions=len(record.groups) > 1),
        demand=group.demand,
        updates=asdict(group.updates),
        funnel=funnel(record, group, units=units),
        reasons=reasons(record, group),
        misses=misses(record, group, units),
        kept_out=kept_out(record, group),
        candidates=ranking.candidates(record, group, candidates),
        fitting=0 if group.ranking is None else len(group.ranking.rows),
        placements=[why_here(record, group, at) for at in range(len(group.choices))[:limit]],
        placed_now=len(group.choices),
        preemptions=[
            explain_eviction(record, group, each, fates, units) for each in group.evictions[:limit]
        ],
        no_eviction=no_eviction(record, group),
        coverage=coverage(record, group) if has_coverage(group) else None,
        failure_of=failure_subject(group),
        caveats=caveats_text(record, group.name),
        not_known=is_in_doubt,
        nomad=nomad_report(group),
    )


def _gang(record: Record, gang: GangRecord) -> GangReport:
    return GangReport(
        fit=gang.fit,
        total=gang.total,
        placeholders=gang.placeholders,
        could_ever_fit=gang.could_ever_fit,
        deadline=gang.deadline,
        behind=job_name(gang.behind) if gang.behind else "",
        text=gang_summary(record, gang),
    )
