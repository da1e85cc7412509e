"""Questions: work that stores nothing and may take long, such as a plan, advice or a diff.

A function becomes one with `@question(PLAN)` or `@question(ADVICE)`. Calling it then checks the
user's limits and runs it in another process, so that it cannot delay a decision or a heartbeat.
"""

import importlib
import pickle
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial, wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from django.conf import settings

from schedweb.control import access, limits
from schedweb.control.access import Ability, Actor
from schedweb.control.pooling import session_lent
from schedweb.control.readers import stepped_aside
from schedweb.domain.errors import Refused
from schedweb.engine import OutOfTime

P = ParamSpec("P")
R = TypeVar("R")

RETRY_SECONDS = 5


class Lane(NamedTuple):
    """A kind of question. Each has its own processes, so no plan waits behind advice."""

    name: str
    time_setting: str
    for_each_user: int  # running or waiting, in one server process
    for_all: int
    niceness: int

    @property
    def seconds(self) -> float:
        seconds: float = getattr(settings, self.time_setting)
        return seconds


PLAN = Lane("plans", "PLAN_SECONDS", for_each_user=8, for_all=16, niceness=3)
ADVICE = Lane("requests for advice", "ADVICE_SECONDS", for_each_user=4, for_all=8, niceness=10)
LANES = (PLAN, ADVICE)
MOST_WAITING = sum(lane.for_all for lane in LANES)  # each holds a thread of the web server


class Busy(limits.TooMany):
    def __init__(self, lane: Lane) -> None:
        message = f"The server is busy with other {lane.name}. Try again in a few seconds."
        super().__init__(message, RETRY_SECONDS)


class Reply(NamedTuple):
    """What a question gave or raised, and the processor time that it took."""

    pickled: bytes = b""
    error: Exception | None = None
    seconds: float = 0

    def __bytes__(self) -> bytes:
        """An exception goes by its parts, since few of ours can be built from their `args`."""
        error = self.error and (type(self.error), self.error.args, vars(self.error))
        return pickle.dumps((self.pickled, error, self.seconds))

    @classmethod
    def of(cls, data: bytes) -> "Reply":
        pickled, parts, seconds = pickle.loads(data)
        if parts is None:
            return cls(pickled, None, seconds)
        kind, arguments, attributes = parts
        error = kind.__new__(kind, *arguments)
        vars(error).update(attributes)
        return cls(pickled, error, seconds)


Answerer = Callable[[Lane, bytes], Reply]

_deadline: ContextVar[float] = ContextVar("deadline")


def question(lane: Lane) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Declare a question: a function at the top of a module that only reads the database.

    It takes keywords only. `user` is charged for it, and must be able to read `cluster` if that is
    given. Arguments and answer are pickled. One question may call another, which costs no trip.
    """

    def declare(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def ask(*arguments: P.args, **keywords: P.kwargs) -> R:
            given: dict[str, Any] = keywords
            if "cluster" in given:
                access.require(given["user"], Ability.READ, given["cluster"])
            if _deadline.get(None) is not None:
                with _limits_explained(lane):
                    return function(*arguments, **keywords)
            request = pickle.dumps((function.__module__, function.__name__, keywords))
            found: R = _ask(lane, given["user"], request)
            return found

        return ask

    return declare


def call(user: Actor, function: Callable[P, R], *arguments: P.args, **keywords: P.kwargs) -> R:
    """Call a plain function, such as a parser or a diff, as one of the user's plans."""
    return _called(user=user, function=partial(function, *arguments, **keywords))


@question(PLAN)
def _called(*, user: Actor, function: Callable[[], R]) -> R:
    return function()


def deadline() -> float:
    """That of the question being answered, as a reading of `time.monotonic`."""
    return _deadline.get()


def answer(lane: Lane, request: bytes) -> Reply:
    """Work a question out in this thread."""
    started, token = time.thread_time(), _deadline.set(time.monotonic() + lane.seconds)
    try:
        module, name, keywords = pickle.loads(request)
        function = getattr(importlib.import_module(module), name).__wrapped__
        with _limits_explained(lane):
            reply = Reply(pickle.dumps(function(**keywords), pickle.HIGHEST_PROTOCOL))
    except Exception as error:
        if not isinstance(error, Refused):  # a fault, whose traceback would not be pickled
            error.add_note(traceback.format_exc())
        reply = Reply(error=error)
    finally:
        _deadline.reset(token)
    return reply._replace(seconds=time.thread_time() - started)


def _answer_here(lane: Lane, request: bytes) -> Reply:
    """For a command or a test, which has nobody to delay."""
    return Reply.of(bytes(answer(lane, request)))


answerer: Answerer = _answer_here


@contextmanager
def answered_by(other: Answerer) -> Iterator[None]:
    """Send this process's questions there."""
    global answerer
    before, answerer = answerer, other
    try:
        yield
    finally:
        answerer = before


@cache
def warm_up() -> None:
    """Have a process for plans start now, once, so that nobody waits a second for the first."""

    def ask_nothing() -> None:
        with suppress(Refused):
            call(None, int)

    threading.Thread(target=ask_nothing, daemon=True).start()


def _ask(lane: Lane, user: Actor, request: bytes) -> Any:
    user_id = user.pk if user else None
    if user_id:
        limits.budget.check(user_id)
    with stepped_aside(), session_lent(), _admissions[lane].turn(user_id):
        reply = answerer(lane, request)
    if user_id:
        limits.budget.charge(user_id, reply.seconds)
    if reply.error:
        raise reply.error
    return pickle.loads(reply.pickled)


@contextmanager
def _limits_explained(lane: Lane) -> Iterator[None]:
    try:
        yield
    except OutOfTime:
        raise limits.TooSlow(lane.seconds) from None
    except MemoryError:
        raise limits.TooBig from None


class _Admission:
    """Counts a lane's questions by user. None is schedweb itself."""

    def __init__(self, lane: Lane) -> None:
        self._lane, self._changed = lane, threading.Condition()
        self._admitted: Counter[int | None] = Counter()
        self._running: Counter[int | None] = Counter()

    @contextmanager
    def turn(self, user_id: int | None) -> Iterator[None]:
        """Wait until the user has a process to spare: one is always left to the others."""
        lane, share = self._lane, max(settings.QUESTION_PROCESSES - 1, 1)
        own = Counter([user_id])
        with self._changed:
            self._refuse_if_full(user_id)
            self._admitted += own
            if not self._changed.wait_for(lambda: self._running[user_id] < share, lane.seconds):
                self._admitted -= own
                raise Busy(lane)
            self._running += own
        try:
            yield
        finally:
            with self._changed:
                self._admitted -= own
                self._running -= own
                self._changed.notify_all()

    def _refuse_if_full(self, user_id: int | None) -> None:
        lane = self._lane
        if user_id and self._admitted[user_id] >= lane.for_each_user:
            raise limits.TooMany(
                f"You have {lane.for_each_user} {lane.name} under way, which is the most at once."
                " Try again when one has its answer.",
                RETRY_SECONDS,
            )
        if self._admitted.total() >= lane.for_all:
            raise Busy(lane)


_admissions = {lane: _Admission(lane) for lane in LANES}
