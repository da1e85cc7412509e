"""No node is marked down while a server is paused or killed, or its database is down."""

import signal
import time

from django.db import connection

from benchmarks.limits.machines import Machines
from benchmarks.limits.trial import Trial
from tests.support import eventually

TTL = 3


def run(trial: Trial) -> None:
    served = trial.serve()
    trial.start_django()
    server, machines = served.server, Machines(served, trial.size(100), interval=1, ttl=TTL)
    # In place of a worker that lives on, on SQLite. The machines do not know of it.
    trial.processes.append(trial.site.serve())
    faults = {
        "a pause": (lambda: server.signal(signal.SIGSTOP), lambda: server.signal(signal.SIGCONT)),
        "a crash": (server.kill, server.start),
    }
    if trial.database:
        faults["a database outage"] = (trial.database.kill, trial.database.start)
    with machines.beating():
        time.sleep(TTL + 2)
        for name, (begin, end) in faults.items():
            begin()
            time.sleep(TTL + 2)
            end()
            connection.close()
            time.sleep(TTL + 2)
            trial.at_most(f"nodes marked down after {name}", machines.marked_down(), 0)
        machines.silent, since = {machines.ids[0]}, time.monotonic()
        trial.expect("a silent node is marked down", eventually(machines.marked_down, 60) == 1)
        trial.note("after", time.monotonic() - since, "s")
