"""No test here opens a connection: the transport and the name look-up are both stand-ins."""

import logging

import httpx
import pytest

from schedweb.formats.nomad import client as client_module
from schedweb.formats.nomad.client import Forbidden, NomadClient
from schedweb.formats.nomad.connection import Connection, NomadError

TOKEN = "6f1c0b52-secret"


def client_for(answer, ips=("127.0.0.1",), **settings):
    sent = []

    def handle(request):
        sent.append(request)
        return answer(request)

    connection = Connection("http://nomad.test:4646", TOKEN, **settings)
    transport = httpx.MockTransport(handle)
    made = NomadClient(connection, transport=transport, resolver=lambda _: list(ips), pause=float)
    return made, sent


def test_a_request_carries_the_token_the_password_and_the_region():
    client, sent = client_for(lambda _: httpx.Response(200), region="eu", http_auth="ops:pa:ss")
    client.get("jobs", namespace="*")
    (last,) = sent
    assert (last.method, last.url.path, last.url.host) == ("GET", "/v1/jobs", "127.0.0.1")
    assert (last.headers["Host"], last.headers["X-Nomad-Token"]) == ("nomad.test:4646", TOKEN)
    assert (last.url.params["region"], last.headers["Authorization"]) == (
        "eu",
        "Basic b3BzOnBhOnNz",
    )


def test_a_password_that_is_refused_is_not_taken_for_a_weak_token_nor_shown():
    challenge = httpx.Response(401, text="no hunter2", headers={"WWW-Authenticate": "Basic"})
    client, _ = client_for(lambda _: challenge, http_auth="ops:hunter2")
    with pytest.raises(NomadError, match=r"no \[password\].*NOMAD_HTTP_AUTH") as refusal:
        client.get("nodes")
    assert not isinstance(refusal.value, Forbidden)
    assert "hunter2" not in repr(client.connection)


def test_a_transient_failure_is_retried_but_only_twice():
    statuses = iter([500, 429, 200, 503, 503, 503, 200])
    client, sent = client_for(lambda _: httpx.Response(next(statuses), text="Try later"))
    client.get("nodes")
    with pytest.raises(NomadError, match="answered 503: Try later"):
        client.get("nodes")
    assert len(sent) == 6


def test_a_time_out_is_told_as_one():
    def answer(request):
        raise httpx.ReadTimeout("timed out", request=request)

    with pytest.raises(NomadError, match="did not answer in time"):
        client_for(answer)[0].get("nodes")


def test_an_oversized_answer_is_refused(monkeypatch):
    monkeypatch.setattr(client_module, "MAX_ANSWER_BYTES", 10)
    with pytest.raises(NomadError, match="passed"):
        client_for(lambda _: httpx.Response(200, text="x" * 11))[0].get("nodes")


def test_the_token_is_in_no_message_or_log_even_if_it_is_echoed(caplog):
    caplog.set_level(logging.DEBUG)
    client, sent = client_for(lambda _: httpx.Response(403, text=f"bad token {TOKEN}"))
    with pytest.raises(Forbidden, match=r"bad token \[token\]") as refusal:
        client.get("nodes")
    assert len(sent) == 1
    assert TOKEN not in f"{refusal.value!r} {client.connection!r} {caplog.text}"


@pytest.mark.parametrize("target", ["http://other.test:4646/v1/nodes", "http://nomad.test:8500/"])
def test_a_redirect_to_another_host_or_port_is_not_followed(target):
    client, sent = client_for(lambda _: httpx.Response(307, headers={"Location": target}))
    with pytest.raises(NomadError, match="which is not followed"):
        client.get("nodes")
    assert len(sent) == 1


def test_a_redirect_within_the_host_is_followed():
    moved = httpx.Response(307, headers={"Location": "/nomad/v1/nodes"})
    client, _ = client_for(
        lambda r: moved if r.url.path == "/v1/nodes" else httpx.Response(200, text="[]")
    )
    assert client.get("nodes").body == b"[]"


@pytest.mark.parametrize(
    "ip", ["169.254.7.7", "fe80::7", "::ffff:169.254.7.7", "64:ff9b::a9fe:707"]
)
def test_a_name_that_leads_to_a_link_local_address_is_sent_nothing(ip):
    client, sent = client_for(lambda _: httpx.Response(200), ips=("127.0.0.1", ip))
    with pytest.raises(NomadError, match="link-local"):
        client.get("nodes")
    assert not sent


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("http://169.254.7.7", "link-local"),
        ("http://[fe80::7]:4646", "link-local"),
        ("nomad.test:4646", "is not an address like"),
        ("file:///tmp/x", "is not an address like"),
        ("http://nomad.test:99999", "is not an address like"),
        ("http://me:pass@nomad.test", "may not hold a user or a password"),
    ],
)
def test_a_wrong_address_is_refused_before_any_client_is_made(address, cause):
    with pytest.raises(NomadError, match=cause):
        Connection(address)


def test_settings_come_from_the_nomad_command_s_variables_unless_given():
    environment = {
        "NOMAD_ADDR": "https://Nomad.test:4646/ui/jobs",
        "NOMAD_TOKEN": f"{TOKEN}\n",
        "NOMAD_REGION": "us",
        "NOMAD_TLS_SERVER_NAME": "server.eu.nomad",
        "NOMAD_SKIP_VERIFY": "true",
    }
    assert Connection.from_environment(environment, region="eu") == Connection(
        "https://nomad.test:4646", TOKEN, "eu", tls_server_name="server.eu.nomad", skip_verify=True
    )
