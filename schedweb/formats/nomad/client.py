"""Reads from Nomad's HTTP API. There is no way here to send anything but GET."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import TracebackType
from typing import Self

import httpx
import msgspec

from schedweb.formats.nomad.connection import Connection, NomadError, refuse_link_local, resolve

PAGE_SIZE = 2000
MAX_PAGES = 1000
MAX_ANSWER_BYTES = 256_000_000
MAX_ANSWER_SECONDS = 120
MAX_REDIRECTS = 3
PAUSES = (0.2, 1.0)  # before the second and the third attempt
_TIMEOUT = httpx.Timeout(30, connect=5)
_WORTH_RETRYING = frozenset({429, 500, 502, 503, 504})


class Forbidden(NomadError):
    """The token may not read this."""


class Missing(NomadError):
    """Nomad has no such thing, or no such route."""


class _Passing(NomadError):
    """A failure that another attempt may not meet."""


@dataclass(frozen=True, slots=True)
class Answer:
    body: bytes
    index: int
    next_token: str


class NomadClient:
    """One client may serve several threads. Proxies from the environment are not used."""

    def __init__(
        self,
        connection: Connection,
        *,
        transport: httpx.BaseTransport | None = None,
        resolver: Callable[[str], list[str]] = resolve,
        pause: Callable[[float], None] = time.sleep,
    ) -> None:
        self.connection = connection
        self._url = httpx.URL(f"{connection.address}/v1/")
        self._resolver, self._pause = resolver, pause
        self._ips: list[str] = []
        headers = {"Host": self._url.netloc.decode(), "User-Agent": "schedweb"}
        self._http = httpx.Client(
            headers=headers | ({"X-Nomad-Token": connection.token} if connection.token else {}),
            verify=connection.tls() if self._url.scheme == "https" else False,
            timeout=_TIMEOUT,
            trust_env=False,
            transport=transport,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._http.close()

    def get(self, route: str, **query: str | int) -> Answer:
        """`route` follows /v1/ and is already escaped."""
        region = {"region": self.connection.region} if self.connection.region else {}
        url = httpx.URL(f"{self._url}{route}", params=query | region)
        for pause in PAUSES:
            try:
                return self._follow(url)
            except _Passing:
                self._pause(pause)
        return self._follow(url)

    def pages(self, route: str, **query: str | int) -> Iterator[list[msgspec.Raw]]:
        tokens = [""]
        while len(tokens) <= MAX_PAGES:
            following = {"next_token": tokens[-1]} if tokens[-1] else {}
            answer = self.get(route, per_page=PAGE_SIZE, **query, **following)
            try:
                yield msgspec.json.decode(answer.body, type=list[msgspec.Raw] | None) or []
            except (ValueError, RecursionError):
                raise NomadError(f"{self._url}{route} gave no list. Is that Nomad?") from None
            if not answer.next_token:
                return
            if answer.next_token in tokens:
                break
            tokens.append(answer.next_token)
        raise NomadError(f"The list at {self._url}{route} does not end.")

    def _follow(self, url: httpx.URL) -> Answer:
        for _ in range(MAX_REDIRECTS + 1):
            response, body = self._send(url)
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

    def _send(self, url: httpx.URL) -> tuple[httpx.Response, bytes]:
        try:
            *others, last = self._allowed_ips()
            for ip in others:
                try:
                    return self._send_to(ip, url)
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    continue
            return self._send_to(last, url)
        except httpx.TimeoutException:
            raise _Passing(f"Nomad at {self.connection.address} did not answer in time.") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            cause = self.safe(str(error)).rstrip(".") or "the connection broke"
            raise _Passing(f"Cannot read Nomad at {self.connection.address}: {cause}.") from None

    def _allowed_ips(self) -> list[str]:
        if not self._ips:
            ips = self._resolver(self._url.host)
            refuse_link_local(self._url.host, ips)
            self._ips = ips
        return self._ips

    def _send_to(self, ip: str, url: httpx.URL) -> tuple[httpx.Response, bytes]:
        """Connect to the IP that was checked: a second look-up of the name could give another."""
        tls = {"sni_hostname": self.connection.tls_server_name or url.raw_host.decode()}
        deadline, body = time.monotonic() + MAX_ANSWER_SECONDS, bytearray()
        with self._http.stream("GET", url.copy_with(host=ip), extensions=tls) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_ANSWER_BYTES or time.monotonic() > deadline:
                    limit = f"{MAX_ANSWER_BYTES // 10**6} MB or {MAX_ANSWER_SECONDS} seconds"
                    raise NomadError(f"The answer from {self._where(url)} passed {limit}.")
        self._ips = [ip]
        return response, bytes(body)

    def _answer(self, url: httpx.URL, response: httpx.Response, body: bytes) -> Answer:
        status, headers = response.status_code, response.headers
        if status == 200:
            index = headers.get("X-Nomad-Index", "")
            known = index.isdecimal() and len(index) < 20
            return Answer(body, int(index) if known else 0, headers.get("X-Nomad-NextToken", ""))
        is_text = "html" not in headers.get("Content-Type", "")
        said = self.safe(body[:2000].decode(errors="replace")) if is_text else ""
        message = f"{self._where(url)} answered {status}: {said or response.reason_phrase}."
        if status in (401, 403):
            need = "Check the token's policy." if self.connection.token else "It needs a token."
            raise Forbidden(f"{message} {need}")
        if status == 404:
            raise Missing(message)
        raise _Passing(message) if status in _WORTH_RETRYING else NomadError(message)

    def _where(self, url: httpx.URL) -> str:
        return self.safe(str(url.copy_with(query=None)))

    def safe(self, text: str) -> str:
        """Text from outside, on one short line, without the token even if it was echoed."""
        if token := self.connection.token:
            text = text.replace(token, "[token]")
        return "".join(filter(str.isprintable, " ".join(text.split())))[:300]
