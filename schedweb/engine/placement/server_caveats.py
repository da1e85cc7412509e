"""What a job asks of its Nomad that cannot be checked here, or that the server would ignore."""

from collections.abc import Iterator

from schedweb.domain.job import Group, Job
from schedweb.engine.record.entries import Caveat
from schedweb.engine.state.snapshot import Snapshot


def of_server(snapshot: Snapshot, job: Job, group: Group) -> Iterator[Caveat]:
    policy, server = snapshot.policy, snapshot.policy.server
    if server is None or job.key.is_reservation:
        return
    if (
        policy.predicts_nomad
        and not server.sees_max_priority
        and job.priority > policy.max_priority
    ):
        yield Caveat(
            f"Nomad's job_max_priority could not be read, and may be below {job.priority}"
            f" (it is at least {policy.max_priority})"
        )
    for field in server.unknown_fields(job):
        text = f'Nomad {server.version} ignores "{field.name}", which needs {field.since} or later'
        yield Caveat(text, "warning")
