"""The proxy tasks and ports that Consul Connect adds to a group. They take room like any other."""

import hashlib

from schedweb.jobspec.defaults import default_task, fill
from schedweb.jobspec.implicit import Implied, of_cluster, require
from schedweb.jobspec.schema.fields import SECOND
from schedweb.jobspec.schema.jobs import LIFECYCLE, TASK
from schedweb.jobspec.schema.placement import PORT, RESOURCES
from schedweb.jobspec.schema.runtime import LOGS
from schedweb.jobspec.section import Section

_PROXY = "connect-proxy"
_GATEWAYS = {key: f"connect-{key.lower()}" for key in ("Ingress", "Terminating", "Mesh")}
_ENVOY_ARGUMENTS = (
    *("-c", "${NOMAD_SECRETS_DIR}/envoy_bootstrap.json"),
    *("-l", "${meta.connect.log_level}"),
    *("--concurrency", "${meta.connect.proxy_concurrency}"),
    "--disable-hot-restart",
)
_SAME_AS_ON_HOST = -1


def add_sidecars(job: Section) -> None:
    for group in job["TaskGroups"]:
        meshed = [service for service in group["Services"] if service["Connect"]]
        if meshed:
            mesh = _Mesh(group)
            for service in meshed:
                mesh.join(service)


def _proxy_kind(service: Section) -> str | None:
    """What kind of task a service needs beside it, if any."""
    if service.find("Connect", "SidecarService"):
        return _PROXY
    gateway = service.find("Connect", "Gateway")
    return next((kind for key, kind in _GATEWAYS.items() if gateway and gateway[key]), None)


class _Mesh:
    """One group's tasks and ports, as proxies are added to them."""

    def __init__(self, group: Section) -> None:
        self.group = group
        self.written = {task["Name"]: task for task in group["Tasks"]}
        self.by_kind = {task["Kind"]: task for task in group["Tasks"]}
        self.network = next(iter(group["Networks"]), None)
        ports = self.network["DynamicPorts"] if self.network else ()
        self.labels = {port["Label"] for port in ports}
        drivers = {task["Driver"] for task in group["Tasks"]}
        self.driver = "podman" if "podman" in drivers and "docker" not in drivers else "docker"

    def join(self, service: Section) -> None:
        name = service["Name"]
        if (kind := _proxy_kind(service)) is None:
            self._mark_native(service)
            return
        task = self.by_kind.get(f"{kind}:{name}") or self._add_task(service, kind)
        span, cluster = service["Connect"].span(), service["Cluster"]
        version, grpc = (of_cluster("consul", cluster, what) for what in ("version", "grpc"))
        needs = [Implied("connect", span, version, "semver", ">= 1.8.0")]
        require(task, [*needs, Implied("connect", span, grpc, ">", "0")])
        self._add_port(service, kind)
        for check in service["Checks"]:
            if check["Expose"]:
                self._expose(service, check)

    def _mark_native(self, service: Section) -> None:
        only = next(iter(self.written)) if len(self.written) == 1 else ""
        task = self.written.get(service["TaskName"] or only)
        if task and service["Connect"]["Native"]:
            service["TaskName"] = task["Name"]
            task["Kind"] = f"connect-native:{service['Name']}"

    def _add_task(self, service: Section, kind: str) -> Section:
        connect, name = service["Connect"], f"{kind}-{service['Name']}"
        image = "sidecar_image" if kind == _PROXY else "gateway_image"
        config = {"image": f"${{meta.connect.{image}}}", "args": list(_ENVOY_ARGUMENTS)}
        if kind != _PROXY and self.network and self.network["Mode"] == "host":
            config["network_mode"] = "host"
        task = Section(
            TASK,
            connect.span(),
            Name=f"{name}-proxy" if name in self.written else name,
            Kind=f"{kind}:{service['Name']}",
            Driver=self.driver,
            Config=config,
            ShutdownDelay=5 * SECOND,
            LogConfig=Section(LOGS, MaxFiles=2, MaxFileSizeMB=2),
            Resources=Section(RESOURCES, connect.span(), CPU=250, MemoryMB=128),
        )
        if kind == _PROXY:
            task["Lifecycle"] = Section(LIFECYCLE, Hook="prestart", Sidecar=True)
        if connect["SidecarTask"]:
            _override(task, connect["SidecarTask"])
        default_task(task, self.group)
        fill(task)
        self.group.setdefault("Tasks", []).append(task)
        self.by_kind[task["Kind"]] = task
        return task

    def _add_port(self, service: Section, kind: str) -> None:
        label = f"{kind}-{service['Name']}"
        if kind == _PROXY:
            label = service["Connect"]["SidecarService"]["Port"] or label
        elif kind == _GATEWAYS["Mesh"]:
            label += "-lan"
        elif kind == _GATEWAYS["Terminating"] and not service["PortLabel"]:
            service["PortLabel"] = label
        else:
            return
        self._need_port(label, service["Connect"])

    def _expose(self, service: Section, check: Section) -> None:
        """A check that goes through the proxy gets a port of its own, unless it names one."""
        if not check["PortLabel"]:
            digest = hashlib.sha256(f"{check['Name']} {check['Path']}".encode()).hexdigest()
            check["PortLabel"] = f"svc_{service['Name']}_ck_{digest[:6]}"
            self._need_port(check["PortLabel"], check)

    def _need_port(self, label: str, cause: Section) -> None:
        if self.network and label not in self.labels:
            port = Section(PORT, cause.span(), Label=label, To=_SAME_AS_ON_HOST)
            fill(port)
            self.labels.add(label)
            self.network.setdefault("DynamicPorts", []).append(port)


def _override(task: Section, changes: Section) -> None:
    config = task["Config"] if changes["Driver"] in ("", task["Driver"]) else {}
    task.update(changes)
    task["Config"] = {**config, **changes["Config"]}
    task.spans |= {key: span for key, span in changes.spans.items() if key}
