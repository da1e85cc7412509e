"""Reads from Nomad's HTTP API. There is no way here to send anything but GET."""

import base64
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self
from weakref import WeakSet

import httpx

from schedweb.formats.nomad.connection import Connection, NomadError, refuse_link_local, resolve

MAX_ANSWER_BYTES = 1_000_000_000  # about 400,000 allocations
MAX_ANSWER_SECONDS = 120
MAX_REDIRECTS = 3
PAUSES = (0.2, 1.0)  # before the second and the third attempt
_TIMEOUT = httpx.Timeout(20, connect=5)
_STREAM_TIMEOUT = httpx.Timeout(45, connect=5)  # an idle stream has a line every 30 seconds
_RETRIED_STATUSES = frozenset({429, 502, 503, 504})

Query = str | int | Sequence[str]


class Forbidden(NomadError):
    """The token may not read this."""


class Missing(NomadError):
    """Nomad has no such thing, or no such route."""


class _Transient(NomadError):
    """A failure that may not happen again, so the request is repeated."""


class ServerError(_Transient):
    """Nomad was reached, and failed at this request."""


class NoLeader(NomadError):
    """Nomad's servers have no leader, so they answer only stale reads."""


@dataclass(frozen=True, slots=True)
class Answer:
    body: bytes
    index: int  # of the last write to what was read, or 0 if the server does not say
    is_partial: bool  # it is one page of a longer list


class NomadClient:
    """One client may serve several threads. Proxies from the environment are not used."""

    def __init__(
        self,
        connection: Connection,
        *,
        transport: httpx.BaseTransport | None = None,
        resolver: Callable[[str], list[str]] = resolve,
        pause: Callable[[float], object] | None = None,
    ) -> None:
        self.connection = connection
        self._aborted = threading.Event()
        self._sockets: WeakSet[socket.socket] = WeakSet()
        self._sockets_lock = threading.Lock()
        self._resolver, self._pause = resolver, pause or self._aborted.wait
        self._ips: list[str] = []
        self._url = httpx.URL(f"{connection.address}/v1/")
        if connection.socket_path:
            self._url, self._ips = httpx.URL("http://localhost/v1/"), ["localhost"]
            transport = transport or httpx.HTTPTransport(uds=connection.socket_path, verify=False)
        headers = {"Host": self._url.netloc.decode(), "User-Agent": "schedweb"}
        self._secrets = {connection.token: "[token]"}
        if connection.token:
            headers["X-Nomad-Token"] = connection.token
        if connection.http_auth:
            user, _, password = connection.http_auth.partition(":")
            credentials = base64.b64encode(f"{user}:{password}".encode()).decode()
            headers["Authorization"] = f"Basic {credentials}"
            self._secrets |= dict.fromkeys((credentials, password), "[password]")
        self._http = httpx.Client(
            headers=headers,
            verify=connection.tls() if self._url.scheme == "https" else False,
            timeout=_TIMEOUT,
            trust_env=False,
            transport=transport,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def abort(self) -> None:
        """Make every request fail at once, including those that other threads are waiting on."""
        with self._sockets_lock:
            self._aborted.set()
            for open_socket in self._sockets:
                with suppress(OSError):
                    open_socket.shutdown(socket.SHUT_RDWR)

    def get(self, route: str, **query: Query) -> Answer:
        """`route` follows /v1/ and is already escaped."""
        url = self._url_of(route, query)
        for pause in PAUSES:
            try:
                return self._follow(url)
            except _Transient:
                self._pause(pause)
        return self._follow(url)

    def lines(self, route: str, **query: Query) -> Iterator[bytes]:
        """The lines of an endless answer, as they arrive."""
        url = self._url_of(route, query)
        with self._response(url, _STREAM_TIMEOUT) as response:
            if response.status_code != 200:
                raise self._error(url, response, self._body(url, response))
            line = bytearray()
            for chunk in response.iter_bytes():
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    yield bytes(line + end)
                    line.clear()
                line += rest
                if len(line) > MAX_ANSWER_BYTES:
                    raise NomadError(f"A line from {self._where(url)} does not end.")

    def _url_of(self, route: str, query: dict[str, Query]) -> httpx.URL:
        region = {"region": self.connection.region} if self.connection.region else {}
        return httpx.URL(f"{self._url}{route}", params=query | region)

    def _follow(self, url: httpx.URL) -> Answer:
        for _ in range(MAX_REDIRECTS + 1):
            with self._response(url, _TIMEOUT) as response:
                body = self._body(url, response)
            if not response.has_redirect_location:
                return self._answer(url, response, body)
            target = url.join(response.headers["Location"])
            if (target.scheme, target.netloc) != (url.scheme, url.netloc):
                elsewhere = self.safe(f"{target.scheme}://{target.netloc.decode()}")
                raise NomadError(
                    f"{self.connection.address} redirects to {elsewhere}, which is not followed. "
                    "If Nomad is there, give that address."
                )
            url = target
        raise NomadError(f"{self.connection.address} redirects too many times.")

    @contextmanager
    def _response(self, url: httpx.URL, timeout: httpx.Timeout) -> Iterator[httpx.Response]:
        address = self.connection.address
        if self._aborted.is_set():
            raise NomadError(f"Reading Nomad at {address} was stopped.")
        try:
            response = self._send(url, timeout)
            try:
                yield response
            finally:
                response.close()
        except httpx.TimeoutException:
            raise _Transient(f"Nomad at {address} did not answer in time.") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            cause = self.safe(str(error)).rstrip(".") or "the connection broke"
            raise _Transient(f"Cannot read Nomad at {address}: {cause}.") from None

    def _send(self, url: httpx.URL, timeout: httpx.Timeout) -> httpx.Response:
        *others, last = self._allowed_ips()
        for ip in others:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return self._send_to(ip, url, timeout)
        return self._send_to(last, url, timeout)

    def _allowed_ips(self) -> list[str]:
        if not self._ips:
            ips = self._resolver(self._url.host)
            refuse_link_local(self._url.host, ips)
            self._ips = ips
        return self._ips

    def _send_to(self, ip: str, url: httpx.URL, timeout: httpx.Timeout) -> httpx.Response:
        """Connect to the IP that was checked: a second look-up of the name could give another."""
        server_name = self.connection.tls_server_name or url.raw_host.decode()
        extensions = {"sni_hostname": server_name, "trace": self._remember_socket}
        request = self._http.build_request(
            "GET", url.copy_with(host=ip), timeout=timeout, extensions=extensions
        )
        response = self._http.send(request, stream=True)
        self._ips = [ip]
        return response

    def _remember_socket(self, event: str, details: dict[str, Any]) -> None:
        """httpx's trace hook. Only shutting its socket down interrupts a thread that is reading."""
        if event.startswith("connection.") and (stream := details.get("return_value")):
            with self._sockets_lock:
                self._sockets.add(stream.get_extra_info("socket"))
            if self._aborted.is_set():
                self.abort()

    def _body(self, url: httpx.URL, response: httpx.Response) -> bytes:
        deadline, body = time.monotonic() + MAX_ANSWER_SECONDS, bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_ANSWER_BYTES or time.monotonic() > deadline:
                limit = f"{MAX_ANSWER_BYTES // 10**6:,} MB or {MAX_ANSWER_SECONDS} seconds"
                raise NomadError(f"The answer from {self._where(url)} passed {limit}.")
        return bytes(body)

    def _answer(self, url: httpx.URL, response: httpx.Response, body: bytes) -> Answer:
        if response.status_code != 200:
            raise self._error(url, response, body)
        index = response.headers.get("X-Nomad-Index", "")
        is_number = index.isdecimal() and len(index) < 20
        is_partial = bool(response.headers.get("X-Nomad-NextToken"))
        return Answer(body, int(index) if is_number else 0, is_partial)

    def _error(self, url: httpx.URL, response: httpx.Response, body: bytes) -> NomadError:
        status = response.status_code
        is_text = "html" not in response.headers.get("Content-Type", "")
        said = self.safe(body[:2000].decode(errors="replace")) if is_text else ""
        message = f"{self._where(url)} answered {status}: {said or response.reason_phrase}."
        if "Basic" in response.headers.get("WWW-Authenticate", ""):
            return NomadError(f"{message} It needs the right user and password (NOMAD_HTTP_AUTH).")
        if status in (401, 403):
            need = "Check the token's policy." if self.connection.token else "It needs a token."
            return Forbidden(f"{message} {need}")
        if status == 404:
            return Missing(message)
        if status == 500:
            return NoLeader(message) if "No cluster leader" in said else ServerError(message)
        return _Transient(message) if status in _RETRIED_STATUSES else NomadError(message)

    def _where(self, url: httpx.URL) -> str:
        if self.connection.socket_path:
            return self.safe(f"{url.path} at {self.connection.address}")
        return self.safe(str(url.copy_with(query=None)))

    def safe(self, text: str) -> str:
        """Text from outside, on one short line, without our secrets even if they were echoed."""
        for secret in filter(None, self._secrets):
            text = text.replace(secret, self._secrets[secret])
        return "".join(filter(str.isprintable, " ".join(text.split())))[:300]
