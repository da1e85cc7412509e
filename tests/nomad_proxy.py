"""A proxy on loopback, or on a unix socket, that can alter what a test's Nomad answers."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import ThreadingUnixStreamServer

import httpx


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy, url = self.server, httpx.URL(self.path)
        proxy.requests.append((url, self.headers))
        answer = proxy.alter(url, proxy.nomad.http.get(self.path))
        self.send_response(answer.status_code)
        self.send_header("X-Nomad-Index", answer.headers.get("X-Nomad-Index", "0"))
        self.end_headers()
        self.wfile.write(answer.content)

    def log_message(self, *_):
        pass


@contextmanager
def nomad_proxy(nomad, socket_path=None):
    """It forwards only GET. Set `alter(url, answer)` to change answers."""
    if socket_path:
        proxy = ThreadingUnixStreamServer(str(socket_path), _Handler)
        proxy.address = f"unix://{socket_path}"
    else:
        proxy = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        proxy.address = f"http://127.0.0.1:{proxy.server_port}"
    proxy.nomad, proxy.requests, proxy.alter = nomad, [], lambda _, answer: answer
    with proxy:
        proxy.socket.listen(32)
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
