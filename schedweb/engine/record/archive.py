"""A record as bytes, and back.

It is MessagePack under Zstandard, after one byte of format version. The columns that describe
nodes are the same for many records, so each is a blob of its own, named by its digest.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from schedweb.engine.record.entries import Record
from schedweb.engine.state.arrays import Labels

FORMAT_VERSION = 1
_USUAL_WINDOW = 1 << 19  # how far back Zstandard looks for a repeat at level 1

# Its kind, its shape, a number to add to and one to multiply every entry by, and its bytes.
_Array = tuple[str, Sequence[int], int, int, bytes]


class Packed(NamedTuple):
    data: bytes
    blobs: dict[str, bytes]


class _Envelope(msgspec.Struct, array_like=True):
    digests: list[str]
    record: msgspec.Raw


def pack(record: Record) -> Packed:
    blobs: dict[str, bytes] = {}

    def encode(value: object) -> object:
        if isinstance(value, Labels) and value.shared:
            digest, blobs[digest] = _blob(value)
            return digest
        if isinstance(value, Labels):
            return value.values, _pack_array(value.codes)
        if isinstance(value, np.ndarray):
            return _pack_array(value)
        raise NotImplementedError(f"A record cannot hold a {type(value).__name__}.")

    body = msgspec.Raw(msgspec.msgpack.encode(record, enc_hook=encode))
    return Packed(_compress(_Envelope(list(blobs), body)), blobs)


def unpack(
    data: bytes, fetch: Callable[[str], bytes], opened: dict[str, Labels] | None = None
) -> Record:
    """`fetch` gives a blob by its digest. `opened` caches decoded blobs across records."""
    shared = {} if opened is None else opened

    def decode(kind: type, stored: Any) -> object:
        if kind is not Labels:
            return _unpack_array(*stored)
        if not isinstance(stored, str):
            return _labels(*stored)
        if stored not in shared:
            blob = fetch(stored)
            shared[stored] = labels = _labels(*msgspec.msgpack.decode(_decompress(blob)))
            labels.shared, labels.blob = True, (stored, blob)
        return shared[stored]

    envelope = msgspec.msgpack.decode(_decompress(data), type=_Envelope)
    return msgspec.msgpack.decode(envelope.record, type=Record, dec_hook=decode)


def digests(data: bytes) -> set[str]:
    """The blobs that a packed record needs."""
    return set(msgspec.msgpack.decode(_decompress(data), type=_Envelope).digests)


def _compress(content: object) -> bytes:
    plain = msgspec.msgpack.encode(content)
    # A group's failure repeats most of its first checks, which in a large cluster lie far back.
    long_range = len(plain) > _USUAL_WINDOW
    parameters = zstandard.ZstdCompressionParameters(compression_level=1, enable_ldm=long_range)
    compressed = zstandard.ZstdCompressor(compression_params=parameters).compress(plain)
    return bytes([FORMAT_VERSION]) + compressed


def _decompress(data: bytes) -> bytes:
    if data[0] != FORMAT_VERSION:
        raise ValueError(f"This record has format {data[0]}, which needs a newer schedweb.")
    return zstandard.decompress(data[1:])


def _blob(labels: Labels) -> tuple[str, bytes]:
    if labels.blob is None:
        data = _compress((labels.values, _pack_array(labels.codes)))
        labels.blob = hashlib.sha256(data).hexdigest(), data
    return labels.blob


def _labels(values: list[str | None], codes: _Array) -> Labels:
    return Labels(values, _unpack_array(*codes).astype(np.int32))


def _pack_array(array: NDArray[Any]) -> _Array:
    """Scores are kept to six places, each as its difference from the one ranked before it.

    The bytes are grouped by significance, which compresses far better than entry by entry.
    """
    if array.dtype == np.bool_:
        return "bits", array.shape, 0, 1, np.packbits(array).tobytes()
    kind, numbers = "whole", array.ravel()
    if array.dtype.kind == "f":
        steps = np.diff(np.rint(numbers * 1e6).astype(np.int64), prepend=0)
        kind, numbers = "scores", (steps << 1) ^ (steps >> 63)  # the sign as the lowest bit
    least = int(numbers.min()) if array.size else 0
    numbers = numbers - least
    unit = int(np.gcd.reduce(numbers[:64])) or 1
    if unit > 1:
        units = numbers // unit
        numbers, unit = (units, unit) if (units * unit == numbers).all() else (numbers, 1)
    width = np.min_scalar_type(numbers.max(initial=0)).itemsize
    planes = numbers.astype(f"<u{width}").view(np.uint8).reshape(-1, width).T
    return kind, array.shape, least, unit, planes.tobytes()


def _unpack_array(
    kind: str, shape: Sequence[int], least: int, unit: int, data: bytes
) -> NDArray[Any]:
    size, raw = math.prod(shape), np.frombuffer(data, np.uint8)
    if kind == "bits":
        return np.unpackbits(raw, count=size).astype(np.bool_).reshape(shape)
    width = len(raw) // size if size else 1
    numbers = raw.reshape(width, size).T.copy().view(f"<u{width}").astype(np.int64) * unit + least
    if kind == "scores":
        return (np.cumsum((numbers >> 1) ^ -(numbers & 1)) / 1e6).reshape(shape)
    return numbers.reshape(shape)
