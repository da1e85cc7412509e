"""The web server itself, on a real socket, around a small application."""

import json
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import reverse

from schedweb.api.nomad.calls import HAS_LEFT
from schedweb.control import clock, readers
from schedweb.control.services.heartbeats import Listener
from schedweb.site import gateway, lanes, server
from tests.support import eventually

HEARTBEAT = "/api/v1/clusters/main/nodes/a/heartbeat/"


class Running:
    """Answers with what it was asked. The query can make it wait, fail or stream."""

    def __init__(self):
        self.held, self.released, self.stream_ended = [], threading.Event(), threading.Event()
        bound = server.listen("127.0.0.1", 0)
        self.address = bound.getsockname()
        self.thread = server.WebServer(bound, self.application)
        self.thread.start()
        url = "http://{}:{}".format(*self.address)
        self.client = httpx.Client(base_url=url, trust_env=False, verify=False, timeout=30)

    def application(self, environ, start_response):
        request = WSGIRequest(environ)
        if "hold" in request.GET:
            self.held.append(request)
            with readers.stepped_aside():
                self.released.wait()
        seen = {name: value for name, value in environ.items() if isinstance(value, str)}
        text = json.dumps(seen | {"path": request.path, "body": len(request.body)})
        response = HttpResponse(text, status=int(request.GET.get("status", 200)))
        if "stream" in request.GET:
            response = StreamingHttpResponse(self._parts(request.GET["stream"]))
        start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
        return response

    def _parts(self, kind):
        try:
            yield b"first"
            while kind == "endless":
                yield b"x" * 2**16
            raise ValueError("a fault in the middle")
        finally:
            self.stream_ended.set()

    def send(self, head, body=b""):
        connection = socket.create_connection(self.address, 30)
        connection.sendall(head.replace("\n", " HTTP/1.1\r\nHost: localhost\r\n", 1).encode())
        connection.sendall(b"\r\n" + body)
        return connection


def status_of(connection):
    return int(connection.recv(2**16).split()[1])


@pytest.fixture
def listener(monkeypatch):
    made = Listener()
    for module in (server, lanes):
        monkeypatch.setattr(module, "listener", made)
    return made


@pytest.fixture
def web(listener, monkeypatch):
    monkeypatch.setattr(server, "stopping", threading.Event())
    monkeypatch.setattr(readers, "_places", readers._Places(readers.AT_ONCE))
    monkeypatch.setattr(server, "_TICK_SECONDS", 0.01)
    running = Running()
    with running.client:
        yield running
    running.released.set()
    running.thread.finish()
    running.thread.join(30)
    assert not running.thread.is_alive()


def test_a_request_reaches_the_application_as_it_was_sent(web):
    headers = [("X-Twice", "a"), ("X-Twice", "b"), ("X_Twice", "c"), ("Content-Type", "a/b")]
    url = f"{web.client.base_url}//v1/job/caf%C3%A9%2F100%25?a=%26+b"
    seen = web.client.put(url, content=iter([b"x" * 2**19] * 3), headers=headers).json()

    assert (seen["path"], seen["QUERY_STRING"]) == ("/v1/job/café/100%", "a=%26+b")
    assert (seen["HTTP_X_TWICE"], seen["CONTENT_TYPE"], seen["body"]) == ("a, b", "a/b", 3 * 2**19)


@pytest.mark.parametrize(
    ("trusted", "forwarded", "client"),
    [
        ("", "192.0.2.1", ("127.0.0.1", "http")),
        ("192.0.2.9", "192.0.2.1", ("127.0.0.1", "http")),
        ("127.0.0.1", "192.0.2.7, 192.0.2.1:4000", ("192.0.2.1", "https")),
        ("*", "192.0.2.7, [2001:db8::1]:4000", ("2001:db8::1", "https")),
        ("*", "2001:db8::1", ("2001:db8::1", "https")),
    ],
)
def test_only_the_trusted_proxy_names_the_client(web, settings, trusted, forwarded, client):
    settings.TRUSTED_PROXY = trusted
    headers = {"X-Forwarded-For": forwarded, "X-Forwarded-Proto": "https"}
    seen = web.client.get("/", headers=headers).json()
    assert (seen["REMOTE_ADDR"], seen["wsgi.url_scheme"]) == client


def test_a_body_is_asked_for_only_if_it_is_within_the_limit(web, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    expecting = "POST /\nExpect: 100-continue\r\nContent-Length: %d\r\n"
    with web.send(expecting % 2**20) as small, web.send(expecting % (2**20 + 1)) as large:
        assert (status_of(small), status_of(large)) == (100, 413)
    chunked = web.client.post("/", content=iter([b"x" * 2**19] * 3))
    assert (chunked.status_code, "1 MiB at most" in chunked.text) == (413, True)


def test_a_malformed_request_gets_a_400_and_no_line_in_the_log(web, caplog):
    badly_chunked = ("POST /\nTransfer-Encoding: chunked\r\n", b"no number\r\n")
    for request in [("GET /\nno colon\r\n",), (f"GET /{'x' * 70_000}\n",), badly_chunked]:
        with web.send(*request) as connection:
            assert status_of(connection) == 400
    assert not caplog.records


def test_a_client_that_stalls_is_dropped(web, monkeypatch):
    monkeypatch.setattr(gateway, "STALL_SECONDS", 0.05)
    with web.send("POST /\nContent-Length: 9\r\n", b"half") as sender:
        assert status_of(sender) == 408
    with web.send("GET /?stream=endless\n"):
        assert web.stream_ended.wait(30)


def test_a_stream_ends_when_its_client_leaves(web):
    with web.client.stream("GET", "/?stream=endless") as answer:
        assert next(answer.iter_bytes(5)) == b"first"
    assert web.stream_ended.wait(30)
    assert web.client.head("/?stream=endless").content == b""


def test_a_request_can_tell_that_its_client_has_left(web):
    with web.send("GET /?hold\n"):
        eventually(lambda: web.held)
        has_left = web.held[0].META[HAS_LEFT]
        assert not has_left()
    eventually(has_left)


def test_a_stream_that_fails_does_not_look_complete(web, caplog):
    with pytest.raises(httpx.RemoteProtocolError):
        web.client.get("/?stream=failing")
    assert "a fault in the middle" in caplog.text


def test_machines_and_probes_are_answered_while_every_other_thread_is_held(web):
    node, allocation, heartbeat = (
        reverse(f"api:{name}", args=["main", "a"])
        for name in ("node-status", "allocation-status", "node-heartbeat")
    )
    with ExitStack() as held:
        for _ in range(lanes.GENERAL_THREADS + 5):
            held.enter_context(web.send("GET /v1/jobs?hold\n"))
        eventually(lambda: len(web.held) == lanes.GENERAL_THREADS)
        assert [web.client.post(route).status_code for route in (node, allocation)] == [200] * 2

        for route in [f"POST {node}?hold\n"] * 9 + ["GET /healthz?ready&hold\n"] * 2:
            held.enter_context(web.send(route))
        assert web.client.post(heartbeat).is_success

        for _ in range(9):
            held.enter_context(web.send(f"POST {heartbeat}?hold\n"))
        assert web.client.get("/healthz").is_success


def test_time_does_not_count_as_heard_past_a_heartbeat_that_waits(web, listener):
    with web.send(f"POST {HEARTBEAT}?hold\n") as waiting:
        eventually(lambda: web.held)
        arrived_by = clock.now()
        eventually(lambda: clock.now() > arrived_by + 0.1)
        assert listener.heard_until <= arrived_by
        web.released.set()
        assert status_of(waiting) == 200
    eventually(lambda: listener.heard_until > arrived_by)


def test_readers_go_one_at_a_time_while_heartbeats_are_behind(web, monkeypatch):
    monkeypatch.setattr(readers, "HELD_BACK_SECONDS", 1e12)
    with ExitStack() as held:
        for _ in range(lanes.HEARTBEAT_THREADS + 1):
            held.enter_context(web.send(f"POST {HEARTBEAT}?hold\n"))
        web.client.get("/healthz")  # by now it has read them all
        assert web.client.get("/v1/jobs").is_success
        held.enter_context(readers.reading())
        reader = held.enter_context(web.send("GET /v1/jobs\n"))
        assert not select.select([reader], [], [], 0.1)[0]
        web.released.set()
        assert status_of(reader) == 200


def test_a_heartbeat_that_fails_here_is_a_gap_but_a_refused_one_is_not(web, listener):
    before = clock.now()
    web.client.post(f"{HEARTBEAT}?status=403")
    assert listener.listening_since < before
    web.client.post(f"{HEARTBEAT}?status=503")
    assert listener.listening_since > before


def test_connections_leave_files_to_spare(web, listener, caplog):
    assert web.client.get("/").is_success
    web.thread.file_limit, before = 2, clock.now()
    with socket.create_connection(web.address, 30) as late:
        assert status_of(late) == 503
    assert web.client.get("/").is_success  # on the connection that it has
    assert listener.listening_since > before
    assert "ulimit -n" in caplog.text


def test_only_a_few_readers_compute_at_once_but_none_waits_for_a_slow_one(monkeypatch):
    monkeypatch.setattr(readers, "PATIENCE_SECONDS", 60)
    started, finish = [], threading.Semaphore(0)

    def read():
        with readers.reading():
            started.append(True)
            finish.acquire()

    with ThreadPoolExecutor(readers.AT_ONCE + 2) as pool:
        try:
            for _ in range(readers.AT_ONCE + 1):
                last = pool.submit(read)
            eventually(lambda: len(started) >= readers.AT_ONCE)
            with pytest.raises(TimeoutError):
                last.result(0.05)
            assert len(started) == readers.AT_ONCE
            finish.release()
            eventually(lambda: len(started) == readers.AT_ONCE + 1)

            monkeypatch.setattr(readers, "PATIENCE_SECONDS", 0.01)
            pool.submit(read)
            eventually(lambda: len(started) == readers.AT_ONCE + 2)
        finally:
            finish.release(readers.AT_ONCE + 2)
