"""What is known of the Nomad server that a cluster was read from, and how its release differs."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from schedweb.domain.job import Constraint, Group, Job
from schedweb.domain.value import Value


class JobField(NamedTuple):
    """A part of a job file that older releases lack."""

    name: str
    since: str
    path: str  # the last keys of its place in Nomad's JSON


_LATER_FIELDS = (
    JobField("disconnect", "1.8", "TaskGroups.Disconnect"),
    JobField("transparent_proxy", "1.8", "Proxy.TransparentProxy"),
    JobField("ui", "1.8", "Job.UI"),
    JobField("secrets", "1.8", "Resources.SecretsMB"),
    JobField("ignore_collision", "1.8", "ReservedPorts.IgnoreCollision"),
    JobField("sticky", "1.10", "Volumes.*.Sticky"),
    JobField("once", "1.10", "Templates.Once"),
    JobField("secret", "1.11", "Tasks.Secrets"),
    JobField("max_run_duration", "2.0.3", "TaskGroups.MaxRunDuration"),
    JobField("extra_claims", "2.0.3", "Identities.ExtraClaims"),
    JobField("extra_claims", "2.0.3", "Identity.ExtraClaims"),
    JobField("run_on_first_render", "2.0.5", "ChangeScript.RunOnFirstRender"),
)
_FREE_FORM = ("Config", "Env", "Meta", "Policy")  # whose keys are the author's own


class Server(Value, frozen=True):
    """A mirror's forks and exports keep this, so they too refuse what that server would."""

    version: str = ""  # empty if it could not be read
    sees_namespaces: bool = True  # whether the token's list of them is whole
    sees_max_priority: bool = True  # if not, the policy has the least that the limit can be
    sees_pools: bool = True  # if not, a pool without nodes may exist unseen

    def is_before(self, release: str) -> bool:
        """False if the version is not known."""
        return bool(own := _numbers(self.version)) and own < _numbers(release)

    def unknown_fields(self, job: Job) -> list[JobField]:
        """Those that the job sets and this release lacks."""
        suspects = [
            field
            for field in _LATER_FIELDS
            if self.is_before(field.since) and f'"{field.path.rpartition(".")[2]}"' in job.document
        ]
        paths = set(_set_paths(msgspec.json.decode(job.document), ".Job")) if suspects else ()
        return [f for f in suspects if any(path.endswith(f".{f.path}") for path in paths)]

    def with_own_constraints(self, job: Job) -> Job:
        """The job with only the constraints that this release would imply."""
        if not self.is_before("1.8"):
            return job

        def is_newer(group: str, task: str, constraint: Constraint) -> bool:
            cause = constraint.implied_by
            return cause == "network" or (bool(task) and cause == "service")

        return without_implied(job, is_newer)


def without_implied(job: Job, is_dropped: Callable[[str, str, Constraint], bool]) -> Job:
    """The job less some of the constraints that its blocks imply. Its fingerprint stays.

    `is_dropped` is given the names of the group and the task, which is "" for a group's own.
    """

    def kept(group: str, task: str, found: tuple[Constraint, ...]) -> tuple[Constraint, ...]:
        return tuple(c for c in found if not (c.implied_by and is_dropped(group, task, c)))

    def reduced(group: Group) -> Group:
        tasks = tuple(
            replace(task, constraints=kept(group.name, task.name, task.constraints))
            for task in group.tasks
        )
        return replace(group, constraints=kept(group.name, "", group.constraints), tasks=tasks)

    return replace(job, groups=tuple(map(reduced, job.groups)))


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,6}", version)[:3]))


def _set_paths(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _set_paths(item, path)
    elif value:
        yield path
        for key, inner in value.items() if isinstance(value, dict) else ():
            if path.endswith(".Volumes"):  # by their labels
                yield from _set_paths(inner, f"{path}.*")
            elif key not in _FREE_FORM:
                yield from _set_paths(inner, f"{path}.{key}")
