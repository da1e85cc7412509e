"""Plays a history on Nomad, as far as the first step after which it differs from schedweb."""

import time

from conformance.lockstep.divergence import LOOP, Divergence, rejected_plans
from conformance.lockstep.histories import History, first_nodes, play
from conformance.lockstep.outcome import JOB, NEVER_SETTLED, Live, Outcome
from conformance.replay.cluster import Cluster
from conformance.replay.state import State, delay_left, is_live
from conformance.servers import Nomad, NomadNamespace

POLL = 0.4
QUIET = 0.7  # seconds for which Nomad must agree with nothing moving
DRAIN_QUIET = 1.9  # the same after a drain, which it advances once a second
GIVE_UP = 4.0  # or differ
SHORT_DELAY = 6.0  # a reschedule that is due within this is waited for
TIMEOUT = 45.0


def compare(nomad: Nomad, history: History, patience: float = 1) -> tuple[int, Divergence | None]:
    """Return the number of steps that agreed, and the divergence that ended them.

    `patience` multiplies the time for which Nomad must be still.
    """
    played, cluster, state = play(history), Cluster(NomadNamespace(nomad)), State()
    cluster.do_add_nodes(first_nodes(history))
    agreed = 0
    try:
        for number, (_, step, ours) in enumerate(played):
            refused = cluster.act(step, state) is not None
            if step.get("machines") is False:  # the next step asks for an evaluation
                continue
            state, theirs = _wait_for(cluster, ours, refused, "machines" not in step, patience)
            if theirs != ours:
                versions = cluster.server.request("GET", f"/v1/job/{JOB}/versions")["Versions"]
                steps, closed = played[: number + 1], cluster.down | cluster.drained
                return agreed, Divergence(history, steps, theirs, versions[::-1], state, closed)
            agreed += 1
        return agreed, None
    finally:
        if state.jobs:  # or it would be evaluated whenever another history frees a node
            cluster.server.request("DELETE", f"/v1/job/{JOB}?purge=true")


def _wait_for(
    cluster: Cluster, ours: Outcome, refused: bool, start: bool, patience: float
) -> tuple[State, Outcome]:
    """Run the machines until nothing moves. Give Nomad longer if it differs."""
    started = still_since = time.monotonic()
    last = None
    while (now := time.monotonic()) - started < patience * TIMEOUT:
        state = State.read(cluster.server)
        if rejected_plans(state) >= LOOP:
            break
        awaited = any(0 < delay_left(e) <= SHORT_DELAY for e in state.evaluations)
        awaited |= any(_is_being_forced(cluster, node_id) for node_id in cluster.drained)
        moving = state.is_busy() or cluster.run_machines(state, start)
        if moving or awaited or state.fingerprint() != last:
            still_since, last = time.monotonic(), state.fingerprint()
        elif now - still_since >= patience * (DRAIN_QUIET if cluster.drained else QUIET):
            theirs = _outcome(cluster, state, refused)
            if theirs == ours or now - still_since >= patience * GIVE_UP:
                return state, theirs
        time.sleep(POLL)
    return state, NEVER_SETTLED


def _is_being_forced(cluster: Cluster, node_id: str) -> bool:
    """Nomad gathers the deadlines of drains, so a forced one may take some seconds to act."""
    drain = cluster.server.request("GET", f"/v1/node/{node_id}")["DrainStrategy"]
    return bool(drain) and drain["Deadline"] < 0


def _outcome(cluster: Cluster, state: State, refused: bool) -> Outcome:
    live = filter(is_live, state.allocations)
    return Outcome(
        version=cluster.server.request("GET", f"/v1/job/{JOB}")["Version"] if state.jobs else -1,
        deployment=state.deployment(JOB)["Status"],
        live=tuple(sorted(Live(a["TaskGroup"], a["JobVersion"], a["ClientStatus"]) for a in live)),
        refused=refused,
    )
