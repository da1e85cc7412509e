"""Clients that carry on through faults, and write down exactly what they were promised."""

import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import httpx

from tests.faults.clusters import (
    NODES,
    PARAMETERIZED,
    SLOW_TO_DECIDE,
    STATIC_PORT,
    job_text,
    node_route,
    path,
)

TIMEOUT = 240  # seconds for which a client tries a request again
MIX = {"submit": 8, "stop": 3, "dispatch": 2, "status": 3, "drain": 1}


class Version(NamedTuple):
    request: str
    count: int
    stopped: bool = False


@dataclass
class Promises:
    """What the server has acknowledged to the clients, by keys that begin with the cluster.

    A request in `doubtful` got no answer, so it may have taken effect, at most once.
    """

    versions: defaultdict = field(default_factory=lambda: defaultdict(list))  # by job
    node_status: dict = field(default_factory=dict)
    acknowledged: Counter = field(default_factory=Counter)  # by action and target, as audited
    doubtful: Counter = field(default_factory=Counter)
    tickets: dict = field(default_factory=dict)  # of dispatches: whether it was acknowledged
    evaluations: set = field(default_factory=set)
    answered: Counter = field(default_factory=Counter)  # by client
    unanswered: list = field(default_factory=list)  # tries that were cut off, or got a 503


class Client:
    """It has jobs and nodes of its own in one cluster, so it knows what their state must be."""

    def __init__(self, api, promises, cluster, name, seed, nodes=()):
        self._api, self._promises, self.cluster, self._name = api, promises, cluster, name
        self._chance, self._nodes = random.Random(f"{seed} {cluster} {name}"), nodes
        self._requests = 0

    def act(self):
        """Make one request, chosen by the seed."""
        job, node = f"{self._name}{self._chance.randrange(4)}", self._chance.choice(self._nodes)
        (kind,) = self._chance.choices(list(MIX), list(MIX.values()))
        if kind == "dispatch":
            self.dispatch()
        elif kind == "status":
            self.flip_status(node)
        elif kind == "drain":
            self.drain_for_a_moment(node)
        elif kind == "stop" and self._is_running(job):
            self.stop(job)
        else:
            self.submit(job, **self._any_shape())

    def start_or_stop_a_large_job(self):
        """Deciding it takes long enough to be caught in the act."""
        if self._is_running(self._name):
            self.stop(self._name)
        else:
            self.submit(self._name, count=120, priority=80, of_group=SLOW_TO_DECIDE)

    def submit(self, job, count=1, **shape):
        """The expected version makes it safe to repeat: a conflict means that it had landed."""
        versions, request = self._promises.versions[self.cluster, job], self._next_request()
        body = {"hcl": job_text(job, request, count, **shape)}
        answer = self._until_answered(
            "POST", "jobs/", body | {"expected_version": len(versions) - 1}, 409
        )
        assert answer is None or answer["version"] == len(versions), answer
        versions.append(Version(request, count))
        self._acknowledge("job.submit", job)

    def stop(self, job):
        """Stopping twice makes one version, but is audited twice."""
        self._until_answered("POST", f"jobs/{job}/stop/", None)
        versions = self._promises.versions[self.cluster, job]
        versions.append(versions[-1]._replace(stopped=True))

    def dispatch(self):
        """Each try would make a new job, so it is never repeated."""
        parent, ticket = f"{self._name}-batch", self._next_request()
        if not self._is_running(parent):
            self.submit(parent, of_job=PARAMETERIZED)
        answer = self._try("POST", f"jobs/{parent}/dispatch/", {"meta": {"ticket": ticket}})
        self._promises.tickets[self.cluster, ticket] = self._accept(answer) is not None

    def flip_status(self, node):
        was_down = self._promises.node_status.get((self.cluster, node)) == "down"
        status = "ready" if was_down else "down"
        self._until_answered("POST", node_route(node, "status/"), {"status": status})
        self._promises.node_status[self.cluster, node] = status
        self._acknowledge("node.status", node)

    def drain_for_a_moment(self, node):
        if self._promises.node_status.get((self.cluster, node)) == "down":
            return self.flip_status(node)
        answer = self._accept(self._try("POST", node_route(node, "drain/"), {"deadline": 0}))
        counts = self._promises.doubtful if answer is None else self._promises.acknowledged
        counts[self.cluster, "node.drain", node] += 1
        return self._until_answered("DELETE", node_route(node, "drain/"), None)

    def ask_for_an_evaluation(self):
        """Of the lowest priority, so that it is decided after whatever was already due."""
        if not self._is_running(self._name):
            self.submit(self._name, priority=1)
        return self._until_answered("POST", f"jobs/{self._name}/evaluate/", {})["evaluation"]

    def _any_shape(self):
        choice = self._chance.choice
        return {
            "count": choice([1, 2, 3, 4]),
            "cpu": choice([500, 1200, 1900, 2600]),
            "memory": choice([512, 2048, 5000]),
            "priority": choice([20, 50, 70]),
            "of_group": choice(["", "", STATIC_PORT]),
        }

    def _is_running(self, job):
        versions = self._promises.versions.get((self.cluster, job))
        return bool(versions) and not versions[-1].stopped

    def _next_request(self):
        self._requests += 1
        return f"{self._name}-{self._requests}"

    def _acknowledge(self, action, target):
        self._promises.acknowledged[self.cluster, action, target] += 1

    def _until_answered(self, method, route, body, if_it_had_landed=None):
        deadline, repeated = time.monotonic() + TIMEOUT, False
        while (answer := self._try(method, route, body)) is None:
            assert time.monotonic() < deadline, f"{method} {route} never got an answer"
            repeated = True
        return None if repeated and answer.status_code == if_it_had_landed else self._accept(answer)

    def _try(self, method, route, body):
        """None if the outcome is unknown."""
        try:
            answer = self._api.request(method, path(self.cluster, route), json=body)
            if answer.status_code != 503:
                return answer
            self._promises.unanswered.append(route)
        except httpx.ConnectError:
            pass
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            self._promises.unanswered.append(route)
        time.sleep(0.5)
        return None

    def _accept(self, answer):
        if answer is None:
            return None
        assert answer.is_success, f"{answer.request}: {answer.status_code} {answer.text[:500]}"
        self._promises.answered[self.cluster, self._name] += 1
        receipt = answer.json()
        for evaluation in receipt.get("evaluations") or filter(None, [receipt.get("evaluation")]):
            self._promises.evaluations.add((self.cluster, evaluation))
        return receipt


def steady_clients(api, promises, cluster, seed):
    """Two, so that writes to a cluster race. Half of its nodes are left alone."""
    return [
        Client(api, promises, cluster, "a", seed, NODES[0:2]),
        Client(api, promises, cluster, "b", seed, NODES[2:4]),
    ]
