"""Rules for networks and ports."""

from collections.abc import Iterator

from schedweb.hcl import quote
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.jobs import GROUP
from schedweb.jobspec.schema.placement import MAX_PORT, NETWORK, PORT
from schedweb.jobspec.section import Section
from schedweb.jobspec.validation.common import Rules, repeats


def ports_of(owner: Section) -> Iterator[Section]:
    """The ports of a group, or of a task's resources."""
    for network in owner["Networks"]:
        yield from network["ReservedPorts"]
        yield from network["DynamicPorts"]


def _port(port: Section, report: Report) -> None:
    label = quote(port["Label"])
    if port["Value"] > MAX_PORT:
        message = f"Port {label} cannot be {port['Value']}: the highest port is {MAX_PORT}."
        report.error(port.span("Value"), message)
    if not -1 <= port["To"] <= MAX_PORT:
        report.error(port.span("To"), f"Port {label} cannot be mapped to {port['To']}.")


def _network(network: Section, report: Report) -> None:
    if ".." in (hostname := network["Hostname"]):
        report.error(network.span("Hostname"), f"The hostname {quote(hostname)} is no DNS name.")
    if network["Mode"] not in ("", "host"):
        for port in (*network["ReservedPorts"], *network["DynamicPorts"]):
            if port["IgnoreCollision"]:
                report.error(port.span("IgnoreCollision"), "ignore_collision needs host mode.")
    for name, value in network["CNI"]["Args"].items() if network["CNI"] else ():
        if ";" in name + value:
            report.error(network.span("CNI"), f"The CNI argument {quote(name)} holds a semicolon.")


def _group_ports(group: Section, report: Report) -> None:
    own = list(ports_of(group))
    in_tasks = [port for task in group["Tasks"] for port in ports_of(task["Resources"])]
    labels = {port["Label"] for port in own}
    for port in (*repeats(own, "Label"), *(port for port in in_tasks if port["Label"] in labels)):
        report.error(port.span(), f"The group already has a port named {quote(port['Label'])}.")
    static = [port for port in (*own, *in_tasks) if port["Value"]]
    for port in repeats(static, "HostNetwork", "Value"):
        if not port["IgnoreCollision"]:
            message = f"The group already reserves the static port {port['Value']} on this network."
            report.error(port.span("Value"), message)


RULES: Rules = [(PORT, _port), (NETWORK, _network), (GROUP, _group_ports)]
