"""Small helpers for tests that use real programs."""

import os
import shutil
import socket
import time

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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
