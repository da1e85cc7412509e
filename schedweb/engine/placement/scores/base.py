"""What every part of a score is."""

from abc import ABC, abstractmethod
from typing import ClassVar

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.state.arrays import Floats

Where = slice | int  # every node, or the one that has just changed; the same code serves both


class Term(ABC):
    """One part of a score, computed for all nodes at once or for the one that just changed."""

    name: ClassVar[str]
    meaning: ClassVar[str]
    always_enters: ClassVar[bool] = False  # otherwise a 0 stays out of the mean
    in_mean: ClassVar[bool] = True  # otherwise it is added to the mean
    local: ClassVar[bool] = True  # whether a placement changes it on its own node only

    def __init__(self, context: PlacementContext) -> None:
        self.context = context

    @abstractmethod
    def applies(self) -> bool: ...

    @abstractmethod
    def score(self, where: Where) -> Floats:
        """The term with one more allocation on each of those nodes. Higher is better."""
