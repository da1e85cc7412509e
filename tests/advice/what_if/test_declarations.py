"""A change is declared once, and the API, the pages and the command line all read it."""

from typing import Annotated, ClassVar

import pytest

from schedweb.advice.parameters import Input
from schedweb.advice.shapes import prototype
from schedweb.advice.what_if.changes import KINDS, AddNodes
from schedweb.api.routes.what_if_changes import DerivedBody
from schedweb.cli.what_if_changes import read_change
from schedweb.domain.errors import Refused
from schedweb.domain.value import Value
from schedweb.engine import Change, Snapshot
from schedweb.web.what_if.forms import ChangeForm
from tests.builders import node


class Restart(Value, frozen=True, kw_only=True, tag_field="kind", tag="restart"):
    title: ClassVar[str] = "Restart a job"

    job: Annotated[str, Input(positional=True)]
    at_once: Annotated[int, Input(limits=(1, 5))] = 1
    pause: float | None = 60.0


class RestartBody(DerivedBody):
    question = Restart


class RestartForm(ChangeForm):
    question = Restart


@pytest.fixture(autouse=True)
def _listed(monkeypatch):
    monkeypatch.setitem(KINDS, "restart", Restart)


def test_every_surface_reads_a_new_kind_of_change():
    expected = Restart(job="api", at_once=3, pause=120)
    given = {"job": "api", "at_once": 3, "pause": "2m"}
    form = RestartForm(given)

    assert form.is_valid()
    assert form.step() == expected
    assert RestartForm.written(expected) == given
    assert Restart(**RestartBody.read(given)) == expected
    assert read_change("restart api at_once=3 pause=2m", None, None) == expected


def test_every_surface_keeps_to_its_limits():
    given = {"job": "api", "at_once": 6}
    body = RestartBody(data=given)

    assert not body.is_valid()
    assert list(body.errors) == list(RestartForm(given).errors) == ["at_once"]
    with pytest.raises(Refused, match="at_once is a whole number from 1 to 5"):
        read_change("restart api at_once=6", None, None)


@pytest.mark.parametrize("like", ["", "a"])
@pytest.mark.parametrize(("stated", "cores"), [("", 8), ("4", 4)])
def test_an_added_node_has_the_cores_that_its_cpu_counts(like, stated, cores):
    given = {"count": "1", "like": like, "cpu": "8x2.4GHz", "cores": stated, "memory": "8GiB"}
    form = type("AddForm", (ChangeForm,), {"question": AddNodes})(given)
    assert form.is_valid()
    typed = " ".join(f"{name}={value}" for name, value in given.items() if value)
    assert form.step() == read_change(f"add {typed}", None, None)
    added = prototype(Snapshot().apply(Change.of(node("a"))), form.step())
    assert (added.cpu, len(added.cores)) == (19_200, cores)
