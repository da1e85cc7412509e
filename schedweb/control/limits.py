"""Limits that keep one caller from taking the server away from the others."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.http import HttpRequest

from schedweb.control import clock
from schedweb.control.access import Actor
from schedweb.domain.errors import Refused
from schedweb.engine import OutOfTime

SMALL_BODY = 2**20
JOB_BODY = 16 * 2**20  # a job with its variables and companion files
INVENTORY_BODY = settings.DATA_UPLOAD_MAX_MEMORY_SIZE

BUDGET_WINDOW = 600.0
LEAST_CHARGE = 0.01


class TooLarge(Refused):
    """The request's body is over its limit."""


class TooCostly(Refused):
    """Working out the answer takes more than one question may."""


class TooSlow(TooCostly):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"This could not be worked out within {seconds:g} s.")


class TooBig(TooCostly):
    def __init__(self) -> None:
        super().__init__(
            f"This could not be worked out within {settings.QUESTION_MB:,.0f} MB of memory"
            " (SCHEDWEB_QUESTION_MB)."
        )


class TooMany(Refused):
    """The same request may succeed in `retry_after` seconds."""

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class OverBudget(TooMany):
    def __init__(self, retry_after: int) -> None:
        super().__init__(
            f"You have used up your time for planning and advice. Try again in {retry_after} s.",
            retry_after,
        )


class Interrupted(TooMany):
    """A question was lost with the process that had it."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Nothing was changed. Try again.", retry_after=1)


class Budget:
    """Processor seconds for each user, refilled evenly. Each process counts on its own.

    Counting time rather than requests lets an editor plan at every pause, and still stops a loop
    of questions that each take seconds.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._full_at: dict[int, float] = {}

    def check(self, user_id: int) -> None:
        wait = self._full_at.get(user_id, 0) - clock.now() - BUDGET_WINDOW
        if wait >= 0:
            raise OverBudget(math.floor(wait) + 1)

    def charge(self, user_id: int, seconds: float) -> None:
        refill = max(seconds, LEAST_CHARGE) * BUDGET_WINDOW / settings.PLANNING_BUDGET_SECONDS
        with self._lock:
            self._full_at[user_id] = max(self._full_at.get(user_id, 0), clock.now()) + refill


budget = Budget()


def check_body(request: HttpRequest, limit: int) -> None:
    length = request.META.get("CONTENT_LENGTH") or "0"
    if length.isdecimal() and int(length) > limit:
        raise TooLarge(f"The body of this request may be {limit / 2**20:g} MiB at most.")


@contextmanager
def planning(user: Actor) -> Iterator[float]:
    """Charge a dry run that is part of a write, and so cannot be a question. Gives its deadline."""
    if user:
        budget.check(user.pk)
    started = time.thread_time()
    try:
        yield time.monotonic() + settings.PLAN_SECONDS
    except OutOfTime:
        raise TooSlow(settings.PLAN_SECONDS) from None
    finally:
        if user:
            budget.charge(user.pk, time.thread_time() - started)
