"""Plays one step: takes its action, then waits until its facts hold and nothing moves."""

import time

from conformance.machines import Json
from conformance.replay.cluster import Broken, Cluster
from conformance.replay.facts import differences
from conformance.replay.state import State, delay_left

TIMEOUT = 30.0  # seconds that a step's facts may take to come true
GIVE_UP = 5.0  # or fewer, if they are still false after this long with nothing moving
QUIET = 0.6  # seconds that they must stay true with nothing moving
LONG_QUIET = 1.8  # the same during a deployment or drain, which Nomad advances once a second
POLL = 0.15


def play(cluster: Cluster, step: Json) -> None:
    refusal = cluster.act(step, State.read(cluster.server))
    if refusal and "refused" not in step:
        raise refusal
    reason = refusal and refusal.reason
    if "refused" in step and (not reason or step["refused"].lower() not in reason.lower()):
        raise Broken(f"expected a refusal naming {step['refused']!r}, actual {reason!r}")
    _wait_for(cluster, step.get("expect", {}), step.get("machines", True))


def _wait_for(cluster: Cluster, expect: Json, machines: bool | str) -> None:
    started = still_since = time.monotonic()
    last = None
    while True:
        now = time.monotonic()
        state = State.read(cluster.server)
        wrong = list(differences(cluster, state, expect))
        moving = state.is_busy() or (machines and cluster.run_machines(state, machines is True))
        slow = cluster.drained or any(d["Status"] == "running" for d in state.deployments)
        awaited = wrong and any(0 < delay_left(e) <= GIVE_UP for e in state.evaluations)
        if moving or awaited or (state.fingerprint(), wrong) != last:
            still_since, last = time.monotonic(), (state.fingerprint(), wrong)
        elif not wrong and now - still_since >= (LONG_QUIET if slow else QUIET):
            return
        if now - started > TIMEOUT or (wrong and now - still_since > GIVE_UP):
            raise Broken("\n".join(wrong) or "the evaluations never settled")
        time.sleep(POLL)
