"""How many of a service group's allocations may be down at once."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from schedweb.advice.outages import GroupKey, serving
from schedweb.advice.selection import hint
from schedweb.advice.waves.question import Maintenance
from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.job import Group
from schedweb.engine import GROUP, Snapshot
from schedweb.explain.words import group_name, job_name
from schedweb.hcl import quote

EVERY_GROUP = "*"
_MINIMUM = re.compile(r"([0-9]{1,6}) ?(%?)")


class Limits:
    """The least of each group that must keep running, and the groups whose outages are accepted.

    Raises Refused for a name that the cluster lacks, so that a typo never loosens a limit.
    """

    def __init__(self, snapshot: Snapshot, question: Maintenance) -> None:
        names = _Names(snapshot)
        self.accepted = {group for name in question.accept for group in names.groups(name)}
        self.stated: dict[GroupKey, int] = {}
        services = {
            (key, group.name): group
            for key, job in snapshot.jobs.items()
            if job.type == "service"
            for group in job.groups
        }
        named = {
            name: list(services) if name == EVERY_GROUP else names.groups(name)
            for name in question.min_running
        }
        # The most specific name is applied last, and so wins.
        for name in sorted(named, key=lambda n: (n != EVERY_GROUP, -len(named[n]), len(n))):
            if name != EVERY_GROUP and not services.keys() & named[name]:
                raise Refused(f"{quote(name)} is not a service, so it has no minimum.")
            for key in services.keys() & named[name]:
                self.stated[key] = _minimum(name, question.min_running[name], services[key])

    def minimum(self, snapshot: Snapshot, key: GroupKey) -> int:
        return self.stated.get(key, drain_minimum(snapshot, key))

    def of(self, snapshot: Snapshot, key: GroupKey) -> int:
        """How many may be down at once. What the group lacks already counts against it."""
        return max(running(snapshot, key) - self.minimum(snapshot, key), 0)


def running(snapshot: Snapshot, key: GroupKey) -> int:
    return services_among(serving(snapshot, key))[key]


def drain_minimum(snapshot: Snapshot, key: GroupKey) -> int:
    """How many a drain keeps running until its deadline."""
    job = snapshot.jobs.get(key[0])
    group = job.group(key[1]) if job else None
    return max(group.count - group.migrate_max_parallel, 0) if group else 0


def services_among(allocations: Iterable[Allocation]) -> Counter[GroupKey]:
    """Unhealthy ones do not count, nor canaries, whose version is not yet trusted to serve."""
    return Counter(
        (a.job, a.group)
        for a in allocations
        if a.job_type == "service" and a.is_serving and not a.canary and a.healthy is not False
    )


class _Names:
    """The groups that a name stands for: `api`, `api.web`, `prod/api.web`, or a reservation."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._groups: dict[str, list[GroupKey]] = defaultdict(list)
        for key, job in snapshot.jobs.items():
            for group in job.groups:
                whole = f"{key.namespace}/{key.id}"
                names = {job_name(key), group_name(key, group.name), whole, f"{whole}.{group.name}"}
                for name in names:
                    self._groups[name].append((key, group.name))
        for name, reservation in snapshot.reservations.items():
            self._groups[name].append((reservation.key, GROUP))

    def groups(self, name: str) -> list[GroupKey]:
        if name not in self._groups:
            missing = f"There is no job, group or reservation named {quote(name)}."
            raise Refused(missing + hint(name, sorted(self._groups)))
        return self._groups[name]


def _minimum(name: str, text: str, group: Group) -> int:
    match = _MINIMUM.fullmatch(text.strip())
    if not match or (match[2] and int(match[1]) > 100):
        raise Refused(
            f"The minimum for {quote(name)} is {quote(text)}."
            " Write a whole number, or a share up to 100%."
        )
    number = int(match[1])
    if match[2]:
        return -(-group.count * number // 100)
    if number > group.count and name != EVERY_GROUP:
        has = f"its group {quote(group.name)} has a count of {group.count:,}"
        raise Refused(f"The minimum for {quote(name)} is {number:,}, but {has}.")
    return min(number, group.count)
