"""Deriving a stored job's fields again from its document, after the mapping has changed."""

from collections import defaultdict, deque
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import asdict, astuple, replace

from schedweb.domain.job import SCHEDULER_FIELDS, Job, Source
from schedweb.domain.value import Value
from schedweb.jobspec.implicit import implied_as_in
from schedweb.jobspec.reading import read_document, read_job
from schedweb.jobspec.results import JobRefused

# Raise this whenever the same document may give another Job. A test fails until it is raised.
MAPPING_VERSION = 6

# A launch, a dispatch or a namespace sets some of these over the document. Allocations carry the
# groups' fingerprints, and a submission is compared with the job's.
_KEPT = (
    "id",
    "name",
    "namespace",
    "pool",
    "meta",
    "source",
    "document",
    "fingerprint",
    *SCHEDULER_FIELDS,
)


def derived_again(job: Job) -> Job:
    """The job as today's mapping reads its document, with all that has happened to it since."""
    read = _from_document(job.document) if job.document else None
    if read is None or [g.name for g in read.groups] != [g.name for g in job.groups]:
        return job
    groups = tuple(
        replace(new, count=old.count, fingerprint=old.fingerprint)
        for new, old in zip(implied_as_in(job, read).groups, job.groups, strict=True)
    )
    derived = replace(
        read,
        groups=groups,
        # A child has its parent's document, but launches nothing itself.
        periodic=None if job.parent_id and not job.periodic else read.periodic,
        parameterized=None if job.dispatched else read.parameterized,
        **{name: getattr(job, name) for name in _KEPT},
    )
    result: Job = _with_lines_of(job, derived)
    if result != job and job.source:  # only the source has the lines of what is new
        lined = _from_source(msgspec.json.encode(job.source))
        if lined and lined.fingerprint == read.fingerprint:
            result = _with_lines_of(lined, result)
    return result


@lru_cache(maxsize=32)  # a job's versions and children often share both document and source
def _from_document(document: str) -> Job | None:
    try:
        return read_document(msgspec.json.decode(document), lenient=True).job
    except JobRefused:
        return None


@lru_cache(maxsize=32)
def _from_source(source: bytes) -> Job | None:
    try:
        return read_job(msgspec.json.decode(source, type=Source)).job
    except JobRefused:
        return None


def _with_lines_of(lined: Any, part: Any) -> Any:
    """A part of a job, with what only a source can tell taken from the same part of another.

    Parts in a tuple are paired by their first field, which is their name, and then in order.
    """
    if isinstance(part, Value) and type(lined) is type(part):
        fields = asdict(part)
        for name, theirs in asdict(lined).items():
            if name == "lines":
                fields[name] = fields[name] | theirs
            elif name in ("line", "implied_by"):
                fields[name] = theirs
            else:
                fields[name] = _with_lines_of(theirs, fields[name])
        return replace(part, **fields)
    if isinstance(part, tuple) and part and isinstance(part[0], Value):
        by_name: dict[object, deque[Value]] = defaultdict(deque)
        for each in lined or ():
            by_name[astuple(each)[0]].append(each)
        pairs = ((by_name[astuple(each)[0]], each) for each in part)
        return tuple(_with_lines_of(same.popleft(), each) if same else each for same, each in pairs)
    return part
