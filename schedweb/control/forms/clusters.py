"""Making, naming and configuring clusters."""

from collections.abc import Mapping
from typing import get_args

from django import forms

from schedweb.control.forms.fields import ParsedField, SectionedForm
from schedweb.control.models import Cluster
from schedweb.control.services.clusters import (
    MAX_RETENTION_DAYS,
    OTHER_SETTINGS,
)
from schedweb.domain.job import DEFAULT_MAX_PRIORITY, MAX_PRIORITY, JobType
from schedweb.formats.durations import seconds, written

MODES = {
    "simulated": "Simulated: what is placed runs at once. For planning and rehearsal",
    "reported": "Reported: your machines or scripts post their status",
}
STRATEGIES = {
    "binpack": "Binpack: fill the fullest node first, as Nomad does",
    "spread": "Spread: fill the emptiest node first",
    "tight": "Tight: leave the least cpu, memory and GPUs stranded",
    "random": "Random: any node that fits, chosen by the seed",
}

_SECTIONS = {
    "Placement": ("strategy", "seed", "oversubscribe_memory", "fair_share"),
    "Preemption": ("preempt", "priority_gap", "max_priority"),
    "Cluster": ("mode", "heartbeat_ttl", "retention_days", "is_default"),
}


class NameForm(forms.Form):
    name = forms.CharField(
        max_length=63,
        help_text="Letters, digits, dots, dashes and underscores.",
        widget=forms.TextInput({"autofocus": True}),
    )


class SchedulingForm(forms.Form):
    mode = forms.ChoiceField(choices=MODES, widget=forms.RadioSelect, initial="simulated")
    strategy = forms.ChoiceField(choices=STRATEGIES, widget=forms.RadioSelect, initial="binpack")


class NewClusterForm(SchedulingForm, NameForm):
    pass


class SettingsForm(SchedulingForm, SectionedForm):
    SECTIONS = _SECTIONS

    preempt = forms.MultipleChoiceField(
        label="Jobs that may evict work of lower priority",
        choices=[(name, name) for name in get_args(JobType)],
        widget=forms.CheckboxSelectMultiple(),
        required=False,
    )
    priority_gap = forms.IntegerField(
        min_value=1, max_value=100, help_text="A victim's priority is at least this much lower."
    )
    max_priority = forms.IntegerField(
        label="Highest priority",
        required=False,
        min_value=DEFAULT_MAX_PRIORITY,
        max_value=MAX_PRIORITY,
        help_text="A job with a higher one is refused. Nomad calls this job_max_priority.",
    )
    seed = forms.IntegerField(min_value=0, help_text="For the random strategy.")
    oversubscribe_memory = forms.BooleanField(
        required=False, help_text="Tasks may use up to their memory_max."
    )
    fair_share = forms.BooleanField(
        required=False,
        help_text="Within a priority, freed room goes to the namespace that has least for its "
        "weight, and not to the oldest job. Nomad does not do this.",
    )
    heartbeat_ttl = ParsedField(
        seconds,
        label="Heartbeat timeout",
        required=False,
        example="30s",
        help_text="In a reported cluster, a node that is silent for this long is marked down.",
    )
    retention_days = forms.FloatField(
        label="Keep history for (days)",
        max_value=MAX_RETENTION_DAYS,
        help_text="Evaluations, events and ended allocations.",
    )
    is_default = forms.BooleanField(
        label="Default cluster",
        required=False,
        help_text="Nomad's clients get this cluster when they name no region.",
    )

    def clean_max_priority(self) -> int:
        return self.cleaned_data["max_priority"] or DEFAULT_MAX_PRIORITY

    def fill(self, cluster: Cluster, *, configure: bool, administer: bool) -> None:
        """Start from the cluster's settings, and lock those that this user cannot change."""
        self.initial = settings_of(cluster)
        if cluster.is_mirror:
            del self.fields["mode"], self.fields["heartbeat_ttl"], self.fields["fair_share"]
        for name, field in self.fields.items():
            field.disabled = not configure or (cluster.is_mirror and name not in OTHER_SETTINGS)
        self.fields["is_default"].disabled = not administer

    def changes(self) -> dict[str, object]:
        return {name: self.cleaned_data[name] for name in self.changed_data if name in self.initial}


def settings_of(cluster: Cluster) -> dict[str, object]:
    settings = cluster.policy.settings | {name: getattr(cluster, name) for name in OTHER_SETTINGS}
    settings["preempt"] = list(cluster.policy.preempt)
    if float(cluster.retention_days).is_integer():
        settings["retention_days"] = int(cluster.retention_days)
    if cluster.heartbeat_ttl is not None:
        settings["heartbeat_ttl"] = written(cluster.heartbeat_ttl)
    return settings


class DeleteForm(forms.Form):
    name = forms.CharField(
        label="Type its name to confirm", widget=forms.TextInput({"autocomplete": "off"})
    )

    def __init__(self, data: Mapping[str, object] | None, cluster: Cluster) -> None:
        super().__init__(data)
        self.cluster = cluster

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["name"] != self.cluster.name:
            raise forms.ValidationError(f'Nothing was deleted: the name is "{self.cluster}".')
