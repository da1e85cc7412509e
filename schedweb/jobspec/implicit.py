"""The constraints that a job's other blocks imply. One that is there already is not added again."""

from collections.abc import Iterator
from typing import NamedTuple

from schedweb.domain.job import Job
from schedweb.domain.server import without_implied
from schedweb.hcl import Span
from schedweb.jobspec.schema.placement import CONSTRAINT
from schedweb.jobspec.section import Section

_BRIDGE_PLUGINS = ("bridge", "firewall", "host-local", "loopback", "portmap")


class Implied(NamedTuple):
    """A node attribute that one of the job's blocks requires."""

    cause: str  # the block's name in a job file
    span: Span | None
    attribute: str
    operator: str
    value: str = ""
    overridable: bool = False  # by any constraint of the author's on the same attribute


def constrained_attributes(job: Section) -> set[tuple[str, str, str]]:
    """The group, the task or "", and the attribute of each constraint in the job's groups."""
    return {
        (group["Name"], "" if owner is group else owner["Name"], constraint["LTarget"])
        for group in job["TaskGroups"]
        for owner in (group, *group["Tasks"])
        for constraint in owner["Constraints"]
    }


def implied_as_in(stored: Job, job: Job) -> Job:
    """`job`, read again from what `stored` was, less the constraints that its server left out."""
    had = {(g.name, "", c.attribute) for g in stored.groups for c in g.constraints}
    had |= {
        (g.name, t.name, c.attribute) for g in stored.groups for t in g.tasks for c in t.constraints
    }
    return implied_only_on(had, job)


def implied_only_on(attributes: set[tuple[str, str, str]], job: Job) -> Job:
    return without_implied(job, lambda group, task, c: (group, task, c.attribute) not in attributes)


def add_implicit_constraints(job: Section) -> None:
    for group in job["TaskGroups"]:
        tasks = group["Tasks"]
        needs = [
            *_partition(group),
            *_vault(tasks),
            *_signals(tasks),
            *_nomad_services(group, tasks),
            *_consul_services(group),
            *_bridge(group),
            *_transparent_proxy(group),
            *_secrets(tasks),
            *_identities(group, tasks),
        ]
        require(group, needs)
        for task in tasks:
            require(task, [*_partition(task), *_consul_services(task)])


def require(owner: Section, needs: list[Implied]) -> None:
    """Add to a group or task the constraints that it lacks, and mark those that a server added."""
    if not needs:
        return
    present = {(c["LTarget"], c["Operand"], c["RTarget"]): c for c in owner["Constraints"]}
    constrained = {attribute for attribute, _, _ in present}
    for need in needs:
        target = f"${{attr.{need.attribute}}}"
        if same := present.get((target, need.operator, need.value)):
            if not same.spans:
                same.implied_by = same.implied_by or need.cause
        elif not (need.overridable and target in constrained):
            added = Section(CONSTRAINT, need.span, LTarget=target, Operand=need.operator)
            if need.value:
                added["RTarget"] = need.value
            added.implied_by = need.cause
            present[target, need.operator, need.value] = added
            owner.setdefault("Constraints", []).append(added)


def of_cluster(product: str, cluster: str, attribute: str) -> str:
    """The node attribute that describes one of several Consul or Vault clusters."""
    return ".".join([product, *([] if cluster in ("", "default") else [cluster]), attribute])


def _partition(owner: Section) -> Iterator[Implied]:
    if (consul := owner["Consul"]) and consul["Partition"]:
        attribute = of_cluster("consul", consul["Cluster"], "partition")
        yield Implied("consul", consul.span("Partition"), attribute, "=", consul["Partition"])


def _vault(tasks: list[Section]) -> Iterator[Implied]:
    for task in tasks:
        if vault := task["Vault"]:
            attribute = of_cluster("vault", vault["Cluster"], "version")
            yield Implied("vault", vault.span(), attribute, "semver", ">= 0.6.1", overridable=True)


def _signals(tasks: list[Section]) -> Iterator[Implied]:
    found: list[tuple[str, str, Span | None]] = []
    for task in tasks:
        if task["KillSignal"]:
            found.append((task["KillSignal"], "kill_signal", task.span("KillSignal")))
        for cause, key in (("vault", "Vault"), ("template", "Templates")):
            found += [
                (section["ChangeSignal"], cause, section.span("ChangeSignal"))
                for section in task.sections(key)
                if section["ChangeMode"] == "signal"
            ]
    if found:
        signals = ",".join(sorted({signal for signal, _, _ in found}))
        _, cause, span = found[0]
        yield Implied(cause, span, "os.signals", "set_contains", signals)


def _nomad_services(group: Section, tasks: list[Section]) -> Iterator[Implied]:
    for owner in (group, *tasks):
        for service in owner["Services"]:
            if service["Provider"] == "nomad":
                yield Implied("service", service.span(), "nomad.service_discovery", "=", "true")
                for check in service["Checks"][:1]:
                    yield Implied("check", check.span(), "nomad.version", "semver", ">= 1.4.0")


def _consul_services(owner: Section) -> Iterator[Implied]:
    for service in owner["Services"]:
        if service["Provider"] == "consul":
            attribute = of_cluster("consul", service["Cluster"], "version")
            yield Implied(
                "service", service.span(), attribute, "semver", ">= 1.8.0", overridable=True
            )


def _bridge(group: Section) -> Iterator[Implied]:
    for network in group["Networks"]:
        if network["Mode"] == "bridge":
            for plugin in _BRIDGE_PLUGINS:
                attribute = f"plugins.cni.version.{plugin}"
                span = network.span("Mode")
                yield Implied("network", span, attribute, "semver", ">= 0.4.0", overridable=True)


def _transparent_proxy(group: Section) -> Iterator[Implied]:
    for service in group["Services"]:
        if proxy := service.find("Connect", "SidecarService", "Proxy", "TransparentProxy"):
            for attribute, versions in (
                ("plugins.cni.version.consul-cni", ">= 1.4.2"),
                ("nomad.version", ">= 1.8.0-dev"),
            ):
                span = proxy.span()
                yield Implied(
                    "transparent_proxy", span, attribute, "semver", versions, overridable=True
                )


def _secrets(tasks: list[Section]) -> Iterator[Implied]:
    for task in tasks:
        for secret in task["Secrets"]:
            attribute = f"plugins.secrets.{secret['Provider']}.version"
            yield Implied("secret", secret.span(), attribute, "is_set", overridable=True)


def _identities(group: Section, tasks: list[Section]) -> Iterator[Implied]:
    named = [identity for task in tasks for identity in task["Identities"]]
    named += [service["Identity"] for owner in (group, *tasks) for service in owner["Services"]]
    for identity in filter(None, named):
        yield Implied("identity", identity.span(), "nomad.version", "semver", ">= 1.7.0-a")
