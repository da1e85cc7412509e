"""Rules for services, their checks and the service mesh."""

import re

from schedweb.hcl import quote
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.connect import GATEWAY
from schedweb.jobspec.schema.jobs import GROUP
from schedweb.jobspec.schema.services import CHECK, CONNECT, SERVICE
from schedweb.jobspec.section import Section
from schedweb.jobspec.validation.common import Rules, repeats
from schedweb.jobspec.validation.networks import ports_of

_RUNTIME_VALUE = re.compile(r"\$\{[\w.-]+\}")
_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*+:")
_DNS_LABEL = re.compile(r"[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?")
_CHECK_TYPES = {"consul": ("http", "tcp", "grpc", "script"), "nomad": ("http", "tcp")}


def _service(service: Section, report: Report) -> None:
    if not _DNS_LABEL.fullmatch(_RUNTIME_VALUE.sub("ENV-VAR", service["Name"])):
        report.error(
            service.span("Name"),
            f"A service cannot be named {quote(service['Name'])}: a name is up to 63 letters,"
            " digits and dashes, with no dash at either end.",
        )
    if service["Address"] and service["AddressMode"] != "auto":
        report.error(service.span("Address"), 'An address needs address_mode = "auto".')
    if service["Provider"] == "nomad" and service["Connect"]:
        report.error(service.span("Connect"), 'A connect block needs provider = "consul".')
    types = _CHECK_TYPES[service["Provider"]]
    for check in service["Checks"]:
        kind = check["Type"].lower()
        if kind and kind not in types:
            message = f"The check type cannot be {quote(kind)}. It is one of: {', '.join(types)}."
            report.error(check.span("Type"), message, report.suggest(kind, types))
        elif kind not in ("", "script") and not (check["PortLabel"] or service["PortLabel"]):
            report.error(check.span(), f"A {kind} check needs a port, of its own or its service's.")


def _check(check: Section, report: Report) -> None:
    kind = check["Type"].lower()
    if kind == "http" and (not check["Path"] or _URL.match(check["Path"])):
        report.error(check.span("Path"), 'An http check needs a path, such as "/health".')
    if kind == "script" and not check["Command"]:
        report.error(check.span(), "A script check needs a command.")
    if check["Expose"] and kind not in ("http", "grpc"):
        report.error(check.span("Expose"), "Only an http or grpc check can be exposed.")


def _connect(connect: Section, report: Report) -> None:
    if sum(bool(connect[key]) for key in ("Native", "SidecarService", "Gateway")) != 1:
        message = "A connect block needs exactly one of native, sidecar_service and gateway."
        report.error(connect.span(), message)


def _gateway(gateway: Section, report: Report) -> None:
    if sum(bool(gateway[key]) for key in ("Ingress", "Terminating", "Mesh")) != 1:
        report.error(
            gateway.span(), "A gateway needs exactly one of ingress, terminating and mesh."
        )


def _group_services(group: Section, report: Report) -> None:
    owners = [owner for owner in (group, *group["Tasks"]) if owner["Services"]]
    if not owners:
        return
    provider = owners[0]["Services"][0]["Provider"]
    labels = _labels(group)
    task_names = {task["Name"] for task in group["Tasks"]}
    for owner in owners:
        for service in repeats(owner["Services"], "Name", "PortLabel", "TaskName"):
            message = f"There is already a service {quote(service['Name'])} with this port."
            report.error(service.span(), message)
        for service in owner["Services"]:
            if service["Provider"] != provider:
                message = f"A group's services share one provider, and the first has {provider}."
                report.error(service.span("Provider"), message)
        if owner is not group:
            _in_task(owner, labels, report)
    for service in group["Services"]:
        _in_group(service, task_names, report)
        _mesh_network(service, group, report)
    _upstreams(group, report)


def _upstreams(group: Section, report: Report) -> None:
    proxies = (service.find("Connect", "SidecarService", "Proxy") for service in group["Services"])
    upstreams = (upstream for proxy in proxies if proxy for upstream in proxy["Upstreams"])
    for upstream in repeats(upstreams, "LocalBindAddress", "LocalBindPort", "LocalBindSocketPath"):
        message = "Another upstream of this group already listens at this address and port."
        report.error(upstream.span("LocalBindPort"), message)


def _labels(owner: Section) -> set[str]:
    return {port["Label"] for port in ports_of(owner)}


def _in_group(service: Section, task_names: set[str], report: Report) -> None:
    for section in (service, *service["Checks"]):
        if section["AddressMode"] == "driver":
            message = 'address_mode = "driver" is only for the services of a task.'
            report.error(section.span("AddressMode"), message)
    for check in service["Checks"]:
        if (name := check["TaskName"]) and name not in task_names:
            report.error(
                check.spans.get("TaskName") or service.span("TaskName"),
                f"The group has no task {quote(name)} to run this check.",
                report.suggest(name, task_names),
            )
        elif check["Type"] == "script" and not name:
            report.error(check.span(), "A group's script check needs a task to run in.")
    native = service["Connect"] and service["Connect"]["Native"]
    if native and not (service["TaskName"] in task_names and service["PortLabel"]):
        report.error(service.span("TaskName"), "A native service must name its task and its port.")


def _mesh_network(service: Section, group: Section, report: Report) -> None:
    connect, networks = service["Connect"], group["Networks"]
    if not connect or not (connect["SidecarService"] or connect["Gateway"]):
        return
    mode = networks[0]["Mode"] if len(networks) == 1 else None
    modes = ("bridge", "host", "") if connect["Gateway"] else ("bridge",)
    if mode is None or not (mode in modes or mode.startswith("cni/")):
        wanted = " or ".join(modes[:2])
        report.error(connect.span(), f"This needs the group to have one network, in {wanted} mode.")


def _in_task(task: Section, group_labels: set[str], report: Report) -> None:
    labels = (_labels(task["Resources"]), group_labels)
    for service in task["Services"]:
        if service["Connect"]:
            report.error(service.span("Connect"), "A connect block belongs in a group's service.")
        for section in (service, *service["Checks"]):
            if section["AddressMode"].startswith("alloc"):
                message = "This address_mode is only for the services of a group."
                report.error(section.span("AddressMode"), message)
        if service["TaskName"] != task["Name"]:
            report.error(service.span("TaskName"), "A task's service cannot name another task.")
        for check in repeats(service["Checks"], "Name"):
            report.error(check.span(), "Give each of this service's checks a name of its own.")
        _port_exists(service, service, labels, report)
        for check in service["Checks"]:
            if check["Type"] != "script":
                _port_exists(check, check if check["PortLabel"] else service, labels, report)


def _port_exists(
    user: Section, namer: Section, labels: tuple[set[str], set[str]], report: Report
) -> None:
    label = namer["PortLabel"]
    if (
        not label
        or any(label in known for known in labels)
        or (label.isdecimal() and user["AddressMode"] == "driver")
    ):
        return
    advice = ' A number needs address_mode = "driver", in checks too.' * label.isdecimal()
    report.error(
        namer.span("PortLabel"),
        f"No network block has a port named {quote(label)}.{advice}",
        report.suggest(label, labels[0] or labels[1]),
    )


RULES: Rules = [
    (SERVICE, _service),
    (CHECK, _check),
    (CONNECT, _connect),
    (GATEWAY, _gateway),
    (GROUP, _group_services),
]
