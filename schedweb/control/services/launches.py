"""Starting the children of parameterized and periodic jobs.

The outcome's job is the child. While a child with the given idempotency token exists, that one is
the answer: nothing is started, and the outcome has no change and no evaluation.
"""

import uuid

from schedweb.control import access
from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.write.transaction import Operation, Outcome, cluster_write
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.engine import Change, Snapshot, launches

MAX_TOKEN_LENGTH = 1024


def job_dispatch(
    *,
    cluster: Cluster,
    user: Actor,
    key: JobKey,
    meta: dict[str, str],
    payload: bytes = b"",
    idempotency_token: str = "",
    strict: bool = False,
) -> Outcome:
    """With `strict`, refuse a token that was used with other meta or another payload."""

    def dispatch(snapshot: Snapshot, now: float) -> Change:
        nonce = uuid.uuid4().hex
        return launches.dispatch(
            snapshot, key, meta, payload, now, nonce, idempotency_token, strict
        )

    return _start(cluster, user, key, dispatch, "job.dispatch", idempotency_token)


def job_launch(
    *, cluster: Cluster, user: Actor, key: JobKey, idempotency_token: str = ""
) -> Outcome:
    """Launch a periodic job now."""

    def launch(snapshot: Snapshot, now: float) -> Change:
        return launches.launch(snapshot, key, now, idempotency_token)

    return _start(cluster, user, key, launch, "job.launch", idempotency_token)


def _start(
    cluster: Cluster, user: Actor, parent: JobKey, operation: Operation, action: str, token: str
) -> Outcome:
    if len(token) > MAX_TOKEN_LENGTH:
        raise Refused(f"An idempotency token has at most {MAX_TOKEN_LENGTH:,} characters.")
    access.require_job(cluster, parent)
    with cluster_write(cluster, user, namespace=parent.namespace) as write:
        earlier = launches.child_with_token(write.snapshot, parent, token)
        if change := operation(write.snapshot, write.now):
            write.apply(change)
            write.audit(action, parent)
    return write.outcome(earlier.key if earlier else next(key for key, _ in change.jobs))
