"""A form for each kind of change, derived from the change's own fields."""

from typing import Any, ClassVar

import msgspec
from django import forms
from msgspec.structs import asdict, replace

from schedweb.advice.parameters import Parameter, parameters
from schedweb.advice.what_if import changes
from schedweb.control.forms.fields import (
    ParsedField,
    amount_field,
    comma_separated,
    pairs_field,
    unquoted,
)
from schedweb.control.forms.nodes import capacity_field
from schedweb.domain.job import Source
from schedweb.formats import durations
from schedweb.jobspec import JobRefused, job_source

Values = dict[str, Any]


def _suggesting(known: str) -> forms.TextInput:
    """`known` is one of the page's lists of suggestions."""
    return forms.TextInput({"list": f"known-{known}", "autocomplete": "off", "spellcheck": "false"})


def _field(parameter: Parameter) -> forms.Field:
    details, default = parameter.input, parameter.default
    options: dict[str, Any] = {"label": details.label, "required": parameter.required}
    if details.scale:
        field = capacity_field if details.is_capacity else amount_field
        return field(details.scale, **options)
    options |= {"help_text": details.hint, "initial": _typed(parameter, default)}
    if details.suggest:
        options["widget"] = _suggesting(details.suggest)
    choices = [(choice, choice) for choice in parameter.choices]
    match parameter.kind:
        case "number":
            low, high = details.limits
            options["required"] |= default is not None
            return forms.IntegerField(min_value=low, max_value=high, **options)
        case "flag":
            return forms.BooleanField(**options)
        case "duration":
            return ParsedField(durations.seconds, **options)
        case "choice":
            return forms.ChoiceField(choices=choices, **options)
        case "choices":
            widget = forms.CheckboxSelectMultiple
            return forms.MultipleChoiceField(choices=choices, widget=widget, **options)
        case "names":
            return ParsedField(comma_separated, example="names, with commas", **options)
        case "pairs":
            return _pairs(details.label, details.hint)
        case _:
            return forms.CharField(max_length=1024, **options)


def _typed(parameter: Parameter, value: Any) -> object:
    """A value as someone would have typed it."""
    match parameter.kind:
        case "duration":
            return "" if value is None else durations.written(value)
        case "names":
            return ", ".join(value or ())
        case "pairs":
            return _lines(value or {})
        case _:
            return value


def _pairs(label: str | None, help_text: str) -> ParsedField[tuple[tuple[str, str], ...]]:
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


class DerivedForm(forms.Form):
    """A form with a field for each parameter of `question`."""

    question: ClassVar[type[msgspec.Struct]]
    use_required_attribute = False

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.parameters = [each for each in parameters(self.question) if each.kind != "job"]
        self.fields.update({each.name: _field(each) for each in self.parameters})

    def given(self) -> Values:
        """The values that were filled in, as arguments for `question`."""
        values: Values = {}
        for parameter in self.parameters:
            name, value = parameter.name, self.cleaned_data[parameter.name]
            values = parameter.implied(self[name].value() or "") | values
            if parameter.kind == "choices":
                values[name] = tuple(value)
            elif parameter.kind == "duration":  # blank means no limit, not the default
                values[name] = value
            elif value not in (None, ""):
                values[name] = dict(value) if parameter.kind == "pairs" else value
        return values


class ChangeForm(DerivedForm):
    """The form of one change in a what-if."""

    question: ClassVar[type[changes.Step]]

    @property
    def kind(self) -> str:
        return str(self.question.__struct_config__.tag)

    @property
    def title(self) -> str:
        return self.question.title

    @property
    def about(self) -> str:
        return getattr(self.question, "about", "")

    @classmethod
    def written(cls, step: changes.Step) -> Values:
        """A change as someone would have typed it."""
        return {p.name: _typed(p, getattr(step, p.name)) for p in parameters(cls.question)}

    def step(self) -> changes.Step:
        return self.question(**self.given())


class SubmitForm(ChangeForm):
    question = changes.SubmitJob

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
        given = self.cleaned_data
        attached = given["attached"] or Source("")
        variables = attached.variables | dict(given["variables"] or ())
        source = job_source(given["text"], variables=variables)
        return changes.SubmitJob(
            source=replace(source, var_file=attached.var_file, files=attached.files)
        )


def _form(change: type[changes.Step]) -> type[ChangeForm]:
    if change is changes.SubmitJob:
        return SubmitForm
    return type(f"{change.__name__}Form", (ChangeForm,), {"question": change})


FORMS = {kind: _form(change) for kind, change in changes.KINDS.items()}
