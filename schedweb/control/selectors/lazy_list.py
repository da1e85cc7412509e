"""A long list whose items are made only when they are looked at, a page at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

K = TypeVar("K")
T = TypeVar("T")

_BATCH = 500


class LazyList(Sequence[T]):
    def __init__(self, keys: Sequence[K], make: Callable[[Sequence[K]], list[T]]) -> None:
        self._keys: Sequence[Any] = keys
        self._make: Callable[[Sequence[Any]], list[T]] = make

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[T]:
        for start in range(0, len(self), _BATCH):
            yield from self[start : start + _BATCH]

    @overload
    def __getitem__(self, at: int) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> list[T]: ...
    def __getitem__(self, at: int | slice) -> T | list[T]:
        if isinstance(at, slice):
            return self._make(self._keys[at])
        return self._make([self._keys[at]])[0]
