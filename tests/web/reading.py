"""Reading pages without a browser."""

import csv
import html
import io
import re

from django.utils.html import strip_tags


def text_of(response, status=200):
    """The words of the page's main part, with single spaces."""
    assert response.status_code == status
    main = re.search(r"<main.*</main>", response.text, re.DOTALL)
    spaced = re.sub(
        r"</(td|th|dt|dd|li|p|h1|h2|div)>|<br>", " ", main[0] if main else response.text
    )
    return " ".join(html.unescape(strip_tags(spaced)).split())


def links_of(response):
    return [html.unescape(url) for url in re.findall(r'<a [^>]*?href="([^"]+)"', response.text)]


def names_in(response):
    """The first word of each name cell in the page's tables."""
    cells = re.findall(r'<td class="name">(.*?)</td>', response.text, re.DOTALL)
    return [html.unescape(strip_tags(cell)).split()[0] for cell in cells]


def rows_of(response):
    """A CSV download."""
    text = b"".join(response.streaming_content).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def funnel_of(response):
    """The numbers of the page's funnel, from the cluster's size down."""
    funnel = re.search(r'<ol class="funnel">.*?</ol>', response.text, re.DOTALL)
    return [int(number.replace(",", "")) for number in re.findall(r"<b>([\d,]+)</b>", funnel[0])]
