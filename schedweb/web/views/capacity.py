"""The capacity questions. Each is a form whose values are in the URL."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.http.response import HttpResponseBase

from schedweb.advice.capacity.growth import GrowthOption
from schedweb.advice.forecast.answer import ForecastQuestion
from schedweb.advice.margin import Margin
from schedweb.advice.selection import Selection
from schedweb.advice.shapes import Shape
from schedweb.advice.what_if.changes import AddNodes, LoseNodes
from schedweb.control.models import Cluster
from schedweb.control.selectors.what_ifs import what_if_suggestions
from schedweb.control.services import capacity
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey
from schedweb.explain.words import group_name
from schedweb.web.loading_page import takes_a_while
from schedweb.web.pages import Request, cluster_page
from schedweb.web.questions import Context, answered
from schedweb.web.what_if.composer import what_if_url
from schedweb.web.what_if.forms import DerivedForm

LINKED_NODES = 100  # more would not fit in a URL
SHAPES_CHARACTERS = 2_500  # likewise


class ShapeForm(DerivedForm):
    question = Shape


class RemovalForm(DerivedForm):
    question = Selection

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.margin = MarginForm(data)
        self.fields.update(self.margin.fields)


class MarginForm(DerivedForm):
    question = Margin

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields["grow"].required = False


class ForecastForm(MarginForm):
    question = ForecastQuestion

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields["shapes"] = forms.CharField(
            label="Shapes that can be bought",
            help_text="CSV of name, cpu, memory and price, or HCL. Blank offers the present ones.",
            required=False,
            strip=False,
            max_length=SHAPES_CHARACTERS,
            widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
        )


class GroupForm(forms.Form):
    group = forms.ChoiceField(error_messages={"invalid_choice": "There is no such group now."})

    def __init__(self, data: Any, groups: Mapping[str, tuple[JobKey, str]]) -> None:
        super().__init__(data)
        choices = [(value, group_name(*group)) for value, group in groups.items()]
        self.fields["group"].choices = sorted(choices, key=lambda choice: choice[1])  # type: ignore[attr-defined]


@cluster_page()
@takes_a_while("How many more fit?", only_if_asked=True)
def headroom(request: Request, cluster: Cluster) -> HttpResponseBase:
    groups = {
        f"{job.namespace}/{job.id}/{group.name}": (job.key, group.name)
        for job in snapshot_of(cluster).jobs.values()
        if not (job.is_system or job.parent_id)
        for group in job.groups
    }
    form = GroupForm(request.GET or None, groups)

    def answer() -> Context:
        key, group = groups[form.cleaned_data["group"]]
        found = capacity.capacity_headroom(cluster=cluster, user=request.user, job=key, group=group)
        return {"answer": found, "key": key}

    return answered(request, "capacity/headroom.html", form, answer, {"has_groups": bool(groups)})


@cluster_page()
@takes_a_while("Nodes to add")
def growth(request: Request, cluster: Cluster) -> HttpResponseBase:
    form = ShapeForm(request.GET)

    def linked(option: GrowthOption) -> tuple[GrowthOption, str]:
        adding = AddNodes(**(form.given() or {"like": option.like}), count=option.nodes)
        return option, what_if_url(cluster, [adding])

    def answer() -> Context:
        shape = Shape(**form.given()) if form.given() else None
        found = capacity.capacity_growth(cluster=cluster, user=request.user, shape=shape)
        return {"answer": found, "options": list(map(linked, found.options)), "shape": shape}

    return answered(request, "capacity/growth.html", form, answer, _suggestions(cluster))


@cluster_page()
@takes_a_while("Nodes that could go", only_if_asked=True)
def removable(request: Request, cluster: Cluster) -> HttpResponseBase:
    form = RemovalForm(request.GET or None)

    def answer() -> Context:
        among = Selection(**form.given()) if form.given() else None
        margin = Margin(**form.margin.given()) if form.margin.is_valid() else None
        found = capacity.capacity_removable(
            cluster=cluster, user=request.user, among=among, margin=margin
        )
        nodes = snapshot_of(cluster).nodes
        present = (nodes.get(each.node_id) for each in found.nodes)
        names = tuple(nodes.label(node) for node in present if node)
        fits_in_url = 0 < len(names) <= LINKED_NODES
        return {
            "answer": found,
            "what_if": what_if_url(cluster, [LoseNodes(nodes=names)]) if fits_in_url else "",
        }

    return answered(request, "capacity/removable.html", form, answer, _suggestions(cluster))


@cluster_page()
@takes_a_while("Forecast and cost")
def forecast(request: Request, cluster: Cluster) -> HttpResponseBase:
    form = ForecastForm(request.GET)

    def answer() -> Context:
        asked, shapes = ForecastQuestion(**form.given()), form.cleaned_data["shapes"]
        found = capacity.capacity_forecast(
            cluster=cluster, user=request.user, asked=asked, shapes=shapes
        )
        return {"answer": found, "asked": asked}

    return answered(request, "capacity/forecast.html", form, answer, _suggestions(cluster))


def _suggestions(cluster: Cluster) -> Context:
    return {"suggestions": what_if_suggestions(cluster)}
