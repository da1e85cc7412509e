"""A form for each kind of change. Its fields have the names of the change's own."""

from typing import Any, ClassVar, get_args

import msgspec
from django import forms
from msgspec.structs import asdict, replace

from schedweb.advice.shapes import MAX_ADDED, MAX_GPUS
from schedweb.advice.what_if import changes
from schedweb.control.forms.fields import (
    ParsedField,
    amount_field,
    comma_separated,
    pairs_field,
    unquoted,
)
from schedweb.control.forms.nodes import DrainForm, capacity_field
from schedweb.domain.job import MAX_ALLOCATIONS, JobType, Source
from schedweb.domain.policy import Strategy
from schedweb.formats import durations
from schedweb.formats.inventory.quantities import SIZE, SPEED
from schedweb.jobspec import JobRefused, job_source

Values = dict[str, Any]


def _suggesting(known: str) -> forms.TextInput:
    """`known` is one of the page's lists of suggestions."""
    return forms.TextInput({"list": f"known-{known}", "autocomplete": "off", "spellcheck": "false"})


def _name(known: str, **options: Any) -> forms.CharField:
    return forms.CharField(max_length=1024, widget=_suggesting(known), **options)


def _pairs(label: str, help_text: str) -> ParsedField[tuple[tuple[str, str], ...]]:
    field = pairs_field(label=label, help_text=help_text)
    field.widget.attrs["rows"] = 1
    return field


def _lines(pairs: dict[str, str]) -> str:
    return "\n".join(
        f"{key} = {value}" if unquoted(value) == value else f'{key} = "{value}"'
        for key, value in pairs.items()
    )


def _fits_a_line(value: str) -> bool:
    return value.splitlines() in ([], [value])


class ChangeForm(forms.Form):
    change: ClassVar[type[changes.Step]]
    title: ClassVar[str]
    about: ClassVar[str] = ""
    use_required_attribute = False

    @classmethod
    def kind(cls) -> str:
        return str(cls.change.__struct_config__.tag)

    @classmethod
    def written(cls, step: changes.Step) -> Values:
        """A change as someone would have typed it."""
        return {n: _lines(v) if isinstance(v, dict) else v for n, v in asdict(step).items()}

    def step(self) -> changes.Step:
        return self.change(**self.given())

    def given(self) -> Values:
        values = {name: v for name, v in self.cleaned_data.items() if v not in (None, "", [])}
        pairs = values.keys() & {"where", "meta", "attributes", "variables"}
        return values | {name: dict(values[name]) for name in pairs}


class _NodesForm(ChangeForm):
    about = "the nodes that match all that you fill in"
    nodes = ParsedField(
        comma_separated, required=False, widget=_suggesting("nodes"), example="names, with commas"
    )
    rack = _name("racks", required=False)
    datacenter = _name("datacenters", required=False)
    where = _pairs("Other attributes", "One per line, such as class = gpu or meta.disk = ssd.")

    @classmethod
    def written(cls, step: changes.Step) -> Values:
        values = super().written(step)
        return values | {"nodes": ", ".join(values["nodes"])}


class DrainNodesForm(DrainForm, _NodesForm):
    change, title = changes.DrainNodes, "Drain nodes"

    @classmethod
    def written(cls, step: changes.Step) -> Values:
        values = super().written(step)
        deadline = values["deadline"]
        return values | {"deadline": "" if deadline is None else durations.written(deadline)}

    def given(self) -> Values:
        return super().given() | {"deadline": self.cleaned_data["deadline"]}


class LoseNodesForm(_NodesForm):
    change, title = changes.LoseNodes, "Lose nodes"


class EligibleForm(_NodesForm):
    change, title = changes.MakeEligible, "Make nodes eligible"


class AddNodesForm(ChangeForm):
    change, title = changes.AddNodes, "Add nodes"
    about = "copies of a node, or of a size; what you fill in takes the place of that node's"
    count = forms.IntegerField(min_value=1, max_value=MAX_ADDED, initial=1)
    like = _name("nodes", label="Like the node", required=False)
    cpu = capacity_field(SPEED, label="CPU", required=False)
    memory = capacity_field(SIZE, required=False)
    disk = amount_field(SIZE, required=False)
    gpus = forms.IntegerField(label="GPUs", min_value=0, max_value=MAX_GPUS, required=False)
    datacenter = _name("datacenters", required=False)
    pool = _name("pools", required=False)
    node_class = _name("classes", label="Class", required=False)
    meta = _pairs("Meta", "One per line, such as rack = r9.")
    attributes = _pairs("Attributes", "One per line, such as kernel.name = linux.")


class ReleaseForm(ChangeForm):
    change, title = changes.ReleaseReservation, "Release a reservation"
    reservation = _name("reservations")


class SubmitForm(ChangeForm):
    change, title = changes.SubmitJob, "Submit a job"
    about = "a new one, or a new version of one"
    text = forms.CharField(
        label="Job file", strip=False, widget=forms.Textarea({"rows": 10, "spellcheck": "false"})
    )
    variables = _pairs("Variables", "One per line, as name = value.")
    # What came with a job from the editor or the API, and has no field here.
    attached = ParsedField(
        msgspec.json.Decoder(Source).decode, required=False, widget=forms.HiddenInput
    )

    @classmethod
    def written(cls, step: changes.Step) -> Values:
        source = asdict(step)["source"]
        shown = {name: value for name, value in source.variables.items() if _fits_a_line(value)}
        others = {name: value for name, value in source.variables.items() if name not in shown}
        attached = msgspec.json.encode(replace(source, text="", variables=others)).decode()
        return {"text": source.text, "variables": _lines(shown), "attached": attached}

    def clean(self) -> None:
        try:
            if not self.errors:
                changes.SubmitJob.job(self.step())
        except JobRefused as refusal:
            self.add_error("text", str(refusal).splitlines())

    def step(self) -> changes.SubmitJob:
        given = self.given()
        attached = given.get("attached", Source(""))
        variables = attached.variables | given.get("variables", {})
        source = job_source(given["text"], variables=variables)
        return changes.SubmitJob(
            source=replace(source, var_file=attached.var_file, files=attached.files)
        )


class StopForm(ChangeForm):
    change: ClassVar[type[changes.Step]] = changes.StopJob
    title = "Stop a job"
    job = _name("jobs")
    namespace = _name("namespaces", initial="default", required=False)


class ScaleForm(StopForm):
    change, title = changes.ScaleJob, "Scale a job"
    group = forms.CharField(max_length=1024, required=False, help_text="If it has several.")
    count = forms.IntegerField(min_value=0, max_value=MAX_ALLOCATIONS)


class SettingsForm(ChangeForm):
    change, title = changes.ChangeSettings, "Change the settings"
    about = "they bear on the changes after this one, and on work that waits"
    strategy = forms.ChoiceField(choices=[(name, name) for name in get_args(Strategy)])
    priority_gap = forms.IntegerField(min_value=1, max_value=100)
    preempt = forms.MultipleChoiceField(
        label="Job types that may evict",
        choices=[(name, name) for name in get_args(JobType)],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )

    def given(self) -> Values:
        return super().given() | {"preempt": tuple(self.cleaned_data["preempt"])}


FORMS: dict[str, type[ChangeForm]] = {
    form.kind(): form
    for form in (
        *(DrainNodesForm, LoseNodesForm, AddNodesForm, EligibleForm),
        *(SubmitForm, ScaleForm, StopForm, ReleaseForm, SettingsForm),
    )
}
