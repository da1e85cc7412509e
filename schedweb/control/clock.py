"""The one place where the time is read, so that tests can set it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

source: Callable[[], float] = time.time
_behind: ContextVar[float] = ContextVar("behind", default=0)


def now() -> float:
    return source() - _behind.get()


@contextmanager
def set_back(seconds: float) -> Iterator[None]:
    """For this thread only. The demo makes its past so."""
    token = _behind.set(seconds)
    try:
        yield
    finally:
        _behind.reset(token)
