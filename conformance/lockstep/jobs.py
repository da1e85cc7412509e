"""The job of a history, and its nodes. Each group has nodes of its own, with room for one."""

from dataclasses import dataclass
from random import Random

from conformance.hcl_text import block
from conformance.lockstep.outcome import JOB
from conformance.machines import Json

GROUPS = ("app", "side")
UNLIMITED = {"delay_function": "constant", "unlimited": True, "attempts": 0}
RESCHEDULES: dict[str, Json] = {
    "later": UNLIMITED | {"delay": "30m"},
    "soon": UNLIMITED | {"delay": "5s"},
    "once": UNLIMITED | {"delay": "5s", "unlimited": False, "attempts": 1, "interval": "1h"},
    "never": {"unlimited": False, "attempts": 0},
}


@dataclass(frozen=True)
class Update:
    max_parallel: int = 1
    canary: int = 0
    auto_promote: bool = False
    auto_revert: bool = False
    fails_at_once: bool = False  # at the first unhealthy allocation


@dataclass(frozen=True)
class Group:
    name: str
    count: int = 1
    image: int = 1
    update: Update = Update()
    reschedule: str = "later"


@dataclass(frozen=True)
class Job:
    type: str
    groups: tuple[Group, ...]
    priority: int = 50  # a change of it updates in place

    @property
    def is_system(self) -> bool:
        return self.type in ("system", "sysbatch")

    @property
    def has_deployments(self) -> bool:
        return self.type in ("service", "system")

    def hcl(self) -> str:
        priority = "" if self.priority == Job.priority else self.priority
        groups = map(self._group_block, self.groups)
        return block(f'job "{JOB}"', *groups, type=self.type, priority=priority) + "\n"

    def _group_block(self, group: Group) -> str:
        parts = [block("constraint", attribute="${node.class}", value=group.name)]
        if self.has_deployments:
            parts.append(_update_block(group.update))
        if not self.is_system:
            parts.append(block("reschedule", **RESCHEDULES[group.reschedule]))
        config = block("config", image=f"app:{group.image}")
        parts.append(block('task "main"', config, driver="docker"))
        return block(f'group "{group.name}"', *parts, count="" if self.is_system else group.count)


def random_job(random: Random) -> Job:
    (kind,) = random.choices(["service", "system", "batch", "sysbatch"], [5, 3, 2, 1])
    names = GROUPS[: random.choice([1, 1, 2])]
    return Job(kind, tuple(random_group(random, name, kind) for name in names))


def random_group(random: Random, name: str, kind: str) -> Group:
    reschedule = random.choice(["later", "later", "soon", "once", "never"])
    return Group(name, random.randint(1, 4), 1, random_update(random, kind), reschedule)


def random_update(random: Random, kind: str) -> Update:
    if random.random() < 0.1:
        return Update(max_parallel=0)
    canary = random.choice([0, 0, 30, 60] if kind == "system" else [0, 0, 1, 1, 2])
    return Update(
        max_parallel=random.choice([1, 1, 2]),
        canary=canary,
        auto_promote=bool(canary) and random.random() < 0.25,
        auto_revert=random.random() < 0.25,
        fails_at_once=random.random() < 0.3,
    )


def nodes_for(group: str, name: str, count: int) -> Json:
    """The memory holds one task of the default size, 300 MB."""
    return {"name": name, "count": count, "class": group, "memory": 500}


def _update_block(update: Update) -> str:
    return block(
        "update",
        max_parallel=update.max_parallel,
        canary=update.canary or "",
        auto_promote=update.auto_promote or "",
        auto_revert=update.auto_revert or "",
        progress_deadline="0s" if update.fails_at_once else "",
    )
