"""The one place where the time is read, so that tests can set it."""

import time
from collections.abc import Callable

source: Callable[[], float] = time.time


def now() -> float:
    return source()
