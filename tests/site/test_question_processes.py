"""Real question processes, which fail in each way that they can."""

import os
import signal
import time

import pytest

from schedweb.control import limits, questions
from schedweb.control.access import NoSuchCluster
from schedweb.site.questions import pool
from schedweb.site.questions.relay import answering

pytestmark = pytest.mark.process


def ask(function, *arguments):
    return questions.call(None, function, *arguments)


def refuse():
    raise NoSuchCluster("gone")


def test_a_process_is_kept_until_it_fails_and_then_replaced(monkeypatch, settings):
    """One test, since each process takes a second to start."""
    with answering():
        first = ask(os.getpid)
        with pytest.raises(NoSuchCluster, match='named "gone"'):
            ask(refuse)
        with pytest.raises(ValueError, match=r"(?s)invalid literal.*Traceback"):
            ask(int, "x")
        assert ask(os.getpid) == first != os.getpid()

        with pytest.raises(limits.TooBig, match="2,048 MB"):
            ask(bytearray, 3 * 2**30)
        second = ask(os.getpid)
        assert second != first
        with pytest.raises(limits.Interrupted, match=r"has ended \(Killed\)"):
            ask(os.kill, second, signal.SIGKILL)

        settings.PLAN_SECONDS = pool.GRACE_SECONDS / 100
        monkeypatch.setattr(pool, "GRACE_SECONDS", 0)
        with pytest.raises(limits.TooSlow):
            ask(time.sleep, 60)  # it never looks at its deadline
    for pid in (first, second):
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
