"""Where alerts are sent, and the outbox. A URL can be sent here, and is never sent back."""

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ListField

from schedweb.api.answers import filled
from schedweb.api.fields import Body, Duration, Text
from schedweb.api.filters import Exact, Filters
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control import models
from schedweb.control.access import Ability
from schedweb.control.selectors import alerts
from schedweb.control.services.alerts import channels

_URL = "An Apprise URL, such as slack://... or mailtos://.... It is kept as a secret."


class Channel(Struct):
    """`failure` is that of the last try, if it failed. `waiting` counts unsent messages."""

    name: str
    service: str
    after: float
    namespaces: list[str]
    created_at: float
    delivered_at: float | None
    failure: str
    waiting: int

    @classmethod
    def of(cls, row: models.Channel) -> "Channel":
        return filled(cls, row)


class ChannelSettings(Body):
    url = Text(None, required=False, help_text=_URL)
    after = Duration(
        allow_zero=True, required=False, help_text="How long trouble must last. 5m at first."
    )
    namespaces = ListField(child=Text(128), required=False, help_text="Empty for all.")


class NewChannel(ChannelSettings):
    name = Text(channels.MAX_NAME_LENGTH)
    url = Text(None, help_text=_URL)


class Delivery(Struct):
    """`status` is pending, sent or failed. A pending one with a `failure` will be tried again."""

    id: int
    channel: str
    title: str
    status: str
    attempts: int
    failure: str
    created_at: float
    tried_at: float | None

    @classmethod
    def of(cls, row: models.Delivery) -> "Delivery":
        return filled(cls, row, channel=row.channel.name)


class DeliveryFilters(Filters):
    channel = Exact("channel__name", "A channel's name.")
    status = Exact()

    class Meta:
        model = models.Delivery
        fields: list[str] = []


class ChannelView(ClusterView):
    writing = Ability.ADMINISTER


class ChannelList(ChannelView):
    @documented("channel_list", list[Channel])
    def get(self, request: Request) -> Response:
        """List the channels to which alerts are sent."""
        return self.page(list(alerts.channels_of(self.cluster)), Channel.of)

    @documented("channel_create", Channel, status=201, body=NewChannel)
    def post(self, request: Request) -> Response:
        """Add a channel. It is told of the trouble that there is already, too."""
        site_url = request.build_absolute_uri("/").rstrip("/")
        given = NewChannel.read(request.data)
        made = channels.channel_create(**self.caller, **given, site_url=site_url)
        return Response(Channel.of(alerts.channel_get(self.cluster, made.name)), 201)


class ChannelDetail(ChannelView):
    @documented("channel_get", Channel)
    def get(self, request: Request, name: str) -> Response:
        """Read a channel's settings, and how its last message fared."""
        return Response(Channel.of(alerts.channel_get(self.cluster, name)))

    @documented("channel_update", Channel, body=ChannelSettings)
    def patch(self, request: Request, name: str) -> Response:
        """Change the settings that are given."""
        given = ChannelSettings.read(request.data)
        return Response(Channel.of(channels.channel_update(**self.caller, name=name, **given)))

    @documented("channel_delete", status=204)
    def delete(self, request: Request, name: str) -> Response:
        """Delete a channel, with the messages that it has yet to be sent."""
        channels.channel_delete(**self.caller, name=name)
        return Response(status=204)


class ChannelTest(ChannelView):
    @documented("channel_test", Delivery, status=202)
    def post(self, request: Request, name: str) -> Response:
        """Send a test message. It is tried once, and `deliveries/` shows what came of it."""
        return Response(Delivery.of(channels.channel_test(**self.caller, name=name)), 202)


class DeliveryList(ChannelView):
    filterset_class = DeliveryFilters

    @documented("delivery_list", list[Delivery])
    def get(self, request: Request) -> Response:
        """List the messages to this cluster's channels, newest first."""
        return self.page(alerts.deliveries_of(self.cluster), Delivery.of)


class DeliveryRetry(ChannelView):
    @documented("delivery_retry", Delivery, status=202)
    def post(self, request: Request, id: int) -> Response:
        """Try an unsent message now, even if it was given up."""
        return Response(Delivery.of(channels.delivery_retry(**self.caller, id=id)), 202)
