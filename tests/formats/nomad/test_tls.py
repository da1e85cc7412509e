import shutil
import ssl
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from schedweb.formats.nomad.client import NomadClient
from schedweb.formats.nomad.connection import Connection, NomadError
from tests.nomad_server import TLS_NAME, certificate


class EmptyList(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"[]")


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    """To a loopback server that wants a client certificate. One certificate plays every part."""
    cert, key = certificate(tmp_path_factory.mktemp("tls"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    context.load_cert_chain(cert, key)
    context.verify_mode = ssl.CERT_REQUIRED
    with HTTPServer(("127.0.0.1", 0), EmptyList) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield Connection(
            f"https://127.0.0.1:{server.server_port}",
            ca_cert=cert,
            client_cert=cert,
            client_key=key,
            tls_server_name=TLS_NAME,
        )
        server.shutdown()


def get(connection):
    with NomadClient(connection, pause=float) as client:
        return client.get("nodes").body


def test_mutual_tls_works_with_the_ca_or_with_verifying_turned_off(connection):
    assert get(connection) == get(replace(connection, ca_cert="", skip_verify=True)) == b"[]"


def test_a_ca_folder_holds_pem_files_under_any_name(connection, tmp_path):
    from_folder = replace(connection, ca_cert="", ca_path=str(tmp_path))
    (tmp_path / "README").write_text("Our certificate authorities.")
    with pytest.raises(NomadError, match="holds no readable PEM certificate"):
        get(from_folder)
    shutil.copy(connection.ca_cert, tmp_path / "nomad-agent-ca.pem")
    assert get(from_folder) == b"[]"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"ca_cert": ""}, "certificate verify failed"),
        ({"tls_server_name": ""}, "mismatch"),
        ({"client_cert": ""}, "Cannot read Nomad"),
        ({"ca_cert": "absent.pem"}, "absent.pem cannot be read"),
        ({"client_key": __file__}, "is not a usable PEM file"),
    ],
)
def test_each_tls_setting_counts(connection, settings, cause):
    with pytest.raises(NomadError, match=cause):
        get(replace(connection, **settings))
