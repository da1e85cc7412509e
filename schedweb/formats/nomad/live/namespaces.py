"""The step that reads what decides whether a job is accepted: namespaces, pools and the server."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from schedweb.domain.job import ALL_POOLS, DEFAULT_MAX_PRIORITY, MAX_PRIORITY
from schedweb.domain.namespace import Namespace
from schedweb.domain.server import Server
from schedweb.engine import Change, Snapshot, kinds
from schedweb.formats.nomad.client import Forbidden, Missing, ServerError
from schedweb.formats.nomad.live.reader import Reader, check_names
from schedweb.formats.nomad.namespaces import NamespaceEntry, PoolEntry
from schedweb.formats.nomad.wire import Wire, in_words
from schedweb.formats.problems import Unreadable

_NOT_GIVEN = (Forbidden, Missing, ServerError, ValueError, RecursionError)


class _Member(Wire):
    Status: str = ""
    Tags: dict[str, str] = {}


class _Members(Wire):
    Members: list[_Member]
    ServerRegion: str = ""


class _ServerConfig(Wire):
    Enabled: bool = False
    JobMaxPriority: int | None = None


class _Config(Wire):
    Region: str = ""
    Server: _ServerConfig | None = None


class _Agent(Wire):
    config: _Config


def read(reader: Reader) -> None:
    policy = reader.snapshot.policy
    server, limit = policy.server or Server(), policy.max_priority
    if policy.server is None or reader.changed_jobs is None:  # no event tells of these
        configured = _max_priority(reader)
        server = Server(_version(reader) or server.version, sees_max_priority=bool(configured))
        limit = configured or DEFAULT_MAX_PRIORITY
    if not server.sees_max_priority:
        limit = max([limit, *(job.priority for job in reader.snapshot.jobs.values())])

    is_whole = _read_all(reader, "namespaces", NamespaceEntry, kinds.NAMESPACES)
    server = replace(server, sees_namespaces=is_whole and not reader.cursor.access_warning)
    is_whole = _read_all(reader, "node/pools", PoolEntry, kinds.POOLS)
    # Nomad silently leaves out the pools that a token may not read, even its built-in ones.
    server = replace(server, sees_pools=is_whole and ALL_POOLS in reader.snapshot.pools)
    # Only in Nomad Enterprise can a pool have settings of its own.
    if "+ent" in server.version and reader.snapshot.nodes.pools - reader.snapshot.pools.keys():
        reader.warn(
            "The token may not read every node pool, so a pool's own algorithm may be missing "
            'here. Give it the policy: node_pool "*" { policy = "read" }'
        )
    if (server, limit) != (policy.server, policy.max_priority):
        reader.apply(Change(policy=replace(policy, server=server, max_priority=limit)))


def _read_all(
    reader: Reader, route: str, shape: type[NamespaceEntry | PoolEntry], kind: kinds.Kind[str, Any]
) -> bool:
    """Whether the list and all its entries were readable. If not, nothing counts as gone."""
    try:
        documents = msgspec.json.decode(reader.get(route).body, type=list[msgspec.Raw])
    except Forbidden:
        return False
    except (Missing, ServerError, ValueError, RecursionError) as error:
        reader.report(route, "the list", str(error))
        return False
    found = {}
    for position, document in enumerate(documents, 1):
        with reader.isolated(route, f"entry {position}"):
            try:
                value = msgspec.json.decode(document, type=shape).value()
            except (ValueError, RecursionError) as error:
                raise Unreadable(in_words(error)) from None
            check_names(value.name)
            if isinstance(value, Namespace):
                value = value.budgeted_like(reader.snapshot.namespaces.get(value.name))
            found[value.name] = value
    known, is_whole = reader.snapshot, len(found) == len(documents)
    change = Change.of(*(new for name, new in found.items() if new != known.get(kind, name)))
    for name in map(kind.key, known.values(kind)) if is_whole else ():
        if name not in found and not (kind is kinds.NAMESPACES and _keeps_budget(known, name)):
            change.remove(kind, name)
    reader.apply(change)
    return is_whole


def _keeps_budget(known: Snapshot, name: str) -> bool:
    """A token may see a namespace's jobs though the list leaves it out."""
    has_budget = known.namespaces[name].budgeted_like(Namespace(name)) != known.namespaces[name]
    return has_budget and any(key.namespace == name for key in known.jobs)


def _version(reader: Reader) -> str:
    """That of the region's oldest server, since an upgrade is done only when all have it."""
    oldest = Server()
    with suppress(*_NOT_GIVEN):
        answer = msgspec.json.decode(reader.get("agent/members").body, type=_Members)
        region = reader.client.connection.region or answer.ServerRegion
        for member in answer.Members:
            server = Server(member.Tags.get("build", "")[:40])
            counts = member.Status == "alive" and member.Tags.get("region") == region
            if counts and (not oldest.version or server.is_before(oldest.version)):
                oldest = server
    return oldest.version


def _max_priority(reader: Reader) -> int | None:
    """Only a server of the region knows it, and tells only a token that may read the agent."""
    with suppress(*_NOT_GIVEN):
        config = msgspec.json.decode(reader.get("agent/self").body, type=_Agent).config
        is_here = reader.client.connection.region in ("", config.Region)
        if is_here and config.Server and config.Server.Enabled:
            limit = config.Server.JobMaxPriority or 0
            return min(max(limit, DEFAULT_MAX_PRIORITY), MAX_PRIORITY)
    return None
