"""Where a mirror reads from."""

from dataclasses import fields

from django import forms

from schedweb.control.forms.fields import ParsedField, SecretField
from schedweb.control.models import Cluster, Mirror, User
from schedweb.control.services import mirrors
from schedweb.formats.durations import whole_seconds
from schedweb.formats.nomad.connection import DEFAULT_ADDRESS, Connection

_TLS = ("ca_cert", "ca_path", "client_cert", "client_key", "tls_server_name", "skip_verify")


def _optional(label: str, help_text: str = "") -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=1000)


class ConnectionForm(forms.Form):
    address = forms.CharField(
        label="Nomad's address",
        max_length=1000,
        widget=forms.TextInput({"placeholder": DEFAULT_ADDRESS}),
    )
    token = SecretField(
        required=False,
        max_length=4000,
        help_text="It needs to read nodes, the operator settings and every namespace.",
    )
    http_auth = SecretField(
        label="User and password",
        required=False,
        max_length=4000,
        help_text="For a proxy in front of Nomad: user:password, as NOMAD_HTTP_AUTH.",
    )
    region = _optional("Region", "Blank for the region of the server at that address.")
    interval = ParsedField(
        whole_seconds,
        label="Time between refreshes",
        initial=mirrors.DEFAULT_INTERVAL,
        help_text="Seconds, or with a unit such as 5m.",
    )
    ca_cert = _optional("CA certificate", "As NOMAD_CACERT.")
    ca_path = _optional("CA folder", "As NOMAD_CAPATH.")
    client_cert = _optional("Client certificate", "As NOMAD_CLIENT_CERT.")
    client_key = _optional("Client key", "As NOMAD_CLIENT_KEY.")
    tls_server_name = _optional("Server name", "As NOMAD_TLS_SERVER_NAME.")
    skip_verify = forms.BooleanField(label="Do not verify Nomad's certificate", required=False)

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name not in _TLS]

    @property
    def tls_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _TLS]

    @property
    def uses_tls(self) -> bool:
        return any(field.value() for field in self.tls_fields)

    def connection(self) -> Connection:
        """Raises Refused for an address or a token that cannot be one."""
        given = {field.name: self.cleaned_data[field.name] for field in fields(Connection)}
        return mirrors.with_server_environment(Connection(**given))


class NewMirrorForm(ConnectionForm):
    name = forms.CharField(label="Cluster name", max_length=63, initial="nomad")
    field_order = ["name"]

    def create(self, user: User) -> Mirror:
        name, interval = self.cleaned_data["name"], self.cleaned_data["interval"]
        return mirrors.mirror_create(
            user=user, name=name, connection=self.connection(), interval=interval
        )


class EditMirrorForm(ConnectionForm):
    forget_token = forms.BooleanField(
        label="Forget the stored token and password",
        required=False,
        help_text="Otherwise a blank field keeps its secret, unless the address changes.",
    )
    field_order = ["address", "token", "http_auth", "forget_token"]

    def clean_forget_token(self) -> bool:
        if self.cleaned_data["forget_token"] and self.cleaned_data.get("token"):
            raise forms.ValidationError("Either give a new token or forget the stored one.")
        return bool(self.cleaned_data["forget_token"])

    def save(self, user: User, cluster: Cluster) -> Mirror:
        given = self.cleaned_data
        return mirrors.mirror_configure(
            cluster=cluster,
            user=user,
            connection=self.connection(),
            interval=given["interval"],
            keep_token=not (given["token"] or given["forget_token"]),
            keep_http_auth=not (given["http_auth"] or given["forget_token"]),
        )
