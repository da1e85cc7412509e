"""What every action declares."""

from collections.abc import Iterable
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from django import forms

from schedweb.control.forms.conflicts import Original
from schedweb.control.models import Cluster, User
from schedweb.control.write.transaction import Outcome

R = TypeVar("R")


class Result(NamedTuple):
    """What came of an action."""

    message: str
    made: Outcome | Cluster | None = None  # a job's change or a new cluster, to be shown next


class Action(Generic[R]):
    """One operation on one row: its words, when it is offered, its form and its service."""

    name: ClassVar[str]  # unique for its model; "delete" is also the admin's delete view
    title: ClassVar[str]  # on the button that offers it
    button: ClassVar[str] = ""  # on the button that confirms it, if that differs
    form: ClassVar[type[forms.Form]] = forms.Form
    is_dangerous: ClassVar[bool] = True

    def __init__(self, row: R) -> None:
        self.row = row

    @property
    def cluster(self) -> Cluster:
        row: Any = self.row
        cluster: Cluster = row if isinstance(row, Cluster) else row.cluster
        return cluster

    def is_offered(self) -> bool:
        """Whether the row's page has its button. The service still makes its own checks."""
        return True

    def question(self) -> str:
        """The heading of the page that asks first."""
        return f"{self.title} {self.row}?"

    def effects(self) -> list[str]:
        """What going ahead will do. With none, it acts without asking. May raise Refused."""
        return []

    def original(self, cluster: Cluster) -> Original | None:
        """What must not change between asking and acting, as it is in `cluster` now."""
        return None

    def run(self, user: User, form: Any) -> Result:
        """Call the service, with the valid form."""
        raise NotImplementedError


def offered(actions: Iterable[type[Action[R]]], row: R) -> dict[str, str]:
    """The titles of those that the row's page offers, by name."""
    return {action.name: action.title for action in actions if action(row).is_offered()}
