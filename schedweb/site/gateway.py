"""WSGI on aiohttp: a request becomes an environ, and the application's answer a response.

The event loop receives a body whole before any thread sees it, and sends an answer that is not
streamed after the thread has left. So a slow client holds no thread.
"""

import asyncio
import sys
from collections.abc import Coroutine, Iterable
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication, WSGIEnvironment
from wsgiref.util import FileWrapper

from aiohttp import HttpVersion11, web
from django.conf import settings

from schedweb.api.nomad.calls import HAS_LEFT
from schedweb.control.readers import stepped_aside
from schedweb.site.lanes import Lanes

STALL_SECONDS = 120.0  # for which a client may send nothing, or take nothing

_BODY_IN_MEMORY = 2**19
_FILE_BLOCK = 2**18
_CONSTANTS = {
    "SCRIPT_NAME": "",
    "SERVER_NAME": "localhost",  # used only for a request that names no host
    "SERVER_PORT": "80",
    "wsgi.version": (1, 0),
    "wsgi.errors": sys.stderr,
    "wsgi.multithread": True,
    "wsgi.multiprocess": False,
    "wsgi.run_once": False,
    "wsgi.file_wrapper": lambda file, _=None: FileWrapper(file, _FILE_BLOCK),
}


class _BodyRefused(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.response = plain(status, message)


def plain(status: int, message: str) -> web.Response:
    """An answer of the server's own, after which it closes the connection."""
    response = web.Response(status=status, text=message, headers={"Server": "schedweb"})
    response.force_close()
    return response


async def respond(
    application: WSGIApplication, lanes: Lanes, request: web.BaseRequest
) -> web.StreamResponse:
    with SpooledTemporaryFile(_BODY_IN_MEMORY) as body:
        try:
            await _receive(request, body)
        except _BodyRefused as refusal:
            return refusal.response
        environ = _environ(request, body)
        exchange = _Exchange(request, asyncio.get_running_loop())
        return await lanes.run(environ, partial(exchange.run, application, environ))


async def _receive(request: web.BaseRequest, body: IO[bytes]) -> None:
    if not request.body_exists:
        return
    _check_size(request.content_length or 0)
    expects = request.headers.get("Expect", "").lower() == "100-continue"
    if expects and request.version == HttpVersion11 and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    try:
        while not request.content.at_eof():
            async with asyncio.timeout(STALL_SECONDS):
                body.write(await request.content.readany())
            _check_size(body.tell())
    except TimeoutError:
        raise _BodyRefused(408, "The rest of the body did not arrive.") from None
    except (ConnectionError, web.RequestPayloadError):
        raise _BodyRefused(400, "The body is cut short or badly chunked.") from None
    except OSError as error:
        raise _BodyRefused(503, f"The server cannot keep the body: {error.strerror}.") from None


def _check_size(size: int) -> None:
    if size > (limit := settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
        raise _BodyRefused(413, f"The body of a request may be {limit / 2**20:g} MiB at most.")


def _environ(request: web.BaseRequest, body: IO[bytes]) -> WSGIEnvironment:
    environ: WSGIEnvironment = dict(_CONSTANTS)
    for raw_name, raw_value in request.raw_headers:
        if b"_" not in raw_name:  # or X_Forwarded_For could pass for X-Forwarded-For
            name = "HTTP_" + raw_name.decode("latin-1").upper().replace("-", "_")
            value = raw_value.decode("latin-1").strip(" \t")
            environ[name] = f"{environ[name]}, {value}" if name in environ else value
    environ.pop("HTTP_TRANSFER_ENCODING", None)
    environ.pop("HTTP_CONTENT_LENGTH", None)
    url = request.rel_url
    # A client whose address ends in a slash asks for //v1/jobs.
    path = unquote_to_bytes(_as_sent("/" + url.raw_path.lstrip("/")))
    environ |= {
        "REQUEST_METHOD": request.method,
        "PATH_INFO": path.decode("latin-1"),
        "QUERY_STRING": _as_sent(url.raw_query_string).decode("latin-1"),
        "SERVER_PROTOCOL": f"HTTP/{request.version.major}.{request.version.minor}",
        "CONTENT_TYPE": environ.pop("HTTP_CONTENT_TYPE", ""),
        "CONTENT_LENGTH": str(body.tell()),
        "REMOTE_ADDR": request.remote or "",
        "wsgi.url_scheme": "http",
        "wsgi.input": body,
        HAS_LEFT: lambda: request.transport is None,
    }
    body.seek(0)
    if settings.TRUSTED_PROXY and settings.TRUSTED_PROXY in ("*", request.remote):
        _believe_proxy(environ)
    return environ


def _as_sent(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _believe_proxy(environ: WSGIEnvironment) -> None:
    """Only the last entry of each header is the proxy's own. The client may have sent the rest."""
    address, scheme = (
        environ.get(f"HTTP_X_FORWARDED_{name}", "").rpartition(",")[2].strip(' \t"')
        for name in ("FOR", "PROTO")
    )
    if address.startswith("[") or address.count(":") == 1:  # it may have a port
        address = address[1:].partition("]")[0] if "[" in address else address.partition(":")[0]
    environ["REMOTE_ADDR"] = address or environ["REMOTE_ADDR"]
    environ["wsgi.url_scheme"] = "https" if scheme.lower() == "https" else "http"


class _Exchange:
    """One call of the application, in a thread of a lane."""

    def __init__(self, request: web.BaseRequest, loop: asyncio.AbstractEventLoop) -> None:
        self._request, self._loop = request, loop
        self._head: dict[str, Any] = {}

    def run(self, application: WSGIApplication, environ: WSGIEnvironment) -> web.StreamResponse:
        chunks = application(environ, self._start_response)  # type: ignore[arg-type]
        try:
            if getattr(chunks, "streaming", True):
                return self._stream(chunks)
            return web.Response(body=b"".join(chunks), **self._head)
        finally:
            chunks.close()  # type: ignore[attr-defined]

    def _start_response(self, status: str, headers: list[tuple[str, str]]) -> None:
        code, _, reason = status.partition(" ")
        stripped = [(name, value.strip()) for name, value in headers]
        self._head = {
            "status": int(code),
            "reason": reason,
            "headers": [("Server", "schedweb"), *stripped],
        }

    def _stream(self, chunks: Iterable[bytes]) -> web.StreamResponse:
        """If `chunks` fails, aiohttp breaks the connection: a part never passes for the whole."""
        response = web.StreamResponse(**self._head)
        if self._sent(response.prepare(self._request)) and self._request.method != "HEAD":
            for chunk in chunks:
                if not self._sent(response.write(chunk)):
                    break
        return response

    def _sent(self, sending: Coroutine[Any, Any, object]) -> bool:
        """Wait until the client has room for more. Return False if it has gone."""
        with stepped_aside():
            return asyncio.run_coroutine_threadsafe(self._send(sending), self._loop).result()

    async def _send(self, sending: Coroutine[Any, Any, object]) -> bool:
        try:
            async with asyncio.timeout(STALL_SECONDS):
                await sending
        except (TimeoutError, ConnectionError):
            if self._request.transport:
                self._request.transport.abort()
            return False
        return True
