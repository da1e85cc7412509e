"""Searching within a time limit. A deadline is a reading of `time.monotonic`, or None."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

from schedweb.engine import OutOfTime

T = TypeVar("T")


def check_time(deadline: float | None) -> None:
    if deadline is not None and time.monotonic() > deadline:
        raise OutOfTime("The search ran past its deadline.")


def gather(findings: Iterable[T], last: int | None = None) -> tuple[list[T], bool]:
    """What a lazy search finds before its time runs out, and whether it reached its end.

    With `last`, only so many are kept, for findings that each hold a whole cluster.
    """
    found: deque[T] = deque(maxlen=last)
    try:
        found.extend(findings)
    except OutOfTime:
        return list(found), False
    return list(found), True


def boundary(works: Callable[[int], bool], good: int, bad: int, guess: int | None = None) -> int:
    """Bisect for the working number that is next to a failing one on the side of `bad`.

    Neither end is tried: the answer is `good` if nothing between them works. A right guess costs
    two tries, and a near one few more.
    """
    toward_bad, stride = (1 if bad > good else -1), 1
    while abs(bad - good) > 1:
        if guess is None or not min(good, bad) < guess < max(good, bad):
            guess, stride = (good + bad) // 2, 0
        if works(guess):
            good, guess = guess, guess + toward_bad * stride
        else:
            bad, guess = guess, guess - toward_bad * stride
        stride *= 4
    return good
