"""A cluster's alerts and silences, its channels and their messages."""

from functools import partial

from django import forms
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters

from schedweb.control import access
from schedweb.control.access import Ability
from schedweb.control.forms.alerts import (
    DailySweepForm,
    EditChannelForm,
    NewChannelForm,
    SilenceForm,
    channel_original,
)
from schedweb.control.models import Alert, Cluster, Delivery
from schedweb.control.selectors import alerts
from schedweb.control.services.alerts import channels, daily_sweeps, silences
from schedweb.control.services.alerts.kinds import KINDS
from schedweb.explain.words import count, moment
from schedweb.web.actions import Done, Prompt, act, ask, posted
from schedweb.web.export import iso_time
from schedweb.web.pages import ANY_NAMESPACE, Request, cluster_page, show
from schedweb.web.tables import Column, Filter, Table

ALERTS = Table[Alert](
    "alerts",
    "alerts/row.html",
    [
        Column("State"),
        Column("About", "object"),
        Column("What is wrong"),
        Column("Since", "since"),
        Column("Action", style="num"),
    ],
    csv={
        "state": lambda alert: alert.state,
        "kind": lambda alert: alert.kind,
        "namespace": lambda alert: alert.namespace,
        "object": lambda alert: alert.object,
        "since": lambda alert: iso_time(alert.since),
        "resolved": lambda alert: iso_time(alert.resolved_at),
        "message": lambda alert: alert.message,
    },
)
MESSAGES = Table[Delivery](
    "messages",
    "alerts/delivery_row.html",
    [
        Column("State"),
        Column("Channel"),
        Column("Message"),
        Column("Written", "created_at"),
        Column("Action", style="num"),
    ],
    size=20,
)


@cluster_page()
def alert_list(request: Request, cluster: Cluster) -> HttpResponseBase:
    state = Filter.of(request, "state", "State", {"": "State: any"} | {s: s for s in alerts.STATES})
    kind = Filter.of(request, "kind", "Kind", list(KINDS))
    rows = alerts.alerts_of(cluster, *filter(None, [state.value]))
    rows = rows.filter(kind=kind.value) if kind.value else rows
    listing = ALERTS.of_query(request, rows, ["object", "summary", "cause"], [state, kind])
    request.layout.namespace = ANY_NAMESPACE
    in_force = list(alerts.silences_of(cluster.unscoped()))  # one for all namespaces counts too
    namespaces = {each.namespace for each in in_force} | {row.namespace for row in listing.page}
    operates = partial(access.can_in, request.user, Ability.OPERATE, cluster)
    context = {
        "alerts": listing,
        "operated": {name for name in namespaces if operates(name or None)},
        "silences": [each for each in in_force if cluster.shows(each.namespace)],
        "silenced": {row.pk: alerts.silenced_until(row, in_force) for row in listing.page},
        "channels": list(alerts.channels_of(cluster)),
    }
    return show(request, "alerts/list.html", context)


@cluster_page(Ability.OPERATE)
def silence_new(request: Request, cluster: Cluster) -> HttpResponseBase:
    back = reverse("alerts", args=[cluster.name])

    def create(form: SilenceForm) -> Done:
        silence = form.create(request.user, cluster)
        return Done(f"Silenced {silence} until {moment(silence.expires_at)}.", back)

    effects = [
        "No channel is told of new alerts that match all that you fill in. They are still listed,"
        " and any that last beyond the silence are told then."
    ]
    initial = {name: request.GET.get(name, "") for name in ("kind", "namespace", "object")}
    form = SilenceForm(posted(request), initial=initial)
    return ask(request, Prompt("Silence alerts", "Silence", back, effects), form, create)


@cluster_page(Ability.OPERATE)
def silence_end(request: Request, cluster: Cluster, id: int) -> HttpResponseBase:
    back = reverse("alerts", args=[cluster.name])

    def end() -> Done:
        silence = silences.silence_end(cluster=cluster, user=request.user, id=id)
        return Done(f"Ended the silence of {silence}.", back)

    return act(request, back, end)


@cluster_page()
def channel_list(request: Request, cluster: Cluster) -> HttpResponseBase:
    state = Filter.of(request, "state", "State", Delivery.STATUSES)
    rows = alerts.deliveries_of(cluster)
    rows = rows.filter(status=state.value) if state.value else rows
    context = {
        "channels": list(alerts.channels_of(cluster)),
        "outbox": MESSAGES.of_query(request, rows, ["title", "channel__name"], [state]),
        "daily": alerts.daily_sweeps_of(cluster),
    }
    return show(request, "alerts/channels.html", context)


@sensitive_post_parameters("url")
@cluster_page(Ability.ADMINISTER)
def channel_new(request: Request, cluster: Cluster) -> HttpResponseBase:
    back, site_url = _channels_url(cluster), request.build_absolute_uri("/").rstrip("/")

    def create(form: NewChannelForm) -> Done:
        made = channels.channel_create(
            cluster=cluster, user=request.user, site_url=site_url, **form.given
        )
        return Done(f'Added the channel "{made}". Send it a test to be sure that it works.', back)

    effects = ["It is told of the trouble that there is already, and then of each start and end."]
    prompt = Prompt("Add a channel", "Add it", back, effects)
    return ask(request, prompt, NewChannelForm(posted(request)), create)


@sensitive_post_parameters("url")
@cluster_page(Ability.ADMINISTER)
def channel_edit(request: Request, cluster: Cluster, name: str) -> HttpResponseBase:
    back, channel = _channels_url(cluster), alerts.channel_get(cluster, name)

    def save(form: EditChannelForm) -> Done:
        form.save(request.user, channel)
        return Done(f'Saved the channel "{name}".', back)

    form = EditChannelForm(posted(request), initial=dict(channel_original(channel).values))
    return ask(
        request,
        Prompt(f"Channel {name}", "Save", back),
        form,
        save,
        editing=lambda current: channel_original(alerts.channel_get(current, name)),
    )


@cluster_page(Ability.ADMINISTER)
def channel_delete(request: Request, cluster: Cluster, name: str) -> HttpResponseBase:
    back, channel = _channels_url(cluster), alerts.channel_get(cluster, name)

    def delete(form: forms.Form) -> Done:
        channels.channel_delete(cluster=cluster, user=request.user, name=name)
        return Done(f'Deleted the channel "{name}".', back)

    effects = ["It is told nothing more, not even the end of what it was told of."]
    if waiting := channel.delivery_set.filter(status="pending").count():
        effects.append(f"{count(waiting, 'message')} will not be sent.")
    prompt = Prompt(f"Delete the channel {name}?", "Delete", back, effects, danger=True)
    return ask(request, prompt, forms.Form(posted(request)), delete)


@cluster_page(Ability.ADMINISTER)
def channel_test(request: Request, cluster: Cluster, name: str) -> HttpResponseBase:
    def send() -> Done:
        channels.channel_test(cluster=cluster, user=request.user, name=name)
        return Done(f'A test for "{name}" is listed under Messages.', _channels_url(cluster))

    return act(request, _channels_url(cluster), send)


@cluster_page(Ability.ADMINISTER)
def delivery_retry(request: Request, cluster: Cluster, id: int) -> HttpResponseBase:
    def retry() -> Done:
        channels.delivery_retry(cluster=cluster, user=request.user, id=id)
        return Done("It will be tried again now.", _channels_url(cluster))

    return act(request, _channels_url(cluster), retry)


@cluster_page(Ability.CONFIGURE)
def daily_sweep(request: Request, cluster: Cluster) -> HttpResponseBase:
    def save(form: DailySweepForm) -> Done:
        attributes = form.cleaned_data["attributes"] or ()
        daily_sweeps.daily_sweeps_set(cluster=cluster, user=request.user, attributes=attributes)
        state = "on, and the first starts now" if attributes else "off"
        return Done(f"The daily sweep is {state}.", _channels_url(cluster))

    effects = [
        "Once a day, each rack or zone is lost in turn on a copy of the cluster."
        " A loss that would strand work is an alert."
    ]
    initial = {"attributes": ", ".join(alerts.daily_sweeps_of(cluster).attributes)}
    prompt = Prompt("Daily sweep", "Save", _channels_url(cluster), effects)
    return ask(request, prompt, DailySweepForm(posted(request), initial=initial), save)


def _channels_url(cluster: Cluster) -> str:
    return reverse("alert-channels", args=[cluster.name])
