"""What was done to jobs between two readings, from the versions and evaluations that Nomad kept."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import quote

import msgspec

from schedweb.domain.job import Job, JobKey
from schedweb.engine import Snapshot
from schedweb.explain.events.mirrored import JobHistory
from schedweb.formats.nomad.client import Forbidden, Missing, NomadClient, ServerError
from schedweb.formats.nomad.jobs import read_versions
from schedweb.formats.nomad.live import Cursor, Reading
from schedweb.formats.nomad.live.reader import CONNECTIONS, Entry, check_names
from schedweb.formats.problems import Unreadable

# The present state is worth storing even if its history cannot be read.
_UNAVAILABLE = (Forbidden, Missing, ServerError, Unreadable, msgspec.DecodeError)


class _Evaluation(Entry):
    JobID: str = ""
    TriggeredBy: str = ""
    CreateIndex: int = 0
    CreateTime: int = 0


def read_history(
    client: NomadClient, known: Snapshot, cursor: Cursor, reading: Reading
) -> list[JobHistory]:
    """The history of each job that changed between `cursor`, when it was `known`, and `reading`."""
    change, query = reading.change, {"stale": "true"} if reading.is_stale else {}
    since, until = cursor.highest.get("jobs"), reading.cursor.highest.get("jobs", 0)
    newest = {
        job.key: job
        for job in sorted(change.jobs.values(), key=lambda job: job.version)
        if job.key in change.purged_jobs or job.version > _version(known.jobs.get(job.key))
    }

    def evaluations(route: str, trigger: str, namespace: str) -> list[_Evaluation]:
        with suppress(*_UNAVAILABLE):
            only = f'TriggeredBy == "{trigger}"'
            body = client.get(route, namespace=namespace, filter=only, **query).body
            listed = msgspec.json.decode(body, type=list[_Evaluation] | None) or []
            return [one for one in listed if one.TriggeredBy == trigger]
        return []

    # A stop and a purge each leave such an evaluation, which outlasts the job.
    ends: dict[JobKey, list[float]] = defaultdict(list)
    if since is not None and until > since:
        for one in evaluations("evaluations", "job-deregister", "*"):
            key = JobKey(one.Namespace, one.JobID)
            created, _ = reading.cursor.jobs.get("/".join(key), (None, None))
            is_gone = (
                key not in reading.incomplete if created is None else one.CreateIndex < created
            )
            is_new = since < one.CreateIndex <= until
            with suppress(Unreadable):
                check_names(*key)
                if is_gone and (is_new or key in change.purged_jobs):
                    ends[key].append(one.CreateTime / 1e9)

    def history(key: JobKey) -> JobHistory:
        before, job = known.jobs.get(key), newest.get(key)
        route, is_purged = f"job/{quote(key.id, safe='')}", key in change.purged_jobs
        versions, seen = [job] if job else [], -1 if is_purged else _version(before)
        if job and job.version > seen + 1:
            with suppress(*_UNAVAILABLE):
                body = client.get(f"{route}/versions", namespace=key.namespace, **query).body
                versions += [one for one in read_versions(body) if seen < one.version < job.version]
        submissions = []
        if key in ends and before is None:
            submissions = [
                one.CreateTime / 1e9
                for one in evaluations(f"{route}/evaluations", "job-register", key.namespace)
                if one.CreateIndex > (since or 0) and one.CreateTime / 1e9 < max(ends[key])
            ]
        versions.sort(key=lambda version: version.version)
        return JobHistory(key, before, is_purged, submissions, sorted(ends.get(key, ())), versions)

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return list(pool.map(history, sorted({*newest, *ends, *change.purged_jobs})))


def _version(job: Job | None) -> int:
    return job.version if job else -1
