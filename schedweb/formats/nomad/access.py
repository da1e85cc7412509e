"""Whether a token sees every namespace. Nomad's lists leave the others out and do not say so."""

import re
from urllib.parse import quote

import msgspec

from schedweb.formats.nomad.client import Forbidden, NomadClient
from schedweb.formats.nomad.connection import NomadError
from schedweb.formats.nomad.wire import Wire

_ANY_NAMESPACE = "schedweb-access-check"  # only a rule for "*" lets a token into this one
_QUOTED_NAME = re.compile(r'"([\w*-]{1,128})"', re.ASCII)
_MOST_NAMES = 100
_ADVICE = (
    "Work there is missing here, so nodes may look emptier than they are. "
    'Give it the policy: namespace "*" { policy = "read" }'
)


class _Policy(Wire):
    Name: str
    Rules: str = ""


class _Token(Wire):
    Type: str | None = None


def access_warning(client: NomadClient) -> str | None:
    if not _may_read(client, _ANY_NAMESPACE):
        who = "The token" if client.connection.token else "Without a token, schedweb"
        return f"{who} may read only the namespaces that its policy names. {_ADVICE}"
    names = sorted(_names_in_policies(client))[:_MOST_NAMES]
    hidden = [name for name in names if not _may_read(client, name.replace("*", _ANY_NAMESPACE))]
    return f"The token may not read namespace {', '.join(hidden)}. {_ADVICE}" if hidden else None


def _may_read(client: NomadClient, namespace: str) -> bool:
    try:
        for route in ("jobs", "allocations"):
            client.get(route, namespace=namespace, per_page=1)
    except Forbidden:
        return False
    return True


def _names_in_policies(client: NomadClient) -> set[str]:
    """Whatever could name a namespace in the token's policies: a closer rule overrides "*"."""
    if not client.connection.token:
        return set()
    try:
        if msgspec.json.decode(client.get("acl/token/self").body, type=_Token).Type != "client":
            return set()
        listed = msgspec.json.decode(client.get("acl/policies").body, type=list[_Policy])
        answers = [client.get(f"acl/policy/{quote(one.Name, safe='')}") for one in listed]
        rules = [msgspec.json.decode(answer.body, type=_Policy).Rules for answer in answers]
    except (NomadError, ValueError):  # with ACLs off, these routes refuse
        return set()
    return {name for text in rules for name in _QUOTED_NAME.findall(text)}
