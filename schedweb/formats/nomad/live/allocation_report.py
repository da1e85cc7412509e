"""What only an allocation's whole document has: Nomad's scores, and the events of its tasks."""

from urllib.parse import quote

import msgspec
from msgspec import Struct

from schedweb.formats.nomad.client import NomadClient
from schedweb.formats.nomad.wire import Wire, read_each


class NodeScore(Struct, frozen=True):
    node_id: str
    score: float
    parts: dict[str, float]  # by Nomad's name for each
    node: str = ""  # its name, if it is still in the cluster


class TaskEvent(Struct, frozen=True):
    """`message` can quote a job's config or templates, so viewers get none."""

    at: float
    task: str
    type: str
    exit_code: int | None
    signal: int | None
    oom_killed: bool
    fails_task: bool
    message: str | None


class AllocationReport(Struct, frozen=True):
    """Nomad keeps the five best of the nodes that it tried, and ten events for each task."""

    nodes_evaluated: int
    nodes_filtered: int
    nodes_exhausted: int
    scores: list[NodeScore]  # best first
    task_events: list[TaskEvent]  # newest first


class _Score(Wire):
    NodeID: str = ""
    NormScore: float = 0
    Scores: dict[str, float] | None = None


class _Metrics(Wire):
    NodesEvaluated: int = 0
    NodesFiltered: int = 0
    NodesExhausted: int = 0
    ScoreMetaData: list[_Score] | None = None


class _Event(Wire):
    Type: str = ""
    Time: int = 0
    ExitCode: int = 0
    Signal: int = 0
    FailsTask: bool = False
    DisplayMessage: str = ""
    Message: str = ""
    Details: dict[str, str] | None = None


class _Task(Wire):
    Events: list[_Event] | None = None


class _Allocation(Wire):
    ID: str
    Metrics: _Metrics | None = None
    TaskStates: dict[str, _Task] | None = None


def read_report(client: NomadClient, namespace: str, id: str) -> AllocationReport:
    """Any server may answer, so that no leader is needed. Raises NomadError or Unreadable."""
    body = client.get(f"allocation/{quote(id, safe='')}", namespace=namespace, stale="true").body
    (report,) = read_each([msgspec.Raw(body)], "allocation", _Allocation, _report)
    return report


def _report(document: _Allocation) -> AllocationReport:
    metrics = document.Metrics or _Metrics()
    scores = [NodeScore(s.NodeID, s.NormScore, s.Scores or {}) for s in metrics.ScoreMetaData or ()]
    events = [
        _task_event(name, event)
        for name, task in (document.TaskStates or {}).items()
        for event in reversed(task.Events or ())
    ]
    return AllocationReport(
        metrics.NodesEvaluated,
        metrics.NodesFiltered,
        metrics.NodesExhausted,
        sorted(scores, key=lambda one: -one.score),
        sorted(events, key=lambda one: -one.at),
    )


def _task_event(task: str, event: _Event) -> TaskEvent:
    details = event.Details or {}
    exit_code = int(details.get("exit_code", event.ExitCode))
    return TaskEvent(
        at=event.Time / 1e9,
        task=task,
        type=event.Type,
        exit_code=exit_code if event.Type == "Terminated" else None,
        signal=int(details.get("signal", event.Signal)) or None,
        oom_killed=details.get("oom_killed") == "true",
        fails_task=event.FailsTask,
        message=event.DisplayMessage or event.Message,
    )
