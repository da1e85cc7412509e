"""Channels, silences and the daily sweep."""

from typing import Any

from django import forms

from schedweb.control import clock
from schedweb.control.access import Actor
from schedweb.control.forms.conflicts import Original
from schedweb.control.forms.fields import ParsedField, SecretField, comma_separated
from schedweb.control.models import Channel, Cluster, Silence
from schedweb.control.models.alerts import DEFAULT_AFTER
from schedweb.control.services.alerts import channels, silences
from schedweb.control.services.alerts.kinds import KINDS
from schedweb.formats.durations import seconds, written


class NewChannelForm(forms.Form):
    name = forms.CharField(max_length=channels.MAX_NAME_LENGTH, help_text="Such as on-call.")
    url = SecretField(
        label="Apprise URL",
        help_text="Such as slack://…, pagerduty://…, mailtos://… or jsons://HOST/PATH."
        " It is stored encrypted, and never shown again.",
    )
    after = ParsedField(
        seconds,
        label="Tell after",
        initial=written(DEFAULT_AFTER),
        help_text="How long trouble must last. A failed deployment is told at once.",
    )
    namespaces = ParsedField(
        comma_separated, example="shop, billing", required=False, help_text="Blank for all."
    )

    @property
    def given(self) -> dict[str, Any]:
        return self.cleaned_data | {"namespaces": self.cleaned_data["namespaces"] or ()}


class EditChannelForm(NewChannelForm):
    name = None  # type: ignore[assignment]
    url = SecretField(label="Apprise URL", required=False, help_text="Blank keeps the stored one.")

    def save(self, user: Actor, channel: Channel) -> None:
        given = self.given | {"url": self.cleaned_data["url"] or None}
        settings = {name: given[name] for name in ("url", "after", "namespaces")}
        channels.channel_update(cluster=channel.cluster, user=user, name=channel.name, **settings)


def channel_original(channel: Channel) -> Original:
    values = {"after": written(channel.after), "namespaces": ", ".join(channel.namespaces)}
    unshown = {"Stored URL": channel.sealed_url}
    return Original(f'The channel "{channel}"', str(channel.pk), values, unshown)


class SilenceForm(forms.Form):
    lasts = ParsedField(seconds, label="For", initial="2h", help_text="Up to 30d.")
    kind = forms.ChoiceField(choices=[("", "Any"), *((k, k) for k in KINDS)], required=False)
    namespace = forms.CharField(max_length=128, required=False, help_text="Blank for any.")
    object = forms.CharField(
        label="About",
        max_length=1024,
        required=False,
        strip=False,
        help_text="The name of a job or reservation. Blank for any.",
    )
    comment = forms.CharField(max_length=500, required=False, help_text="Why, for the others.")

    def create(self, user: Actor, cluster: Cluster) -> Silence:
        given = dict(self.cleaned_data)
        expires_at = clock.now() + given.pop("lasts")
        return silences.silence_create(cluster=cluster, user=user, expires_at=expires_at, **given)


class DailySweepForm(forms.Form):
    attributes = ParsedField(
        comma_separated,
        label="Lose each",
        example="rack, datacenter",
        required=False,
        help_text="Attributes such as rack, datacenter or meta.zone. Blank switches it off.",
    )
