"""Arrays with an entry for each node."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Codes = NDArray[np.int32]
Rows = slice | Ints  # which nodes to look at

ALL = slice(None)


class Labels:
    """A column of text, dictionary-encoded. None is a value that a node lacks."""

    __slots__ = ("blob", "codes", "shared", "values")

    def __init__(self, values: list[str | None], codes: Codes, *, shared: bool = False) -> None:
        self.values = values
        self.codes = codes
        self.shared = shared  # many records point at one stored copy
        self.blob: tuple[str, bytes] | None = None  # that copy and its digest, once made

    @classmethod
    def encode(cls, texts: Iterable[str | None], *, shared: bool = False) -> "Labels":
        seen: dict[str | None, int] = {}
        codes = np.array([seen.setdefault(text, len(seen)) for text in texts], np.int32)
        return cls(list(seen), codes, shared=shared)

    @classmethod
    def sparse(cls, size: int, texts: dict[int, str], default: str | None = None) -> "Labels":
        """A column that is `default` except in the given rows."""
        known = cls.encode([default, *texts.values()])
        codes = np.zeros(size, np.int32)
        codes[list(texts)] = known.codes[1:]
        return cls(known.values, codes)

    def where(self, test: Callable[[str | None], bool]) -> Mask:
        """Which nodes pass, asking once for each distinct value."""
        return np.array([test(value) for value in self.values], np.bool_)[self.codes]

    def renamed(self, rename: Callable[[str], str]) -> "Labels":
        """Values that get the same text become one."""
        merged = Labels.encode(value and rename(value) for value in self.values)
        return Labels(merged.values, merged.codes[self.codes])

    def lacking(self) -> Mask:
        """Which nodes have no value."""
        lacking: Mask = self.codes == (self.values.index(None) if None in self.values else -1)
        return lacking

    def __getitem__(self, row: int) -> str | None:
        return self.values[int(self.codes[row])]

    def __len__(self) -> int:
        return len(self.codes)
