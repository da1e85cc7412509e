"""What goes to Apprise's process and comes back, and the services that it may use."""

from typing import Literal

from msgspec import Struct

# By each service's first scheme. Apprise has others, and some of those run programs, use the
# machine's desktop or read its files. A new one is allowed once someone has looked at it.
MARKUP_FREE = frozenset(
    """json form xml apprise mailto mailgun sendgrid ses sns twilio ntfy gotify pover
    pagerduty opsgenie splunk betterstack firehydrant signl4""".split()  # noqa: SIM905
)
# Chats find mentions and links in plain text too. These escape the rest themselves.
CHATS = frozenset({"slack", "tgram", "matrix"})
MARKDOWN = frozenset(
    """workflow discord mmost gchat rocket zulip wxteams
    ilert incidentio goalert squadcast""".split()  # noqa: SIM905
)
ALLOWED = MARKUP_FREE | CHATS | MARKDOWN


class Message(Struct, frozen=True):
    """Plain text. `title` must hold no user's text beyond letters, digits and `_./-`."""

    tone: Literal["failure", "success", "info"]
    title: str
    lines: list[str]  # the most needed first, since a service may not take them all
    link: str
    key: str  # shared by a start and its end, so that a pager closes what it opened


class Request(Struct, frozen=True):
    url: str
    message: Message | None = None  # without one, the URL is only checked


class Reply(Struct, frozen=True):
    """It never holds any part of the URL."""

    service: str = ""
    failure: str = ""
    is_rejected: bool = False  # the service turned down this message, and may take others
