"""The faults of an installation with PostgreSQL, Redis, a web server and two workers."""

import time
from contextlib import contextmanager

import redis

from tests.faults import moments
from tests.faults.browser import sign_in
from tests.faults.echo import QUEUE, Echo
from tests.faults.moments import freeze, frozen_while, thaw
from tests.faults.trial import Trial
from tests.servers import Web, Worker
from tests.support import eventually

LISTENERS = 10  # two workers, each with two queues and three listeners for questions


class FullStack(Trial):
    def __init__(self, site, blanks, seed, result):
        self.postgres, self.broker = site.use_postgres(copy_of=blanks.postgres), site.use_redis()
        web, self.workers = Web(site), [Worker(site), Worker(site)]
        site.start_together(web, *self.workers)
        super().__init__(site, web, blanks.postgres_token, seed, result)
        self.browser = site.enter_context(sign_in(self.web))
        for gate in moments.GATES:
            gate.install(self.database)

    def run(self):
        with Echo(self.broker.url) as echo:
            self.inject(FAULTS)
        assert echo.doubled, "No message was delivered twice."
        self.result.counts["messages delivered twice"] += echo.doubled

    def readiness(self):
        return self.api.get("/healthz?ready").json()


@contextmanager
def _replaced(worker):
    worker.launch()
    yield
    worker.wait_until_up()


@contextmanager
def kill_a_worker_deciding(stack):
    with stack.large_jobs():
        worker = frozen_while("Deciding.", stack.workers)
        worker.kill()
    with _replaced(worker):
        yield "worker killed during a decision"


@contextmanager
def kill_a_worker_committing(stack):
    gate = stack.chance.choice([moments.DECISION_HALFWAY, moments.DECISION_AT_COMMIT])
    with gate.holding_one_of(stack.workers, stack.database) as worker:
        worker.kill()
    with _replaced(worker):
        yield f"worker killed {gate.moment}"


@contextmanager
def kill_a_worker_alerting(stack):
    if stack.chance.random() < 0.5:
        step, caught = "sending", stack.alarms.sending_one_of(stack.workers)
    else:
        gate, ring = moments.ALERT_HALFWAY, stack.alarms.ring
        step, caught = "storing", gate.holding_one_of(stack.workers, stack.database, ring)
    with caught as worker:
        worker.kill()
    with _replaced(worker):
        yield f"worker killed while {step} an alert"


@contextmanager
def pause_a_worker_deciding(stack):
    """It has the lease, so work can resume in its cluster only once that has run out."""
    with stack.large_jobs():
        worker = frozen_while("Deciding.", stack.workers)
    yield "worker paused beyond its lease during a decision"
    thaw(worker)


@contextmanager
def pause_a_worker_committing(stack):
    """It has its cluster's row locked, so requests to that cluster wait too."""
    with moments.DECISION_HALFWAY.holding_one_of(stack.workers, stack.database) as worker:
        freeze(worker)
    yield "worker paused beyond its lease during a commit"
    thaw(worker)


@contextmanager
def kill_the_web_server(stack):
    gate = stack.chance.choice([moments.REQUEST_HALFWAY, moments.REQUEST_AT_COMMIT])
    with gate.holding_one_of([stack.web], stack.database):
        stack.web.kill()
    stack.web.start()
    yield f"web server killed {gate.moment}"


@contextmanager
def flush_redis(stack):
    """The workers stand still for a moment, so that there are messages to lose."""
    for worker in stack.workers:
        freeze(worker)
    with redis.Redis.from_url(stack.broker.url) as client:
        eventually(lambda: client.llen(QUEUE), moments.TIMEOUT)
    stack.broker.flush()
    for worker in stack.workers:
        thaw(worker)
    yield "Redis flushed with messages in it"


@contextmanager
def restart_redis(stack):
    stack.broker.kill()
    probe = stack.chance.choice(stack.probes)
    assert stack.readiness()["broker"] is False

    def says_delayed():
        probe.submit(f"during-the-outage-{time.monotonic_ns()}")
        time.sleep(1)
        page = stack.browser.get(f"/c/{probe.cluster}/").raise_for_status()
        return "Scheduling is delayed" in page.text

    eventually(says_delayed, moments.TIMEOUT)
    stack.broker.start()
    yield "Redis killed and restarted"
    with redis.Redis.from_url(stack.broker.url) as client:  # both workers must listen again
        eventually(lambda: client.info("clients")["blocked_clients"] == LISTENERS, moments.TIMEOUT)


@contextmanager
def restart_postgres(stack):
    crash = stack.chance.random() < 0.5
    with moments.DECISION_HALFWAY.holding_one_of(stack.workers, stack.database):
        stack.postgres.kill() if crash else stack.postgres.stop()
    assert stack.readiness()["database"] is False
    time.sleep(stack.chance.uniform(1, 3))
    stack.postgres.start()
    yield f"PostgreSQL {'crashed' if crash else 'shut down'} during a commit, and restarted"


FAULTS = [
    kill_a_worker_deciding,
    kill_a_worker_committing,
    kill_a_worker_alerting,
    pause_a_worker_deciding,
    pause_a_worker_committing,
    kill_the_web_server,
    flush_redis,
    restart_redis,
    restart_postgres,
]
