"""About how much memory a snapshot takes."""

import msgspec

from schedweb.engine import Snapshot, kinds

_SAMPLES = 32  # of each kind
# Fitted with tracemalloc to the benchmarks' clusters. A test holds the estimate to the truth.
_BYTES_FOR_EACH_VALUE = 700
_BYTES_FOR_EACH_ENCODED_BYTE = 2.5


def megabytes_of(snapshot: Snapshot) -> float:
    """From the number of values of each kind, and the encoded length of a sample of them."""
    total = 0.0
    for kind in kinds.KINDS:
        if values := list(snapshot.values(kind)):
            sample = values[:: max(len(values) // _SAMPLES, 1)]
            length = len(msgspec.json.encode(sample)) / len(sample)
            total += len(values) * (_BYTES_FOR_EACH_VALUE + _BYTES_FOR_EACH_ENCODED_BYTE * length)
    return total / 2**20
