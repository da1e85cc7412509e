"""Alerts, silences and the daily sweep."""

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ListField

from schedweb.api.answers import filled
from schedweb.api.fields import Body, Expiring, Query, Text, Word
from schedweb.api.filters import Exact, Filters
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control import models
from schedweb.control.access import Ability
from schedweb.control.selectors import alerts
from schedweb.control.services.alerts import daily_sweeps, silences
from schedweb.control.services.alerts.kinds import KINDS


class Alert(Struct):
    """`fix` is the best that was tried when a message was sent. `path` is of a page."""

    id: int
    kind: str
    namespace: str
    object: str
    state: str
    since: float
    raised_at: float | None
    resolved_at: float | None
    silenced_until: float | None
    message: str
    fix: str
    ending: str
    path: str


class AlertQuery(Query):
    state = Word(list(alerts.STATES), required=False, help_text="Without it, all but pending.")


class AlertFilters(Filters):
    kind = Exact()
    namespace = Exact()
    object = Exact()

    class Meta:
        model = models.Alert
        fields: list[str] = []


class AlertList(ClusterView):
    filterset_class = AlertFilters

    @documented("alert_list", list[Alert], query=AlertQuery)
    def get(self, request: Request) -> Response:
        """List alerts: those that are firing, then those that were resolved, newest first."""
        state = AlertQuery.read(request.query_params).get("state")
        rows = alerts.alerts_of(self.cluster, *([state] if state else ["firing", "resolved"]))
        in_force = list(alerts.silences_of(self.cluster.unscoped()))

        def present(row: models.Alert) -> Alert:
            return filled(Alert, row, silenced_until=alerts.silenced_until(row, in_force))

        return self.page(rows, present)


class Silence(Struct):
    id: int
    kind: str
    namespace: str
    object: str
    comment: str
    user: str
    created_at: float
    expires_at: float

    @classmethod
    def of(cls, row: models.Silence) -> "Silence":
        return filled(cls, row, user=row.username)


class NewSilence(Expiring):
    kind = Word(list(KINDS), required=False)
    namespace = Text(128, required=False, allow_blank=True)
    object = Text(required=False, allow_blank=True, help_text="As in the alert.")
    comment = Text(500, required=False, allow_blank=True)


class SilenceList(ClusterView):
    @documented("silence_list", list[Silence])
    def get(self, request: Request) -> Response:
        """List the silences that are in force."""
        return self.page(alerts.silences_of(self.cluster), Silence.of)

    @documented("silence_create", Silence, status=201, body=NewSilence)
    def post(self, request: Request) -> Response:
        """Keep back, for a time, the messages of the alerts that match all that is given."""
        made = silences.silence_create(**self.caller, **NewSilence.read(request.data))
        return Response(Silence.of(made), 201)


class SilenceDetail(ClusterView):
    @documented("silence_end", Silence)
    def delete(self, request: Request, id: int) -> Response:
        """End a silence now."""
        return Response(Silence.of(silences.silence_end(**self.caller, id=id)))


class DailySweep(Struct):
    attributes: list[str]
    next_at: float | None
    failure: str


class DailySweepSetting(Body):
    attributes = ListField(
        child=Text(200), max_length=20, help_text="Such as rack or meta.zone. None switch it off."
    )


class DailySweepDetail(ClusterView):
    writing = Ability.CONFIGURE

    @documented("daily_sweep_get", DailySweep)
    def get(self, request: Request) -> Response:
        """Read which attributes are swept daily, for alerts about losses that would strand work."""
        return Response(filled(DailySweep, alerts.daily_sweeps_of(self.cluster)))

    @documented("daily_sweep_set", DailySweep, body=DailySweepSetting)
    def put(self, request: Request) -> Response:
        """Choose which attributes are swept daily. The first sweeps start at once."""
        daily_sweeps.daily_sweeps_set(**self.caller, **DailySweepSetting.read(request.data))
        return self.get(request)
