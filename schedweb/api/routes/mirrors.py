"""Mirrors of live Nomad clusters. A secret can be sent here, and is never sent back."""

from dataclasses import fields

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.answers import filled
from schedweb.api.fields import Body, Flag, Text, Values, WholeDuration
from schedweb.api.openapi import documented
from schedweb.api.views import ApiView, ClusterView
from schedweb.control import models
from schedweb.control.access import Ability
from schedweb.control.services import mirrors
from schedweb.formats.nomad.connection import Connection


class Mirror(Struct):
    cluster: str
    address: str
    region: str
    has_token: bool
    has_http_auth: bool
    interval: int
    is_refreshing: bool
    progress: str
    succeeded_at: float | None
    failed_at: float | None
    failure: str
    is_failing: bool
    is_stale: bool
    follows_events: bool
    warnings: list[str]
    caveat: str

    @classmethod
    def of(cls, row: models.Mirror) -> "Mirror":
        return filled(cls, row, cluster=row.cluster.name, caveat=mirrors.CAVEAT)


def _optional(help_text: str) -> Text:
    return Text(required=False, allow_blank=True, help_text=help_text)


class MirrorConnection(Body):
    address = Text(help_text="As NOMAD_ADDR.")
    token = _optional("As NOMAD_TOKEN. If left out, one stored for the same address is kept.")
    http_auth = _optional("As NOMAD_HTTP_AUTH. If left out, it is kept as the token is.")
    region = _optional("As NOMAD_REGION.")
    ca_cert = _optional("As NOMAD_CACERT: a path on the worker's machine.")
    ca_path = _optional("As NOMAD_CAPATH.")
    client_cert = _optional("As NOMAD_CLIENT_CERT.")
    client_key = _optional("As NOMAD_CLIENT_KEY.")
    tls_server_name = _optional("As NOMAD_TLS_SERVER_NAME.")
    skip_verify = Flag(required=False, help_text="As NOMAD_SKIP_VERIFY.")
    interval = WholeDuration(
        default=mirrors.DEFAULT_INTERVAL,
        help_text=f"Between refreshes: {mirrors.MIN_INTERVAL} to {mirrors.MAX_INTERVAL:,} seconds.",
    )


class NewMirror(MirrorConnection):
    name = Text(63, help_text="Of the new cluster.")


def _connection(body: Values) -> Connection:
    given = {field.name: body[field.name] for field in fields(Connection) if field.name in body}
    return mirrors.with_server_environment(Connection(**given))


class MirrorCreate(ApiView):
    writing = Ability.ADMINISTER

    @documented("mirror_create", Mirror, status=202, body=NewMirror)
    def post(self, request: Request) -> Response:
        """Add a cluster that mirrors a live Nomad. It fills once a worker has read that."""
        body = NewMirror.read(request.data)
        made = mirrors.mirror_create(
            user=self.user,
            name=body["name"],
            connection=_connection(body),
            interval=body["interval"],
        )
        return Response(Mirror.of(made), 202)


class MirrorDetail(ClusterView):
    writing = Ability.ADMINISTER

    @documented("mirror_get", Mirror)
    def get(self, request: Request) -> Response:
        """Read a mirror's progress, its last success and its last failure."""
        return Response(Mirror.of(mirrors.mirror_get(self.cluster)))

    @documented("mirror_configure", Mirror, status=202, body=MirrorConnection)
    def put(self, request: Request) -> Response:
        """Replace a mirror's connection, and have it read afresh."""
        body = MirrorConnection.read(request.data)
        changed = mirrors.mirror_configure(
            cluster=self.cluster,
            user=self.user,
            connection=_connection(body),
            interval=body["interval"],
            keep_token="token" not in body,
            keep_http_auth="http_auth" not in body,
        )
        return Response(Mirror.of(changed), 202)


class MirrorRefresh(ClusterView):
    @documented("mirror_refresh", Mirror, status=202)
    def post(self, request: Request) -> Response:
        """Refresh a mirror now, without waiting for its timer."""
        due = mirrors.mirror_request_refresh(cluster=self.cluster, user=self.user)
        return Response(Mirror.of(due), 202)
