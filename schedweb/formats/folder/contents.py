"""What a folder holds, and the part of it that goes in schedweb.json."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec

from schedweb.domain.policy import Policy
from schedweb.engine import Change, kinds
from schedweb.formats.nomad.wire import Document

FORMAT = 1
MANIFEST = "schedweb.json"
# Each kind that has no file of Nomad's is a list in the manifest, under the kind's name.
MANIFEST_KINDS = [
    kind
    for kind in kinds.KINDS
    if kind not in (kinds.NODES, kinds.JOBS, kinds.ALLOCATIONS, kinds.DEPLOYMENTS)
]

Reader = Callable[[list[msgspec.Raw]], list[kinds.V]]


@dataclass(frozen=True, slots=True)
class Contents:
    """A whole cluster, as it is exported and imported."""

    change: Change  # from an empty cluster to this one
    settings: dict[str, float | None] = field(default_factory=dict)  # those beside its policy
    notes: tuple[str, ...] = ()


class Manifest(msgspec.Struct):
    """schedweb.json, without its lists of `MANIFEST_KINDS`."""

    format: int
    mapping_version: int = 0  # of the mapping that derived the jobs' fields in `additions`
    policy: Policy = Policy()
    settings: dict[str, float | None] = {}
    additions: dict[str, Document] = {}  # by a document's digest, the fields that it cannot hold


def digest_of(document: object) -> str:
    return hashlib.blake2b(
        msgspec.json.encode(document, order="sorted"), digest_size=12
    ).hexdigest()
