"""Answer the request on standard input. `client.py` runs this, and only this imports Apprise."""

import logging
import re
import socket
import sys
from contextlib import suppress
from typing import Any

import msgspec
from apprise import Apprise, AppriseAsset, NotificationManager, NotifyBase, NotifyFormat, NotifyType
from apprise.plugins import url_to_dict

from schedweb.domain.errors import Refused
from schedweb.formats.addresses import link_local_refusal
from schedweb.formats.notifications.text import body
from schedweb.formats.notifications.values import ALLOWED, MARKDOWN, Message, Reply, Request

_LOCAL_OPTIONS = re.compile(r"template|attach(ment)?|pgp.*|wkd|.*keyfile|redirect")
_LINK_LOCAL = "It leads to a link-local or cloud metadata address, which is refused."
_UNREADABLE = (
    "Apprise cannot read this URL. Check it against Apprise's page for the service."
    " A plain webhook is json://HOST/PATH, or jsons:// for HTTPS."
)
_STATUS = re.compile(r"error=(\d{3})\b")
_REJECTIONS = ("400", "413", "422")
_FAILURES = {  # by what Apprise logs, the first that matches
    "refused'|connection refused": "The connection was refused.",
    "name or service|name resolution|failed to resolve": "Its host name could not be looked up.",
    "certificate.verify": "Its TLS certificate is not trusted.",
    r"\[ssl|starttls": "TLS could not be set up.",
    "timed out": "It did not answer in time.",
    r"\(53[045],|auth extension": "The mail server refused the user or password.",
    "no .*recipients": "The URL names no valid recipient.",
    "sending email to": "The mail server refused the sender, the recipient or the message.",
    "connection error": "The connection failed.",
}


class Transcript(logging.Handler):
    """What Apprise logs. It may hold secrets, so it only chooses among our own sentences."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING or "exception" in str(record.msg)[:30].lower():
            self.lines.append(record.getMessage())

    def reply(self) -> Reply:
        text = "\n".join(self.lines)
        if _LINK_LOCAL in text:
            return Reply(failure=_LINK_LOCAL)
        if status := _STATUS.search(text):
            note = " Redirects are not followed." if status[1].startswith("3") else ""
            failure = f"It answered with HTTP status {status[1]}.{note}"
            return Reply(failure=failure, is_rejected=status[1] in _REJECTIONS)
        known = (words for sign, words in _FAILURES.items() if re.search(sign, text, re.I))
        return Reply(failure=next(known, "The service did not accept the message."))


def guard_connections(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook. It sees the IP that is really used, so no second look-up can differ."""
    if event not in ("socket.connect", "socket.sendto"):
        return
    connecting, address = arguments
    if connecting.family not in (socket.AF_INET, socket.AF_INET6):
        raise PermissionError("Only IP addresses can be reached.")
    if link_local_refusal(address[0], address[0]):
        logging.getLogger("apprise").warning(_LINK_LOCAL)
        raise PermissionError(_LINK_LOCAL)


def answer(request: Request) -> Reply:
    transcript, log = Transcript(), logging.getLogger("apprise")
    log.setLevel(logging.DEBUG)  # the cause of a failed connection is logged at no other level
    log.addHandler(transcript)
    try:
        service = _service(request)
        if request.message and not _notify(service, request.message):
            return transcript.reply()
        return Reply(str(service.service_name))
    except Refused as refusal:
        return Reply(failure=str(refusal))
    finally:
        log.removeHandler(transcript)


def _service(request: Request) -> NotifyBase:
    """The URL is judged before Apprise builds anything from it, since that may open files."""
    options: dict[str, Any] | None = url_to_dict(request.url)  # type: ignore[no-untyped-call]
    if not options:
        raise Refused(_UNREADABLE)
    known = NotificationManager()[options["schema"]]  # type: ignore[no-untyped-call]
    if not ALLOWED.intersection(_schemes(known)):
        raise Refused("schedweb does not send to this service. Its docs list those that it does.")
    for name in options.get("qsd", ()):
        if _LOCAL_OPTIONS.fullmatch(name):
            raise Refused(
                "The URL may not have the options template, attach, pgp, wkd or redirect:"
                " they could read local files, or lead to another host."
            )
    for host in (options.get("host"), options.get("smtp_host")):
        with suppress(ValueError):  # a name is checked when it is connected to
            if host and link_local_refusal(host, host.strip("[]")):
                raise Refused(_LINK_LOCAL)
    if request.message:
        options |= _pairing(known, request.message.key, options)
    asset = AppriseAsset(
        app_id="schedweb", app_desc="schedweb", http_redirects=False, async_mode=False
    )
    # With `optional`, Apprise would call a failure a success.
    service = Apprise.instantiate(options | {"optional": False}, asset)
    if service is None:
        raise Refused(_UNREADABLE)
    return service


def _schemes(service: NotifyBase | type[NotifyBase]) -> list[str]:
    given: list[Any] = [service.protocol, service.secure_protocol]
    return [name for each in given if each for name in ([each] if isinstance(each, str) else each)]


def _pairing(service: type[NotifyBase], key: str, given: dict[str, Any]) -> dict[str, str]:
    """The options by which a pager's incident is closed by its end, unless the URL sets them."""
    pairing = {}
    if "dedup" in service.template_args:
        pairing = {"dedup": key, "action": "map"}
    elif "entity_id" in service.template_args:
        pairing = {"entity_id": key}
    elif "alias" in service.template_args:  # it can close only what the same process opened
        pairing = {"action": "new"}
    return {name: value for name, value in pairing.items() if not given.get(name)}


def _notify(service: NotifyBase, message: Message) -> bool:
    (scheme,) = ALLOWED.intersection(_schemes(service))
    longest = service.body_maxlen - len(message.title) - 10  # some put the title in the body
    takes_markdown = scheme in MARKDOWN and service.notify_format == NotifyFormat.MARKDOWN
    sent = Apprise([service]).notify(
        body(message, scheme, longest),
        message.title,
        NotifyType(message.tone),
        body_format=NotifyFormat.MARKDOWN if takes_markdown else NotifyFormat.TEXT,
    )
    return bool(sent)


if __name__ == "__main__":
    sys.addaudithook(guard_connections)
    asked = msgspec.json.decode(sys.stdin.buffer.read(), type=Request)
    sys.stdout.buffer.write(msgspec.json.encode(answer(asked)))
