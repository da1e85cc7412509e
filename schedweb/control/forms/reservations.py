"""The form for a new reservation."""

import re
import shlex
from itertools import chain

from django import forms

from schedweb.control.forms.fields import (
    ParsedField,
    SectionedForm,
    amount_field,
    comma_separated,
    lines_field,
    unquoted,
)
from schedweb.domain.errors import Refused
from schedweb.domain.job import Constraint, DeviceRequest
from schedweb.domain.operators import OPERATORS
from schedweb.domain.reservation import Owner, Reservation
from schedweb.formats.durations import seconds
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


def owners(text: str) -> tuple[Owner, ...]:
    """`postgres*, pgbouncer namespace=prod meta.team=db`: an owner for each job that is named."""
    jobs: list[str] = []
    parts: dict[str, str] = {}
    for word in shlex.split(re.sub(r" ?= ?", "=", " ".join(text.split()))):
        key, equals, value = word.partition("=")
        if not equals or key == "job":
            jobs += comma_separated(value if equals else word)
        elif key != "namespace" and not key.startswith("meta."):
            raise ValueError(f'"{key}" should be job, namespace or meta.KEY.')
        elif key in parts or re.search("[,;]" if key == "namespace" else "[,;]$", value):
            raise ValueError(f'"{key}" takes one value. Give each owner a line of its own.')
        else:
            parts[key] = value
    if not jobs and not parts:
        raise ValueError("Name a job, or write * for any.")
    namespace = parts.pop("namespace", "*")
    meta = {key.removeprefix("meta."): value for key, value in parts.items()}
    return tuple(Owner(job, namespace, meta) for job in dict.fromkeys(jobs or ["*"]))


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
        owners,
        example="postgres* namespace=prod meta.team=db",
        help_text="Jobs that may use it, with commas or on several lines. Blank keeps it free.",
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

    def clean_owners(self) -> tuple[Owner, ...]:
        return tuple(chain.from_iterable(self.cleaned_data["owners"] or ()))

    def reservation(self, now: float) -> Reservation:
        given = {name: value for name, value in self.cleaned_data.items() if value is not None}
        if {"ttl", "expires_at"} <= given.keys():
            raise Refused("Give either how long it lasts or when it expires, not both.")
        if "expires_at" in given:
            given["expires_at"] = given["expires_at"].timestamp()
        elif "ttl" in given:
            given["expires_at"] = now + given.pop("ttl")
        return Reservation(**given)
