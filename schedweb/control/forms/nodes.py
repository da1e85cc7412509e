"""Adding and draining nodes."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms

from schedweb.control.forms.fields import (
    ParsedField,
    amount_field,
    comma_separated,
    pairs_field,
)
from schedweb.domain.text import ENCODING_CHOICES
from schedweb.formats.durations import seconds
from schedweb.formats.inventory import MAX_BYTES, MAX_NODES, Inventory, read_inventory
from schedweb.formats.inventory.quantities import SIZE, SPEED, Scale, capacity, core_count
from schedweb.formats.problems import Problem, Unreadable

_EXAMPLE = """\
node "web" {
  count      = 12
  datacenter = ["east", "west"]
  cpu        = "16 GHz"
  memory     = "32 GiB"
  meta       = { rack = ["r1", "r2", "r3"] }
}"""


def capacity_field(scale: Scale, **options: Any) -> ParsedField[int]:
    """A node's cpu or memory, read as an inventory's is: a bare 16 is refused as a missing unit."""
    field = amount_field(scale, **options)
    field.parse = lambda text: capacity(text, scale)
    return field


class InventoryForm(forms.Form):
    file = forms.FileField(label="Choose or drop a file", required=False, allow_empty_file=True)
    encoding = forms.ChoiceField(
        choices=ENCODING_CHOICES, required=False, help_text="Of a text file, such as a CSV."
    )
    text = forms.CharField(
        label="Or paste it",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 10, "placeholder": _EXAMPLE, "spellcheck": "false"}),
    )

    def inventory(self) -> Inventory:
        return self.reader()()

    def reader(self) -> Callable[[], Inventory]:
        """The reading itself, which a preview leaves to a question process."""
        file, text = self.cleaned_data["file"], self.cleaned_data["text"]
        if bool(file) == bool(text.strip()):
            raise Unreadable("Either choose a file or paste an inventory.")
        if file:
            file.seek(0)  # it may have been read before
            encoding = self.cleaned_data["encoding"]
            return partial(read_inventory, file.read(MAX_BYTES + 1), file.name, encoding)
        return partial(read_inventory, text.encode(), encoding="utf-8")


class ShapeForm(forms.Form):
    name = forms.CharField(
        initial="node", help_text="They are numbered, after any that exist: node-01, node-02."
    )
    count = forms.IntegerField(min_value=1, max_value=MAX_NODES, initial=3)
    datacenter = ParsedField(
        comma_separated, label="Datacenters", initial="dc1", help_text="Several take turns."
    )
    cpu = capacity_field(SPEED, label="CPU", initial="8 GHz")
    memory = capacity_field(SIZE, initial="16 GiB")
    disk = amount_field(SIZE, initial="200 GiB")
    pool = forms.CharField(initial="default")
    node_class = forms.CharField(label="Class", required=False)
    drivers = ParsedField(
        comma_separated,
        required=False,
        example="docker, exec",
        help_text="Blank for the usual ones.",
    )
    meta = pairs_field(example="rack = r1", help_text="One key and value per line.")

    def clean(self) -> None:
        for name, value in list(self.cleaned_data.items()):
            if "${" in str(value):
                self.add_error(name, 'This is plain text, so it cannot hold "${".')

    def inventory(self, first: int) -> Inventory:
        """By way of an inventory's text, so that both ways of adding nodes share defaults."""
        given = self.cleaned_data
        settings = {
            **{name: given[name] for name in ("count", "datacenter", "pool", "drivers")},
            "cpu": f"{given['cpu']} MHz",
            "cores": core_count(self["cpu"].value()),
            "memory": f"{given['memory']} MB",
            "disk": f"{given['disk']} MB",
            "class": given["node_class"],
            "meta": dict(given["meta"] or ()),
        }
        lines = [f"{key} = {_literal(value)}" for key, value in settings.items() if value]
        name = f'name = format("%s-%02d", {_literal(given["name"])}, {first} + count.index)'
        text = "\n".join(['node "shape" {', name, *lines, "}"])
        try:
            return read_inventory(text.encode(), "shape.hcl", "utf-8")
        except Unreadable as refusal:  # nobody has seen that text, so its lines would mislead
            raise Unreadable(Problem(each.message) for each in refusal.problems) from None


class DrainForm(forms.Form):
    deadline = ParsedField(
        seconds,
        initial="1h",
        required=False,
        help_text="What is left then is stopped. Blank waits for ever; 0 stops everything now.",
    )
    ignore_system_jobs = forms.BooleanField(label="Leave system jobs running", required=False)


def _literal(value: object) -> str:
    """JSON is HCL too, once its strings cannot start a template."""
    return json.dumps(value, ensure_ascii=False).replace("%{", "%%{")
