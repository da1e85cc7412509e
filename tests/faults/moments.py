"""Stopping a process at an exact step of its work, such as a decision or a commit."""

import json
import os
import signal
import time
from contextlib import contextmanager
from typing import NamedTuple

import psycopg

from tests.support import eventually

TIMEOUT = 120  # seconds


def freeze(process):
    process.signal(signal.SIGSTOP)
    _, status = os.waitpid(process.popen.pid, os.WUNTRACED)
    assert os.WIFSTOPPED(status), f"It had ended:\n{process.output}"


def thaw(process):
    process.signal(signal.SIGCONT)


def frozen_while(step, processes, confirm=lambda: True):
    """Return a process that is frozen with `step` as the last word in its log of evaluations.

    The log is read again once the process stands still, so this is no guess. One that had already
    moved on is resumed, and the search goes on.
    """
    logs, deadline = [_Log(process) for process in processes], time.monotonic() + TIMEOUT
    while time.monotonic() < deadline:
        for log in logs:
            if log.last_step() == step:
                freeze(log.process)
                if log.last_step() == step and confirm():
                    return log.process
                thaw(log.process)
        time.sleep(0.001)
    raise AssertionError(f'No process was caught at "{step}"')


class _Log:
    def __init__(self, process):
        self.process, self._read, self._step = process, process.log.stat().st_size, None

    def last_step(self):
        if self.process.log.stat().st_size > self._read:
            with self.process.log.open("rb") as file:
                file.seek(self._read)
                lines = file.read().rpartition(b"\n")[0]
            self._read += len(lines)
            for line in lines.splitlines():
                if b'"evaluation": ' in line:
                    self._step = json.loads(line)["message"]
        return self._step


class Gate(NamedTuple):
    """A trigger that the run adds to PostgreSQL. While it is shut, a write waits there."""

    key: int
    table: str
    timing: str
    moment: str

    def install(self, database):
        database.rows(
            "CREATE OR REPLACE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS"
            " 'BEGIN PERFORM pg_advisory_xact_lock_shared(TG_ARGV[0]::int); RETURN NULL; END';"
            f"CREATE CONSTRAINT TRIGGER gate_{self.key} AFTER INSERT ON {self.table}"
            f" DEFERRABLE INITIALLY {self.timing} FOR EACH ROW EXECUTE FUNCTION gate({self.key})"
        )

    @contextmanager
    def holding_one_of(self, processes, database, cause=lambda: None):
        """Give the first of the processes to reach the gate, and let it through afterwards."""
        by_pid = {process.popen.pid: process for process in processes}
        session = psycopg.connect(database.url, autocommit=True)
        try:
            session.execute("SELECT pg_advisory_lock(%s)", [self.key])
            cause()
            yield by_pid[eventually(lambda: self._waiting_pid(database), TIMEOUT)]
        finally:
            session.close()

    def _waiting_pid(self, database):
        names = database.rows(
            "SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)"
            " WHERE locktype = 'advisory' AND objid = %s AND NOT granted",
            self.key,
        )
        time.sleep(0.05)
        return int(names[0][0].split()[2]) if names else None  # "schedweb process PID ..."


_HALFWAY, _AT_COMMIT = "halfway through its transaction", "after sending COMMIT"
# Only a worker stores a decision's record, and only the web server stores a job's version.
DECISION_HALFWAY = Gate(1, "control_decisionrecord", "IMMEDIATE", _HALFWAY)
DECISION_AT_COMMIT = Gate(2, "control_decisionrecord", "DEFERRED", _AT_COMMIT)
REQUEST_HALFWAY = Gate(3, "control_jobversion", "IMMEDIATE", _HALFWAY)
REQUEST_AT_COMMIT = Gate(4, "control_jobversion", "DEFERRED", _AT_COMMIT)
ALERT_HALFWAY = Gate(5, "control_delivery", "IMMEDIATE", _HALFWAY)
GATES = (DECISION_HALFWAY, DECISION_AT_COMMIT, REQUEST_HALFWAY, REQUEST_AT_COMMIT, ALERT_HALFWAY)
