"""What each node costs, by an attribute of its own or by the shape in a file that it matches."""

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress

from schedweb.advice.selection import domains, target_of
from schedweb.domain.errors import Refused
from schedweb.domain.node import Node
from schedweb.engine import Snapshot
from schedweb.explain.words import count
from schedweb.formats.inventory import Inventory
from schedweb.formats.inventory.quantities import price
from schedweb.hcl import quote

PRICE = "price"  # the key in a node's meta, and the column or attribute in a file
# A real machine reports a little less memory than its shape has, so it is matched by these.
_MACHINE_TYPES = (
    "platform.aws.instance-type",
    "platform.azure.vm-size",
    "platform.gce.machine-type",
)


class Prices:
    """Prices are in the user's own currency and period, which schedweb never converts."""

    def __init__(self, snapshot: Snapshot, attribute: str, shapes: Inventory | None) -> None:
        if attribute:
            domains(snapshot, attribute)  # refuses a misspelt one
        self._target = target_of(attribute or PRICE)
        self._units: dict[str, tuple[str, str]] = {}  # the currency and period, and who set each
        self._by_name: dict[str, float] = {}
        self._by_size: dict[Hashable, set[float]] = {}
        for shape in shapes.nodes if shapes else ():
            if (amount := self.of_shape(shape)) is not None:
                self._by_name[shape.name] = amount
                self._by_size.setdefault(_size(shape), set()).add(amount)
        self._unreadable: dict[str, str] = {}
        labels = Counter(node.lookup(self._target) or "" for node in snapshot.nodes)
        for text, _ in labels.most_common():  # so that the odd label is the one left out
            with suppress(ValueError):
                self._amount(text)

    def of_shape(self, shape: Node) -> float | None:
        text = shape.lookup(self._target) or shape.meta.get(PRICE)
        try:
            return self._amount(text) if text else None
        except ValueError as problem:
            raise Refused(f"The price of the shape {quote(shape.name)}: {problem}") from None

    def of(self, node: Node) -> float | None:
        if text := node.lookup(self._target):
            try:
                return self._amount(text)
            except ValueError as problem:  # one bad label must not silence a whole mirror
                self._unreadable[node.name] = str(problem)
                return None
        for attribute in _MACHINE_TYPES:
            if (name := node.attributes.get(attribute, "")) in self._by_name:
                return self._by_name[name]
        alike = self._by_size.get(_size(node), set())
        return min(alike) if len(alike) == 1 else None

    @property
    def notes(self) -> list[str]:
        """About the prices that were asked for so far."""
        for name, problem in self._unreadable.items():
            nodes = count(len(self._unreadable), "node")
            return [f"The price of {nodes} could not be read. That of {name}: {problem}"]
        return []

    def _amount(self, text: str) -> float:
        """Raises ValueError, also for a price that cannot be added to the earlier ones."""
        amount, currency, period = price(text)
        for kind, unit in {"currency": currency, "period": period}.items():
            if unit and (first := self._units.setdefault(kind, (unit, text)))[0] != unit:
                raise ValueError(
                    f"{quote(text)} has another {kind} than {quote(first[1])},"
                    " and nothing is converted."
                )
        return amount


def _size(node: Node) -> Hashable:
    return node.cpu, node.memory, node.gpu_count
