"""With Redis, a web server offers each request for advice to the Celery workers.

The question waits in one Redis list and the answer comes back in another, both encrypted, and the
Celery message only names them. If no worker takes a question soon, the web server takes it back.
So advice goes on while Redis or the workers are away. Plans are never offered: the editor needs
them within milliseconds, from a process whose snapshot is warm.
"""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from typing import Any

from celery import shared_task
from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from schedweb.control import dispatch, limits, questions
from schedweb.control.encryption import encryption_key
from schedweb.control.questions import ADVICE, Answerer, Lane, Reply
from schedweb.site.celery import QUESTION_TASK
from schedweb.site.questions.pool import question_processes

OFFER_SECONDS = 1
SILENCE_SECONDS = 10  # after which a worker that took a question counts as lost
KEPT_SECONDS = 60
_WORKING, _DECLINED = b"working", b"declined"

log = logging.getLogger(__name__)


@contextmanager
def answering(*, through_workers: bool = False) -> Iterator[None]:
    """Have other processes answer this one's questions."""
    with question_processes() as own:
        answerer = _offering(own) if through_workers else own
        with questions.answered_by(answerer):
            yield


def _offering(own: Answerer) -> Answerer:
    def answer(lane: Lane, request: bytes) -> Reply:
        reply = _offer(request) if lane == ADVICE else None
        return own(lane, request) if reply is None else reply

    return answer


def _offer(request: bytes) -> Reply | None:
    """None if no worker has taken it."""
    id, started = uuid.uuid4().hex, time.monotonic()
    try:
        _push(_question_key(id), _cipher().encrypt(request))
        dispatch.send(QUESTION_TASK, id)
        message = _next_message(id, OFFER_SECONDS)
        if message is None and _redis().delete(_question_key(id)):
            return None
    except RedisError as error:
        log.warning("Advice is worked out here: Redis cannot be reached (%s).", error)
        return None
    with suppress(RedisError, InvalidToken):
        message = message or _next_message(id, SILENCE_SECONDS)
        while message == _WORKING:
            message = _next_message(id, SILENCE_SECONDS)
        if message == _DECLINED:
            return None
        if message:
            return Reply.of(_cipher().decrypt(message))
    lost = limits.Interrupted("The worker that was working this out cannot be reached any more.")
    return Reply(error=lost, seconds=time.monotonic() - started)


@shared_task(name=QUESTION_TASK)  # type: ignore[untyped-decorator]
def take_question(id: str) -> None:
    """In a worker: pass the question on to one of its own processes."""
    with suppress(RedisError):  # the web server notices, and tells the user
        if (encrypted := _redis().lpop(_question_key(id))) is None:
            return
        try:
            request = _cipher().decrypt(encrypted)
        except InvalidToken:
            log.warning(
                "A question was declined: its web server has another version or secret key."
            )
            _push(_answer_key(id), _DECLINED)
            return
        with _showing_life(id):
            reply = questions.answerer(ADVICE, request)
        _push(_answer_key(id), _cipher().encrypt(bytes(reply)))


@contextmanager
def _showing_life(id: str) -> Iterator[None]:
    done = threading.Event()

    def show() -> None:
        with suppress(RedisError):
            while not done.wait(SILENCE_SECONDS / 5):
                _push(_answer_key(id), _WORKING)

    threading.Thread(target=show, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _push(key: str, message: bytes) -> None:
    _redis().pipeline().rpush(key, message).expire(key, KEPT_SECONDS).execute()


def _next_message(id: str, seconds: int) -> bytes | None:
    """A second at a time, so that a short timeout can tell when Redis itself has frozen."""
    for _ in range(seconds):
        if popped := _redis().blpop([_answer_key(id)], 1):
            return bytes(popped[1])
    return None


def _question_key(id: str) -> str:
    return f"schedweb.question.{id}"


def _answer_key(id: str) -> str:
    return f"schedweb.answer.{id}"


@cache
def _redis() -> Any:
    timeouts = {"socket_connect_timeout": 2, "socket_timeout": 4}
    return Redis.from_url(settings.REDIS_URL, retry=Retry(NoBackoff(), 1), **timeouts)


@cache
def _cipher() -> Fernet:
    """It also proves the sender, without which whoever can write to Redis could run a pickle.

    Each release has its own key, since another's pickles may mean something else.
    """
    return Fernet(encryption_key(f"questions {version('schedweb')}"))
