"""Keeping a save that was made from an old view from overwriting newer work.

A page carries the token of the `Revision` that it read. The save reads the revision again under
the lock that it writes under, and calls `require`.
"""

from typing import NamedTuple

import msgspec
from django.core import signing
from django.utils.crypto import salted_hmac

from schedweb.domain.errors import Conflict

Value = str | bool | list[str]

_SALT = "schedweb.revisions"


class Revision(msgspec.Struct, frozen=True):
    """Exactly what a page read of one thing."""

    subject: str  # starts a sentence, as in 'The job "web"'
    incarnation: str  # differs for another thing that is made under the same name
    values: dict[str, Value]  # by name; use `fingerprint` for what must not be shown

    @property
    def token(self) -> str:
        """It holds the values, so that a conflict can say what they were."""
        return signing.Signer(salt=_SALT).sign_object(msgspec.to_builtins(self), compress=True)

    @classmethod
    def of_token(cls, token: str) -> "Revision | None":
        try:
            return msgspec.convert(signing.Signer(salt=_SALT).unsign_object(token), cls)
        except signing.BadSignature:
            return None


class Difference(NamedTuple):
    name: str
    before: Value
    now: Value


class Stale(Conflict):
    """What a page read has changed since. `seen` is None if its token cannot be read."""

    def __init__(self, seen: Revision | None, current: Revision) -> None:
        if seen is None:
            what = "may have changed"
        elif seen.incarnation != current.incarnation:
            what = "was deleted, and another made under its name,"
        else:
            what = "has changed"
        super().__init__(f"{current.subject} {what} since you last saw it.")
        self.seen, self.current = seen, current

    @property
    def differences(self) -> list[Difference]:
        if self.seen is None:
            return []
        before, now = self.seen.values, self.current.values
        pairs = (Difference(name, before.get(name, ""), now.get(name, "")) for name in before | now)
        return [pair for pair in pairs if pair.before != pair.now]


def require(token: str, current: Revision) -> None:
    """Raise `Stale` unless the token is of `current`, which was read under the write's lock."""
    seen = Revision.of_token(token)
    if seen is None or (seen.incarnation, seen.values) != (current.incarnation, current.values):
        raise Stale(seen, current)


def fingerprint(*content: object) -> str:
    """A short text that differs whenever the content does, and does not reveal it."""
    encoded = msgspec.json.encode(_with_defaults(content), order="deterministic")
    return salted_hmac(_SALT, encoded, algorithm="sha256").hexdigest()[:16]


def _with_defaults(value: object) -> object:
    """msgspec omits a default only if it is that very object, which pickling changes."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    if isinstance(value, dict):
        return {key: _with_defaults(each) for key, each in value.items()}
    return list(map(_with_defaults, value)) if isinstance(value, list | tuple) else value
