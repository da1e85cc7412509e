"""10,000 machines keep a connection open each, and send a heartbeat every 30 s."""

import resource
import time
from contextlib import suppress

import httpx

from benchmarks.limits.machines import Machines
from benchmarks.limits.trial import Trial
from benchmarks.served import seconds
from tests.support import eventually

USUAL_OPEN_FILES = 1024


def run(trial: Trial) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (USUAL_OPEN_FILES, most_files))  # for the server
    served, count, interval = trial.serve(), trial.size(10_000), max(30 * trial.scale, 4)
    trial.start_django()
    machines = Machines(served, count, interval, ttl=1.5 * interval)
    machines.silent = set(machines.ids[: max(count // 100, 1)])
    with machines.beating():
        time.sleep(interval)
        cpu, answered = trial.cpu_seconds(), len(machines.waits)
        time.sleep(1.6 * interval)  # past the deadline that each first heartbeat set
        each = (trial.cpu_seconds() - cpu) / (len(machines.waits) - answered)
        with httpx.Client(base_url=served.server.url, trust_env=False) as newcomer:
            waited = seconds(lambda: newcomer.get("/healthz").raise_for_status())
        with suppress(AssertionError):  # a server that cannot keep up marks none down
            eventually(machines.marked_down, 20)
        time.sleep(2)
        down = machines.marked_down()
    machines.check(trial)
    trial.at_most(f"/healthz on a new connection, beside {count:,}", waited, 1, "s")
    silent = len(machines.silent)
    trial.expect(f"{down} nodes were marked down, and {silent} were silent", down == silent)
    trial.note("cpu for a heartbeat, with the lapses", 1000 * each, "ms")
    trial.note("the server's memory", trial.megabytes("VmRSS"), "MB")
