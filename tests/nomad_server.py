"""A real Nomad server on loopback. It has no client: its nodes are made up, and run nothing."""

import os
import re
import socket
import ssl
import subprocess
import tempfile
import threading
import uuid
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import httpx
import msgspec
import pytest

from schedweb.formats.nomad.node_documents import node_document
from tests.support import eventually, free_port, need_program

ENVIRONMENT = {"CHECKPOINT_DISABLE": "1"}  # or the program looks online for a newer version

TLS_NAME = "server.global.nomad"


def nomad_program(version=None):
    """The `nomad` on the PATH, or the release that is installed in ~/.cache/nomad-VERSION."""
    if version is None:
        return need_program("nomad", Path.home() / ".cache/nomad/bin")
    program = Path.home() / f".cache/nomad-{version}/bin/nomad"
    if not program.exists():
        pytest.skip(f"Nomad {version} is not installed in {program.parents[1]}")
    return str(program)


@cache
def _release(program):
    said = subprocess.check_output([program, "version"], env=os.environ | ENVIRONMENT, text=True)
    return tuple(map(int, re.search(r"v(\d+)\.(\d+)", said).groups()))


def certificate(folder):
    """The paths of a certificate for TLS_NAME and its key. It is CA, server and client in one."""
    cert, key = (str(Path(folder, name)) for name in ("cert.pem", "key.pem"))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=nomad"
    names = ["-addext", f"subjectAltName=DNS:{TLS_NAME}"]
    command = [need_program("openssl"), *request.split(), *names, "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


def _tls_configuration(cert, key):
    files = {"ca_file": cert, "cert_file": cert, "key_file": key}
    return {"http": True, "verify_https_client": True, **files}


def _client_context(cert, key):
    context = ssl.create_default_context(cafile=cert)
    context.check_hostname = False  # it is reached by its address
    context.load_cert_chain(cert, key)
    return context


def _configuration(home, ports, acl, release, has_leader):
    """Loopback only, with no Consul to look for and no heartbeats to wait for."""
    return {
        "data_dir": f"{home}/data",
        "bind_addr": "127.0.0.1",
        "advertise": dict.fromkeys(ports, "127.0.0.1"),
        "ports": ports,
        "disable_update_check": True,
        "log_level": "error",
        "acl": {"enabled": acl},
        "limits": {"http_max_conns_per_client": 0, "rpc_max_conns_per_client": 0},
        "consul": {
            "address": f"unix://{home}/absent.sock",
            **dict.fromkeys(("auto_advertise", "server_auto_join", "client_auto_join"), False),
        },
        "server": {
            "enabled": True,
            "bootstrap_expect": 1 if has_leader else 3,
            "deploy_query_rate_limit": 1000,  # the default slows many deployments at once
            "heartbeat_grace": "24h",
            "failover_heartbeat_ttl": "24h",
            **({"client_introduction": {"enforcement": "none"}} if release >= (1, 11) else {}),
        },
    }


class NomadServer:
    def __init__(self, command, ports, log, certificate=None):
        self.address = f"{'https' if certificate else 'http'}://127.0.0.1:{ports['http']}"
        self.release, self.certificate = _release(command[0]), certificate
        self.tls = _client_context(*certificate) if certificate else None
        self.token = ""  # with ACLs, the management token
        self._command, self._rpc_port, self._log = command, ports["rpc"], log
        self._connections = {}  # for RPC, one for each thread
        self.http = httpx.Client(base_url=self.address, verify=self.tls or True, trust_env=False)

    def call(self, method, route, body=None):
        headers = {"X-Nomad-Token": self.token}
        response = self.http.request(method, f"/v1/{route}", json=body, headers=headers)
        assert response.status_code == 200, response.text
        return response.json() if response.content else None

    def run(self, hcl):
        """Submit a job with its source, and wait until it is decided."""
        job = self.call("PUT", "jobs/parse", {"JobHCL": hcl, "Canonicalize": True})
        submission = {"Source": hcl, "Format": "hcl2"}
        self.call("PUT", "jobs", {"Job": job, "Submission": submission})
        self.settle()

    def settle(self):
        def is_idle():
            evaluations = self.call("GET", "evaluations?namespace=*")
            return all(e["Status"] != "pending" or e.get("WaitUntil") for e in evaluations)

        eventually(is_idle)

    def register(self, *nodes):
        for node in nodes:
            document = node_document(node)
            del document["NodeResources"]["Processors"]  # Nomad works it out from Cpu
            self.register_document(document)
        self.settle()

    def register_document(self, document):
        self._rpc("Node.Register", {"Node": document | {"SecretID": _secret(document["ID"])}})

    def set_node_status(self, node_id, status):
        self.call_as_node(node_id, "Node.UpdateStatus", {"NodeID": node_id, "Status": status})
        self.settle()

    def call_as_node(self, node_id, method, arguments):
        self._rpc(method, arguments | {"AuthToken": _secret(node_id)})

    def start(self):
        """Start the server, or start it again with the state that it had."""
        with self._log.open("w") as errors:
            self._process = subprocess.Popen(
                self._command,
                env=os.environ | ENVIRONMENT,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        self.pid = self._process.pid

    def stop(self):
        self._process.kill()
        self._process.wait()
        for connection in self._connections.values():
            connection.close()
        self._connections.clear()

    def is_ready(self):
        """Nodes can register only once the server has made its signing key."""
        assert self._process.poll() is None, f"nomad exited:\n{self._log.read_text()}"
        with suppress(httpx.TransportError):
            response = self.http.get("/.well-known/jwks.json")
            return response.status_code == 200 and response.json()["keys"]
        return False

    def is_listening(self):
        with suppress(httpx.TransportError):
            return self.http.get("/v1/nodes?stale=true").status_code == 200
        return False

    def _rpc(self, method, arguments):
        """Nodes have no HTTP route. They send a header and a body in MessagePack."""
        parts = ({"ServiceMethod": method, "Seq": 0}, {"Region": "global"} | arguments)
        connection = self._connection()
        connection.sendall(b"".join(map(msgspec.msgpack.encode, parts)))
        received = b"\x92"  # so that the reply's two parts decode as a pair, once both are in
        while chunk := connection.recv(65_536):
            received += chunk
            with suppress(msgspec.DecodeError):
                header, _ = msgspec.msgpack.decode(received, type=tuple[dict, msgspec.Raw])
                assert not header["Error"], header["Error"]
                return
        raise ConnectionError(f"Nomad did not answer {method}")

    def _connection(self):
        thread = threading.get_ident()
        if thread not in self._connections:
            connection = socket.create_connection(("127.0.0.1", self._rpc_port), timeout=300)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.sendall(b"\x01")  # selects plain RPC
            self._connections[thread] = connection
        return self._connections[thread]


def _secret(node_id):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, node_id))


@contextmanager
def nomad_server(*, acl=False, tls=False, version=None, has_leader=True):
    """Without `has_leader`, the server waits for two others that never come."""
    program = nomad_program(version)
    ports = {name: free_port() for name in ("http", "rpc", "serf")}
    with tempfile.TemporaryDirectory() as home:
        file = Path(home, "server.json")
        configuration = _configuration(home, ports, acl, _release(program), has_leader)
        files = certificate(home) if tls else None
        configuration |= {"tls": _tls_configuration(*files)} if files else {}
        file.write_bytes(msgspec.json.encode(configuration))
        command = [program, "agent", f"-config={file}"]
        server = NomadServer(command, ports, Path(home, "errors.log"), files)
        server.start()
        try:
            eventually(server.is_ready if has_leader else server.is_listening)
            if acl:
                server.token = server.call("PUT", "acl/bootstrap")["SecretID"]
            yield server
        finally:
            server.stop()
            server.http.close()
