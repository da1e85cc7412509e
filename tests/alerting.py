"""A webhook and a mail server on loopback, and channels that skip Apprise's check of the URL."""

import json
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import free_port


def stored_channel(cluster, name, url=None, **settings):
    from schedweb.control.encryption import encrypt
    from schedweb.control.models import Channel
    from schedweb.control.services.alerts.revisions import watch_of

    watch_of(cluster)
    sealed = encrypt(url or f"json://127.0.0.1:{free_port()}")
    fixed = {"service": "JSON", "site_url": "http://localhost", "created_at": 0}
    return Channel.objects.create(cluster=cluster, name=name, sealed_url=sealed, **fixed | settings)


class Webhook(ThreadingHTTPServer):
    """Answers with `status`, once `may_answer` is set, and keeps the bodies that it accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/s3cret-path"
        self.status, self.location, self.waiting, self.accepted = 200, "", [], []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A sender that is killed hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        hook.waiting.append(self)
        hook.may_answer.wait(60)
        if (status := hook.status) == 200:
            hook.accepted.append(json.loads(body))
        hook.waiting.remove(self)
        self.send_response(status)
        self.send_header("Location", hook.location)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Mailbox(list):
    url = ""

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def mail_server():
    from aiosmtpd.controller import Controller

    mailbox, port = Mailbox(), free_port()
    mailbox.url = f"mailto://127.0.0.1:{port}?from=schedweb@example.com&to=ops@example.com"
    controller = Controller(mailbox, "127.0.0.1", port, server_hostname="localhost")
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
