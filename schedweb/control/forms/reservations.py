"""The form for a new reservation."""

import re

from django import forms

from schedweb.control.forms.fields import (
    ParsedField,
    amount_field,
    comma_separated,
    lines_field,
    seconds,
    unquoted,
)
from schedweb.control.forms.sections import SectionedForm
from schedweb.domain.errors import Refused
from schedweb.domain.job import Constraint, DeviceRequest
from schedweb.domain.operators import OPERATORS
from schedweb.domain.reservation import Owner, Reservation
from schedweb.formats.inventory.quantities import SIZE, SPEED

_CONSTRAINT = re.compile(r"(?:\$\{([^\s}]+)\}|([^\s=!<>]+))\s*([=!<>]+|\w+)(.*)")
_DEVICE = re.compile(r"(\S.*?)(?: x ?([0-9]{1,9}))?")


def constraint(text: str) -> Constraint:
    """`${meta.tier} = db`. The `${}` may be left out."""
    match = _CONSTRAINT.fullmatch(text.strip())
    if not match or match[3] not in OPERATORS:
        raise ValueError(
            f'"{text}" should be an attribute, an operator and a value, as in meta.tier = db.'
        )
    return Constraint(f"${{{match[1] or match[2]}}}", match[3], unquoted(match[4]))


def device(text: str) -> DeviceRequest:
    """`nvidia/gpu x 2; device.attr.memory >= 16 GiB`."""
    head, *tests = text.split(";")
    if not (match := _DEVICE.fullmatch(" ".join(head.split()))):
        raise ValueError("A device needs a name, such as nvidia/gpu.")
    constraints = tuple(constraint(test) for test in tests if test.strip())
    return DeviceRequest(match[1], int(match[2] or 1), constraints)


def owner(text: str) -> Owner:
    """`postgres* namespace=prod meta.team=db`."""
    pairs = (word.partition("=") for word in re.sub(r" ?= ?", "=", " ".join(text.split())).split())
    parts = {key if equals else "job": value if equals else key for key, equals, value in pairs}
    job, namespace = parts.pop("job", "*"), parts.pop("namespace", "*")
    if unknown := [key for key in parts if not key.startswith("meta.")]:
        raise ValueError(f'"{unknown[0]}" should be job, namespace or meta.KEY.')
    return Owner(job, namespace, {key.removeprefix("meta."): value for key, value in parts.items()})


class ReservationForm(SectionedForm):
    SECTIONS = {
        "Room": ("name", "count", "priority", "cpu", "memory", "disk", "devices"),
        "Where": ("datacenters", "pool", "constraints", "distinct_hosts"),
        "For whom": ("owners", "allocate_once"),
        "How long": ("ttl", "expires_at"),
    }

    name = forms.CharField(max_length=128, widget=forms.TextInput({"autofocus": True}))
    count = forms.IntegerField(min_value=1, initial=1, help_text="How many pieces of room.")
    priority = forms.IntegerField(
        min_value=1, max_value=100, initial=50, help_text="Its place in the queue."
    )
    cpu = amount_field(SPEED, label="CPU for each", initial="1 GHz")
    memory = amount_field(SIZE, label="Memory for each", initial="1 GiB")
    disk = amount_field(SIZE, label="Disk for each", required=False)
    devices = lines_field(
        device,
        example="nvidia/gpu x 2; device.attr.memory >= 16 GiB",
        help_text="One per line: a name, then a count and constraints if it needs them.",
    )
    datacenters = ParsedField(comma_separated, initial="*", help_text="Separated by commas.")
    pool = forms.CharField(initial="default")
    constraints = lines_field(constraint, example="meta.tier = db", help_text="One per line.")
    distinct_hosts = forms.BooleanField(label="Each piece on a different node", required=False)
    owners = lines_field(
        owner,
        example="postgres* namespace=prod meta.team=db",
        help_text="The jobs that may use it, one pattern per line. Blank keeps the room free.",
    )
    allocate_once = forms.BooleanField(
        label="Use each piece once",
        initial=True,
        required=False,
        help_text="Otherwise the room is held again when its owner ends.",
    )
    ttl = ParsedField(
        seconds, label="Expires after", required=False, example="24h", help_text="Blank for never."
    )
    expires_at = forms.DateTimeField(
        label="Or expires at (UTC)",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}),
    )

    def reservation(self, now: float) -> Reservation:
        given = {name: value for name, value in self.cleaned_data.items() if value is not None}
        if {"ttl", "expires_at"} <= given.keys():
            raise Refused("Give either how long it lasts or when it expires, not both.")
        if "expires_at" in given:
            given["expires_at"] = given["expires_at"].timestamp()
        elif "ttl" in given:
            given["expires_at"] = now + given.pop("ttl")
        return Reservation(**given)
