"""Short digests that say whether a job has changed, and whether its allocations must be replaced.

They are stored with allocations, so what goes into them is part of the stored format.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

import msgspec

from schedweb.jobspec.extensions import PREFIX
from schedweb.jobspec.section import Section

_GROUP_KEYS = ("EphemeralDisk", "Networks", "Volumes", "Consul")
_TASK_KEYS = (
    *("Driver", "User", "Config", "Env", "Artifacts", "Templates", "Vault", "Consul", "Secrets"),
    *("Identity", "Identities", "Resources", "VolumeMounts", "CSIPluginConfig"),
)
# A job's own update block counts through its groups; the rest says where it is kept.
_NOT_THE_JOB = ("Update", "Region", "Namespace")

encode = msgspec.json.Encoder(order="sorted").encode


def job_fingerprint(job: Section) -> str:
    groups = [_without(group, ("Count",)) for group in job["TaskGroups"]]
    return _digest(_without(job, _NOT_THE_JOB) | {"TaskGroups": groups})


def group_fingerprints(job: Section) -> list[str]:
    """For each group, a digest of everything whose change replaces its allocations."""
    job_meta = _MergedMeta(job["Meta"], None)
    return [_group(group, _MergedMeta(group["Meta"], job_meta)) for group in job["TaskGroups"]]


class _MergedMeta:
    """Meta laid over its parent's. `total` sums the entries' digests, so nothing is copied."""

    def __init__(self, own: Mapping[str, str], parent: "_MergedMeta | None") -> None:
        self._parent = parent
        self._own = {
            key: int(_digest([key, value]), 16)
            for key, value in own.items()
            if not key.startswith(PREFIX)
        }
        self.total: int = sum(self._own.values())
        if parent:
            self.total += parent.total - sum(map(parent.entry, self._own))

    def entry(self, key: str) -> int:
        return self._own.get(key) or (self._parent.entry(key) if self._parent else 0)


def _group(group: Section, meta: _MergedMeta) -> str:
    tasks = {
        task["Name"]: _only(task, _TASK_KEYS)
        | {"Meta": str(_MergedMeta(task["Meta"], meta).total)}
        | {"LogsDisabled": task["LogConfig"]["Disabled"]}
        for task in group["Tasks"]
    }
    mesh = {
        service["Name"]: [service["PortLabel"], _connect(service["Connect"])]
        for service in group["Services"]
        if service["Connect"]
    }
    return _digest(_only(group, _GROUP_KEYS) | {"Tasks": tasks, "Connect": mesh})


def _connect(connect: Section) -> dict[str, Any]:
    """The sidecar's tags and meta are only labels in Consul."""
    sidecar = connect["SidecarService"]
    return {**connect, "SidecarService": sidecar and _without(sidecar, ("Tags", "Meta"))}


def _only(section: Section, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: section[key] for key in keys if key in section}


def _without(section: Section, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key not in keys}


def _digest(value: object) -> str:
    return hashlib.blake2b(encode(value), digest_size=16).hexdigest()
