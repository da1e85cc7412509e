"""Whether a token sees every namespace. Nomad's lists leave the others out and do not say so."""

import re
from urllib.parse import quote

import msgspec

from schedweb.formats.nomad.client import Forbidden
from schedweb.formats.nomad.connection import NomadError
from schedweb.formats.nomad.live.reader import Reader
from schedweb.formats.nomad.wire import Wire

_ANY_NAMESPACE = "schedweb-access-check"  # only a rule for "*" lets a token into this one
_QUOTED_NAME = re.compile(r'"([\w*-]{1,128})"', re.ASCII)
_MAX_NAMES = 100
_ADVICE = (
    "Work there is missing here, so nodes may look emptier than they are. "
    'Give it the policy: namespace "*" { policy = "read" }'
)


class _Policy(Wire):
    Name: str
    Rules: str = ""


class _Token(Wire):
    Type: str | None = None


def read(reader: Reader) -> None:
    if reader.changed_jobs is None:  # events say nothing of policies, so a full read tests them
        reader.cursor.access_warning = _warning(reader)
    if reader.cursor.access_warning:
        reader.warn(reader.cursor.access_warning)
        reader.cannot_see("the work in some of Nomad's namespaces may not be read")


def _warning(reader: Reader) -> str:
    if not _may_read(reader, _ANY_NAMESPACE):
        who = "The token" if reader.client.connection.token else "Without a token, schedweb"
        return f"{who} may read only the namespaces that its policy names. {_ADVICE}"
    names = sorted(_names_in_policies(reader))[:_MAX_NAMES]
    hidden = [name for name in names if not _may_read(reader, name.replace("*", _ANY_NAMESPACE))]
    return f"The token may not read namespace {', '.join(hidden)}. {_ADVICE}" if hidden else ""


def _may_read(reader: Reader, namespace: str) -> bool:
    try:
        for route in ("jobs", "allocations"):
            reader.get(route, namespace=namespace, per_page=1)
    except Forbidden:
        return False
    return True


def _names_in_policies(reader: Reader) -> set[str]:
    """Every quoted name in the token's policies. A rule for one namespace overrides "*"."""
    if not reader.client.connection.token:
        return set()
    try:
        if msgspec.json.decode(reader.get("acl/token/self").body, type=_Token).Type != "client":
            return set()
        listed = msgspec.json.decode(reader.get("acl/policies").body, type=list[_Policy])
        answers = [reader.get(f"acl/policy/{quote(one.Name, safe='')}") for one in listed]
        rules = [msgspec.json.decode(answer.body, type=_Policy).Rules for answer in answers]
    except (NomadError, ValueError):  # with ACLs off, these routes refuse
        return set()
    return {name for text in rules for name in _QUOTED_NAME.findall(text)}
