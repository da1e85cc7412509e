"""Job files planned together, as for a pull request. Asking stores nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.advice.budget import check_time
from schedweb.advice.gate.redaction import safe_error
from schedweb.advice.gate.report import FileReport, GateOptions, GateReport, JobFile
from schedweb.advice.gate.run import gate
from schedweb.control import access, clock, questions
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster, Mirror
from schedweb.control.selectors.forks import resting_fork
from schedweb.domain.errors import Conflict
from schedweb.domain.job import Source
from schedweb.explain.words import duration
from schedweb.jobspec import Document, JobRefused, read_document, read_job

OLDEST_MIRROR = 600.0  # seconds past its interval


class SentFile(NamedTuple):
    name: str
    content: Source | Document  # a document has no lines for explanations to point at
    overrides: bool = False


@questions.question(questions.ADVICE)
def gate_ask(
    *, cluster: Cluster, user: Actor, files: Sequence[SentFile], options: GateOptions
) -> GateReport:
    """Of the cluster's own jobs it shows what a viewer may read, unless `with_secrets`."""
    if options.with_secrets and user:
        access.require_somewhere(user, Ability.READ_SOURCES, cluster)
    notes = _mirror_notes(cluster)
    read = [_read(file, cluster.policy.priority_limit) for file in files]
    for namespace in sorted({file.job.namespace for file in read if isinstance(file, JobFile)}):
        access.require_namespace(cluster, namespace)
        if options.with_secrets:
            access.require(user, Ability.READ_SOURCES, cluster, namespace)
    return replace(gate(resting_fork(cluster), read, options), notes=notes)


def _read(file: SentFile, max_priority: int) -> JobFile | FileReport:
    check_time(questions.deadline())
    source = file.content if isinstance(file.content, Source) else None
    try:
        if isinstance(file.content, Source):
            job, _ = read_job(file.content, max_priority=max_priority)
        else:
            job, _ = read_document(file.content, max_priority=max_priority)
    except JobRefused as refusal:
        return FileReport.refused(file.name, [safe_error(each, source) for each in refusal.errors])
    return JobFile(file.name, job, overrides=file.overrides)


def _mirror_notes(cluster: Cluster) -> list[str]:
    """Nobody watches a gate, so it refuses a mirror that has fallen behind."""
    mirror = Mirror.objects.filter(cluster=cluster).first()
    if mirror is None:
        return []
    if mirror.succeeded_at is None:
        raise Conflict("The mirror has not read its Nomad yet, so there is nothing to plan on.")
    age = clock.now() - mirror.succeeded_at
    read = f"The mirror last read its Nomad {duration(age)} ago"
    if age > mirror.interval + OLDEST_MIRROR:
        raise Conflict(f"{read}, which is too long for a plan to be trusted.")
    if mirror.is_stale:
        return [f"{read}, when Nomad had no leader."]
    return [f"{read}, and has failed to since."] if mirror.is_failing else []
