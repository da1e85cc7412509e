"""The answer to a change that the scheduler may have to follow up."""

from msgspec import Struct

from schedweb.control.write.transaction import Outcome


class Receipt(Struct):
    """`index` is the cluster's after the change; `evaluations` are those that it asked for."""

    index: int
    evaluations: list[str]

    @classmethod
    def of(cls, outcome: Outcome) -> "Receipt":
        return cls(outcome.index, list(outcome.evaluations.values()))
