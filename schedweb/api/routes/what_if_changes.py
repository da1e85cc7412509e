"""The changes in a what-if's body. Each is read by the serializer that its `kind` names."""

from typing import Any

import msgspec
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema_field
from rest_framework.exceptions import ValidationError
from rest_framework.serializers import Field, ListField

from schedweb.advice.shapes import MAX_ADDED, MAX_GPUS
from schedweb.advice.what_if.changes import DRAIN_DEADLINE, Step, SubmitJob
from schedweb.advice.what_if.play import MAX_CHANGES
from schedweb.api.fields import Body, Duration, Flag, Labels, Text, Whole, Word
from schedweb.api.routes.submissions import JobText, source_of
from schedweb.domain.job import MAX_ALLOCATIONS, MAX_AMOUNT, JobType
from schedweb.domain.policy import Strategy


class _Change(Body):
    kind = Text()


class NodesChange(_Change):
    """It is about the nodes that match every part that is given."""

    nodes = ListField(child=Text(), required=False, help_text="Names or ids.")
    rack = Text(required=False, help_text="Their ${meta.rack}.")
    datacenter = Text(required=False)
    where = Labels(child=Text(allow_blank=True), required=False, help_text="Values by attribute.")


class DrainChange(NodesChange):
    deadline = Duration(
        allow_zero=True, allow_null=True, default=DRAIN_DEADLINE, help_text="null waits for ever."
    )
    ignore_system_jobs = Flag(default=False)


class AddChange(_Change):
    """Give `like`, or `cpu` and `memory`. The rest takes the place of what that node has."""

    count = Whole(1, MAX_ADDED, default=1)
    like = Text(required=False, help_text="A node's name or id.")
    cpu = Whole(1, MAX_AMOUNT, required=False)
    memory = Whole(1, MAX_AMOUNT, required=False)
    disk = Whole(0, MAX_AMOUNT, required=False)
    gpus = Whole(0, MAX_GPUS, required=False)
    datacenter = Text(required=False)
    pool = Text(required=False)
    node_class = Text(required=False, allow_blank=True)
    meta = Labels(child=Text(allow_blank=True), required=False)
    attributes = Labels(child=Text(allow_blank=True), required=False)


class ReleaseChange(_Change):
    reservation = Text()


class SubmitChange(_Change, JobText):
    """A job, as for a plan."""

    expected_version = None  # type: ignore[assignment]
    revision = None  # type: ignore[assignment]


class StopChange(_Change):
    job = Text()
    namespace = Text(default="default")


class ScaleChange(StopChange):
    group = Text(required=False, help_text="It may be left out for a job with one group.")
    count = Whole(0, MAX_ALLOCATIONS)


class SettingsChange(_Change):
    strategy = Word(Strategy, required=False)
    preempt = ListField(child=Word(JobType), required=False, help_text="The types that may evict.")
    priority_gap = Whole(1, 100, required=False)


_KINDS: dict[str, Any] = {
    "drain": DrainChange,
    "lose": NodesChange,
    "eligible": NodesChange,
    "add": AddChange,
    "release": ReleaseChange,
    "submit": SubmitChange,
    "scale": ScaleChange,
    "stop": StopChange,
    "settings": SettingsChange,
}


@extend_schema_field(PolymorphicProxySerializer("WhatIfChange", _KINDS, "kind"))
class AnyChange(Field[Step, object, object, None]):
    def to_internal_value(self, data: object) -> Step:
        kind = data.get("kind") if isinstance(data, dict) else None
        if not isinstance(kind, str) or kind not in _KINDS:
            raise ValidationError(f'Send an object whose "kind" is one of {", ".join(_KINDS)}.')
        given = _KINDS[kind].read(data)
        if kind == "submit":
            return SubmitJob(source=source_of(given))
        step: Step = msgspec.convert(given, Step)
        return step


class WhatIfQuestion(Body):
    changes = ListField(
        child=AnyChange(), min_length=1, max_length=MAX_CHANGES, help_text="Made in this order."
    )
