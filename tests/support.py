"""Small helpers for tests that use real programs."""

import os
import secrets
import shutil
import socket
import time
from collections import deque
from contextlib import suppress

import pytest

PASSWORD = "correct horse battery"


def need_program(name, *folders):
    """Return the program's path. Without it a test is skipped, but in CI it fails."""
    search = os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders)])
    return shutil.which(name, path=search) or missing(f"{name} is not installed")


def need_chromium(browser_type):
    """The system's Chromium, whose headless shell is the quickest, or else Playwright's."""
    installed = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    found = filter(None, map(shutil.which, (*installed, browser_type.executable_path)))
    return next(found, None) or missing("Chromium is not installed")


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def eventually(probe, seconds=30):
    """Return the first true thing that `probe` gives."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.02)
    return found


# Below the ports that the system gives to outgoing connections, one of which could take a port
# between our finding it free and a server's binding it.
_PORTS = range(10_000, 30_000)
_given = deque(maxlen=5000)  # their servers may be yet to start, or to restart


def free_port():
    """Drawn at each call, or forked processes would all try the same ports."""
    while True:
        if (port := secrets.choice(_PORTS)) not in _given:
            with suppress(OSError), socket.create_server(("127.0.0.1", port)):
                _given.append(port)
                return port
