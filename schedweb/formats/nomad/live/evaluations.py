"""The step that reads what Nomad's scheduler says of the jobs that its summaries show short.

It comes before the allocations, so that those include whatever an evaluation saw or placed.
"""

from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import takewhile
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from schedweb.domain.job import Job
from schedweb.domain.verdict import Verdict
from schedweb.explain.words import count, listing
from schedweb.formats.nomad.client import Forbidden, Missing, ServerError
from schedweb.formats.nomad.live.reader import GroupSummary, JobEntry, Reader
from schedweb.formats.nomad.wire import Wire, read_each, split

_MOST_REASONS = 5
_MEANINGS = {"computed class ineligible": " (it does not say which requirement)"}


class _Broker(Wire):
    PauseEvalBroker: bool | None = None


class _Settings(Wire):
    SchedulerConfig: _Broker


class _Metrics(Wire):
    NodesEvaluated: int | None = None
    ConstraintFiltered: dict[str, int] | None = None
    DimensionExhausted: dict[str, int] | None = None
    QuotaExhausted: list[str] | None = None


class _Evaluation(Wire):
    ID: str
    Status: str = ""
    CreateIndex: int = 0
    ModifyIndex: int = 0
    CreateTime: int = 0  # in nanoseconds
    WaitUntil: str | None = None
    FailedTGAllocs: dict[str, _Metrics] | None = None

    @property
    def is_due(self) -> bool:
        is_delayed = self.WaitUntil and not self.WaitUntil.startswith("0001-")
        return self.Status == "pending" and not is_delayed


def read(reader: Reader) -> None:
    cursor, jobs = reader.cursor, reader.snapshot.jobs
    short = [e for e in reader.listed_jobs if e.key in jobs and _is_short(e, jobs[e.key])]
    verdicts = {e.name: cursor.verdicts[e.name] for e in short if e.name in cursor.verdicts}
    outdated = _outdated(reader, short) if short else []
    fetched = reader.fetch_each("evaluations", outdated, partial(_fetch, reader), lambda e: e.name)
    cursor.verdicts = verdicts | {entry.name: verdict for entry, verdict in fetched}
    if "evaluations" in reader.unreadable:
        cursor.evaluations = 0
    # Without a leader, or with its broker paused, Nomad does not retry what is blocked.
    is_idle = any(v.stands for v in cursor.verdicts.values()) and _is_paused(reader)
    for entry in short:
        if verdict := cursor.verdicts.get(entry.name):
            reader.verdicts[entry.key] = replace(verdict, is_pending=True) if is_idle else verdict


def _is_paused(reader: Reader) -> bool:
    with suppress(Forbidden, Missing, ServerError, ValueError):  # the settings step reports these
        body = reader.get("operator/scheduler/configuration").body
        if msgspec.json.decode(body, type=_Settings).SchedulerConfig.PauseEvalBroker:
            return True
    return reader.is_stale


def _is_short(entry: JobEntry, job: Job) -> bool:
    if job.stopped or job.is_template or job.finished:
        return False
    for group in job.groups:
        counts = entry.groups.get(group.name, GroupSummary())
        present = counts.Running + counts.Starting + counts.Complete * job.is_batch
        if counts.Queued or present < group.count:
            return True
    return False


def _outdated(reader: Reader, short: list[JobEntry]) -> list[JobEntry]:
    """Those whose evaluations may have changed. Events do not tell, so full reads look at all."""
    cursor = reader.cursor
    if reader.changed_jobs is None:
        try:
            index = reader.get("evaluations", namespace="*", per_page=1).index
        except (Forbidden, Missing):
            index = 0
        cursor.evaluations, before = index, cursor.evaluations
        if not index or index != before:
            return short
    return [
        entry
        for entry in short
        if (known := cursor.verdicts.get(entry.name)) is None
        or known.is_pending
        or known.queued != _queued(entry)
        or entry.ID in (reader.changed_jobs or ())
    ]


def _queued(entry: JobEntry) -> dict[str, int]:
    return {name: counts.Queued for name, counts in entry.groups.items() if counts.Queued}


def _fetch(reader: Reader, entry: JobEntry) -> Verdict:
    try:
        answer = reader.get(
            f"job/{quote(entry.ID, safe='')}/evaluations", namespace=entry.Namespace
        )
    except (Forbidden, Missing):  # the access step reports the one, and the other has just gone
        return Verdict(queued=_queued(entry))
    listed = read_each(split(answer.body), "evaluation", _Evaluation, lambda read: read)
    own = [each for each in listed if each.CreateIndex >= entry.JobModifyIndex]
    attempts = [  # of every version, since a job stays short through a resubmission
        each
        for each in sorted(listed, key=lambda each: each.ModifyIndex)
        if each.CreateIndex >= entry.CreateIndex
        if each.Status in ("complete", "failed", "blocked")
    ]
    tried = [each for each in attempts if each.CreateIndex >= entry.JobModifyIndex]
    is_pending = any(each.is_due for each in own)
    failed = next((each for each in reversed(tried) if each.FailedTGAllocs), None)
    if failed is None:
        return Verdict(queued=_queued(entry), is_pending=is_pending or not own)
    until_then = reversed(attempts[: attempts.index(failed) + 1])
    failures = takewhile(lambda each: each.FailedTGAllocs, until_then)
    return Verdict(
        reasons={name: _reason(each) for name, each in (failed.FailedTGAllocs or {}).items()},
        evaluation_id=failed.ID,
        queued=_queued(entry),
        since=min(each.CreateTime for each in failures) / 1e9 or None,
        stands=failed is tried[-1] or any(each.Status == "blocked" for each in own),
        is_pending=is_pending,
    )


def _reason(metrics: _Metrics) -> str:
    """Nomad counts the nodes by their first failure, and does not name them."""
    filtered = Counter(metrics.ConstraintFiltered or {}).most_common()
    exhausted = Counter(metrics.DimensionExhausted or {}).most_common()
    parts = [f"its quota is used up ({limit})" for limit in metrics.QuotaExhausted or ()]
    parts += [f'"{what}" exhausted on {count(nodes, "node")}' for what, nodes in exhausted]
    parts += [
        f'"{what}"{_MEANINGS.get(what, "")} filtered {count(nodes, "node")}'
        for what, nodes in filtered
    ]
    if not parts and not metrics.NodesEvaluated:
        return "no node in its datacenters and pool is ready"
    return listing(parts, limit=_MOST_REASONS) or "it gave none"
