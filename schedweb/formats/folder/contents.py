"""What a folder holds, and the part of it that goes in schedweb.json."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from schedweb.domain.policy import Policy
from schedweb.domain.queue import Waiting
from schedweb.domain.reservation import Reservation
from schedweb.domain.value import Value
from schedweb.engine.state.change import Change
from schedweb.formats.nomad.wire import Document

FORMAT = 1
OURS = "schedweb.json"

V = TypeVar("V", bound=Value)
Reader = Callable[[list[msgspec.Raw]], list[V]]


@dataclass(frozen=True, slots=True)
class Contents:
    change: Change  # from an empty cluster to this one
    settings: dict[str, float | None] = field(default_factory=dict)  # those beside its policy
    notes: tuple[str, ...] = ()


class Ours(msgspec.Struct):
    format: int
    policy: Policy = Policy()
    settings: dict[str, float | None] = {}
    reservations: list[Reservation] = []
    waiting: list[Waiting] = []
    additions: dict[str, Document] = {}


def digest_of(document: object) -> str:
    return hashlib.blake2b(
        msgspec.json.encode(document, order="sorted"), digest_size=12
    ).hexdigest()
