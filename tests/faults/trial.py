"""One installation under steady traffic, with one fault injected after another."""

import json
import random
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from tests.faults import alarms, verdict
from tests.faults.background import repeating
from tests.faults.clients import Client, Promises, steady_clients
from tests.faults.clusters import STRATEGIES, add_cluster
from tests.faults.database import UNREACHABLE, database_of

RESUME_SECONDS = 30
CLIENT_PAUSE, MOST_REQUESTS = 2.0, 300  # for each client


@dataclass
class Result:
    problems: list = field(default_factory=list)
    hits: list = field(default_factory=list)  # each fault, and the seconds until work resumed
    counts: Counter = field(default_factory=Counter)


class Trial:
    def __init__(self, site, web, token, seed, result):
        self.site, self.web, self.result, self.promises = site, web, result, Promises()
        self.chance, self._seed = random.Random(seed), seed
        self.database = database_of(site)
        self.api = site.enter_context(self.web.client(token))
        self.api.timeout = 120  # a request that is given up on could land after a later one
        for name, strategy in STRATEGIES.items():
            add_cluster(self.api, name, strategy)
        self.probes = [self._client(cluster, "probe") for cluster in STRATEGIES]
        self.alarms = alarms.Alarms(
            site, self.api, self.database, self._client(alarms.CLUSTER, "a")
        )
        self._large_job_clients = [self._client(cluster, "large") for cluster in STRATEGIES]

    def inject(self, faults):
        """Each fault is a context manager. Work must resume inside it, and it says what it hit."""
        with ExitStack() as running:
            for cluster in STRATEGIES:
                for client in steady_clients(self.api, self.promises, cluster, self._seed):
                    running.enter_context(repeating(client.act, CLIENT_PAUSE, MOST_REQUESTS))
            running.enter_context(repeating(self._look_for_overcommitment, 1, 2000))
            self._seconds_to_resume()
            for fault in self.chance.sample(faults, len(faults)):
                self.alarms.ring()
                time.sleep(self.chance.uniform(0.2, 1))
                with fault(self) as hit:
                    seconds = self._seconds_to_resume()
                self.result.hits.append((hit, seconds))
                if seconds > RESUME_SECONDS:
                    self.result.problems.append(f"{hit}: work resumed after {seconds:.0f} s")
        self._conclude()

    def large_jobs(self):
        """While this context lasts, a large job starts and stops."""
        return repeating(
            self.chance.choice(self._large_job_clients).start_or_stop_a_large_job, 0.2, 300
        )

    def _client(self, cluster, name):
        return Client(self.api, self.promises, cluster, name, self._seed)

    def _seconds_to_resume(self):
        """Until every cluster has taken a new request, and decided it and all that was before."""
        started = time.monotonic()
        asked = [probe.ask_for_an_evaluation() for probe in self.probes]
        now = time.time()
        condition = "(evaluation_id IN (%s, %s, %s) OR modified_at < %s)"
        while verdict.pending(self.database, condition, *asked, now):
            assert time.monotonic() < started + 4 * RESUME_SECONDS, "Work did not resume."
            time.sleep(0.2)
        return time.monotonic() - started

    def _look_for_overcommitment(self):
        with suppress(*UNREACHABLE):
            self.result.problems += verdict.overcommitment(self.database)
            self.result.counts["looks for overcommitment"] += 1

    def _conclude(self):
        self.alarms.conclude(self.result)
        self.result.problems += verdict.at_rest(self.site, self.database, self.promises)
        all_totals = [
            json.loads(t) for (t,) in self.database.rows("SELECT totals FROM control_cluster")
        ]
        self.result.counts += {
            "acknowledged requests": self.promises.answered.total(),
            "tries without an answer": len(self.promises.unanswered),
            "evaluations": sum(sum(totals["buckets"]) for totals in all_totals),
            "placements": sum(totals["placements"] for totals in all_totals),
            "evictions": sum(totals["evictions"] for totals in all_totals),
        }
