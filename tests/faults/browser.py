"""A signed-in session for the pages, with no real browser behind it."""

import re
from contextlib import contextmanager

import httpx

from tests.support import eventually


@contextmanager
def sign_in(web):
    """By the link that a new server prints."""
    (link,) = eventually(lambda: re.findall(r"http://\S+/sign-in/\S+", web.output))
    with httpx.Client(base_url=web.url, timeout=120, trust_env=False) as browser:
        browser.get(link).raise_for_status()
        answer = browser.post(link, headers={"X-CSRFToken": browser.cookies["csrftoken"]})
        assert answer.is_redirect, answer.text
        yield browser
