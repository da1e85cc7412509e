"""Acting once on a form that is sent twice, by a double click, a reload or a retry.

Each rendering of a form has a random key. The first post with that key and those values claims a
row, acts, and stores its answer. Any other waits for that answer and gives it again.
"""

import hashlib
import logging
import time
from collections.abc import Callable

import msgspec
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db import DatabaseError, IntegrityError, transaction
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from msgspec.structs import replace

from schedweb.control import clock
from schedweb.control.encryption import decrypt, encrypt, encryption_key
from schedweb.control.models import Submission
from schedweb.domain.errors import Conflict

FIELD = "submission"
KEPT_SECONDS = 30 * 24 * 3600
SECRET_SECONDS = 30  # a double click shows only its second answer, so that needs the secret too
WAIT_SECONDS = 30
_PAUSE = 0.05

log = logging.getLogger(__name__)


class Answer(msgspec.Struct, frozen=True):
    """What came of a form."""

    url: str = ""
    messages: list[tuple[int, str]] = []  # each with its level
    secret: str = ""


def once(request: HttpRequest, action: Callable[[], Answer]) -> Answer:
    """Act, unless this very post has been acted on, and queue the answer's messages.

    An action that raises has done nothing, so the same post may be tried again.
    """
    answer = _answer(request, action) if request.POST.get(FIELD) else action()
    for level, text in answer.messages:
        messages.add_message(request, level, text)
    return answer


def _answer(request: HttpRequest, action: Callable[[], Answer]) -> Answer:
    sent = _contents(request)
    digest = salted_hmac("schedweb.idempotency", sent, algorithm="sha256").hexdigest()
    # The answer may hold a secret. Its key follows from the post, which is stored nowhere.
    key = encryption_key(sent)
    rows, deadline = Submission.objects.filter(digest=digest), time.monotonic() + WAIT_SECONDS
    while (first := rows.first()) or not _claim(digest):
        if first and (stored := decrypt(first.sealed_answer, key)):
            answer = _repeated(msgspec.json.decode(stored, type=Answer), first.created_at)
            _withdraw(request, answer.messages)
            return answer
        if time.monotonic() > deadline:
            raise Conflict(
                "This form was sent before, and what came of that is not known yet."
                " See whether it was done before you send it again."
            )
        time.sleep(_PAUSE)
    # The action has its own transactions: a slow one must not hold the database's write lock.
    try:
        answer = action()
    except BaseException:
        rows.delete()
        raise
    try:
        rows.update(sealed_answer=encrypt(msgspec.json.encode(answer).decode(), key))
    except DatabaseError:  # it was done, and the claim still keeps it from being done again
        log.exception("A form's answer could not be stored.")
    return answer


def _contents(request: HttpRequest) -> str:
    """Who sent what to where. A form that is changed and sent again is a new request."""
    fields = {name: values for name, values in request.POST.lists() if not name.startswith("csrf")}
    files = {name: list(map(_file_digest, each)) for name, each in request.FILES.lists()}
    sent = (request.user.pk, request.get_full_path(), fields, files)
    return msgspec.json.encode(sent, order="sorted").decode()


def _file_digest(file: "UploadedFile[bytes]") -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return digest.hexdigest()


def _claim(digest: str) -> bool:
    now = clock.now()
    try:
        with transaction.atomic():
            Submission.objects.create(digest=digest, created_at=now)
            Submission.objects.filter(created_at__lt=now - KEPT_SECONDS).delete()
    except IntegrityError:
        return False
    return True


def _repeated(answer: Answer, first_at: float) -> Answer:
    note = "This form was sent more than once, and acted on once."
    if answer.secret and clock.now() - first_at > SECRET_SECONDS:
        answer, note = replace(answer, secret=""), f"{note} Its secret cannot be shown again."
    return replace(answer, messages=[*answer.messages, (messages.INFO, note)])


def _withdraw(request: HttpRequest, repeated: list[tuple[int, str]]) -> None:
    """A second click cancels the page that would have shown the first click's messages."""
    for message in list(messages.get_messages(request)):  # reading them removes them
        if (message.level, message.message) not in repeated:
            messages.add_message(request, message.level, message.message)
