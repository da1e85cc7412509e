"""What the gate is asked, and what it answers."""

from collections import Counter
from pathlib import Path
from typing import Any, Literal, NamedTuple

from schedweb.advice.losses import Shortage
from schedweb.domain.job import Job, JobKey, JobType
from schedweb.domain.policy import Strategy
from schedweb.explain.headline import Impact
from schedweb.explain.report import Explanation
from schedweb.explain.words import OutputValue, count, job_name, sentences
from schedweb.formats.job_changes import FieldChange

MAX_FILES = 2000
FIX_SECONDS = 10.0

FailOn = Literal["short", "worse", "drift"]
Detail = Literal["none", "explanation", "evaluation"]
Drift = Literal["new", "changed", "same", "stopped"]
Verdict = Literal["ok", "short", "strands", "not-known", "error", "duplicate"]

_SHORTFALLS = {"short": "short", "strands": "stranding work", "not-known": "not known"}


class JobFile(NamedTuple):
    name: str
    job: Job
    folder: Path | None = None  # where file() reads, if that is the disk
    overrides: bool = False  # it may follow another file of the same job


class GateOptions(OutputValue, frozen=True, kw_only=True):
    fail_on: FailOn = "short"
    fix_seconds: float = FIX_SECONDS  # for each file that fails
    strategy: Strategy | None = None
    preempt: tuple[JobType, ...] = ()  # besides the types that may evict already
    list_unfiled: bool = False
    ignore_jobs: tuple[str, ...] = ()  # patterns for the jobs that need no file
    detail: Detail = "none"
    with_secrets: bool = False  # in `changes`, `diff` and `evaluation`


class FileError(OutputValue, frozen=True):
    message: str
    line: int | None = None
    column: int | None = None
    file: str | None = None  # if it is in a var file


class TriedFix(OutputValue, frozen=True):
    """`diff` is empty for a change to the cluster, and where its lines might hold a secret."""

    change: str
    outcome: str
    cost: str
    diff: list[str]


class FileDetail(OutputValue, frozen=True):
    """The job's own turn, before any later file was planned."""

    explanation: Explanation
    stalled: Explanation | None  # a later step of the rollout that fell short
    diff: str  # of the texts, if secrets may be shown


class FileReport(OutputValue, frozen=True, kw_only=True):
    """`verdict`, `placed` and `wanted` are about the cluster that all the files leave.

    `drift` compares the file with the job that the cluster has, at `current_version`.
    """

    file: str
    verdict: Verdict
    passes: bool
    summary: str
    is_worse: bool = False  # than today
    job: str = ""
    namespace: str = ""
    drift: Drift | None = None
    current_version: int | None = None
    is_launch: bool = False  # of a periodic or parameterized job
    placed: int = 0
    wanted: int = 0
    reason: str = ""  # in full, if it is short
    impact: Impact = Impact()
    stranded: list[Shortage] = []  # evicted for it, and left with no place
    not_known: list[str] = []
    caveats: str = ""
    changes: list[FieldChange] = []
    hides_changes: bool = False  # in fields that may hold secrets
    fixes: list[TriedFix] = []
    fixes_note: str = ""
    errors: list[FileError] = []
    detail: FileDetail | None = None
    evaluation: dict[str, Any] | None = None

    @classmethod
    def refused(cls, file: str, errors: list[FileError]) -> "FileReport":
        first = errors[0]
        line = f"{first.file}, line" if first.file else "Line"
        lead = f"{line} {first.line}:" if first.line else ""
        more = f"And {count(len(errors) - 1, 'more error')}." if errors[1:] else ""
        summary = sentences(lead, first.message, more)
        return cls(file=file, verdict="error", passes=False, summary=summary, errors=errors)

    @property
    def name(self) -> str:
        return job_name(JobKey(self.namespace, self.job)) if self.job else ""

    @property
    def result(self) -> str:
        """The verdict, for people."""
        if self.verdict not in _SHORTFALLS:
            return self.verdict
        return _SHORTFALLS[self.verdict] + ("" if self.is_worse else ", no worse")

    @property
    def tally(self) -> str:
        return f"{self.placed:,} of {self.wanted:,}" if self.drift else ""


class UnfiledJob(OutputValue, frozen=True):
    """A job that is in the cluster, and in none of the files."""

    job: str
    namespace: str
    type: JobType
    running: int

    @property
    def name(self) -> str:
        return job_name(JobKey(self.namespace, self.job))


class GateReport(OutputValue, frozen=True):
    """`exit_code` is 0 if the files pass, 1 if not, and 2 if one cannot be planned."""

    passes: bool
    exit_code: int
    summary: str
    fail_on: FailOn
    files: list[FileReport]
    unfiled: list[UnfiledJob]
    notes: list[str]

    @classmethod
    def of(
        cls, files: list[FileReport], unfiled: list[UnfiledJob], fail_on: FailOn, notes: list[str]
    ) -> "GateReport":
        passes = all(each.passes for each in files) and not (unfiled and fail_on == "drift")
        code = 2 if any(each.errors for each in files) else int(not passes)
        return cls(passes, code, _summary(files, unfiled, passes), fail_on, files, unfiled, notes)


def _summary(files: list[FileReport], unfiled: list[UnfiledJob], passes: bool) -> str:
    def outcome(file: FileReport) -> str:
        if file.verdict not in _SHORTFALLS:
            return {"error": "with errors", "duplicate": "repeated"}.get(file.verdict, "ok")
        return "no worse than today" if file.passes else _SHORTFALLS[file.verdict]

    outcomes = Counter(map(outcome, sorted(files, key=lambda each: each.passes)))
    drifts = Counter(each.drift for each in files if each.drift not in (None, "same"))
    differences = [f"{number:,} {drift}" for drift, number in drifts.items()]
    if unfiled:
        differences.append(f"{count(len(unfiled), 'job')} with no file")
    tallies = ", ".join(f"{number:,} {words}" for words, number in outcomes.items())
    return sentences(
        "Passes." if passes else "Fails.",
        f"{count(len(files), 'file')}: {tallies}." if files else "",
        f"Drift: {', '.join(differences)}." if differences else "",
    )
