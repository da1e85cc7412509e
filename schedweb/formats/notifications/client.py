"""Checking an Apprise URL, and sending to it.

Each call starts a process. Apprise then costs the server no start-up time or memory, its log
lines (which name hosts and tokens) reach no log, and a service that never answers can be cut off.
"""

import os
import re
import subprocess
import sys

import msgspec

from schedweb.domain.errors import Refused
from schedweb.formats.notifications.values import Message, Reply, Request

MAX_URL_LENGTH = 2000
MAX_SECONDS = 30
_URL = re.compile(r"[A-Za-z][A-Za-z0-9]{1,15}://.+")
# As for a mirror, no proxy is used: the address that it connected to could not be checked.
_INHERITED = ("PYTHONPATH", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")


def service_of(url: str) -> str:
    """The name of the service that the URL is for. Raises Refused. It makes no connection."""
    if len(url) > MAX_URL_LENGTH:
        raise Refused(f"The URL may have {MAX_URL_LENGTH:,} characters at most.")
    if not (_URL.fullmatch(url) and url.isprintable()):
        raise Refused("The URL must be an Apprise URL on one line, such as jsons://HOST/PATH.")
    reply = _ask(Request(url))
    if reply.failure:
        raise Refused(reply.failure)
    return reply.service


def send(url: str, message: Message) -> Reply:
    return _ask(Request(url, message))


def _ask(request: Request) -> Reply:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    try:
        ran = subprocess.run(
            [sys.executable, "-P", "-m", "schedweb.formats.notifications.process"],
            input=msgspec.json.encode(request),  # arguments would show in the list of processes
            capture_output=True,
            timeout=MAX_SECONDS,
            env=environment | {"NETRC": os.devnull},
            start_new_session=True,  # so that Ctrl-C lets a message under way finish
        )
        return msgspec.json.decode(ran.stdout, type=Reply)
    except subprocess.TimeoutExpired:
        return Reply(failure=f"It did not finish within {MAX_SECONDS} s.")
    except OSError as error:
        return Reply(failure=f"The sending process could not start: {error.strerror}.")
    except msgspec.DecodeError:
        return Reply(failure=f"The sending process ended with code {ran.returncode}.")
