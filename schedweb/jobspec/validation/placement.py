"""Rules for constraints, affinities, spreads, resources and volumes."""

import re

from schedweb.domain.node import NODE_TARGETS
from schedweb.domain.operators import DISTINCT_HOSTS, DISTINCT_PROPERTY, OPERATORS, operand_problem
from schedweb.hcl import quote
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema import placement
from schedweb.jobspec.schema.jobs import GROUP, TASK
from schedweb.jobspec.section import Section
from schedweb.jobspec.validation.common import Rules, repeats

_ROOTS = ("attr", "meta", "node")
_OPEN_TARGETS = ("${attr.", "${meta.", "${device.")
_NODE_TARGETS = [f"${{{name}}}" for name in NODE_TARGETS]
_WITHOUT_VALUE = ("is_set", "is_not_set")
_POSITIVE = re.compile(r"0*[1-9][0-9]{0,18}")
_UNLIMITED = -1


def _constraint(constraint: Section, report: Report) -> None:
    operator, value = constraint["Operand"], constraint["RTarget"]
    if operator == DISTINCT_PROPERTY and value and not _POSITIVE.fullmatch(value):
        message = f"The value of distinct_property is a count of 1 or more, not {quote(value)}."
        report.error(constraint.span("RTarget"), message)
    if operator in _WITHOUT_VALUE and value:
        report.error(constraint.span("RTarget"), f"A constraint with {operator} takes no value.")
    _comparison(constraint, "constraint", report)
    if operator != DISTINCT_HOSTS:
        _target(constraint, report)


def _affinity(affinity: Section, report: Report) -> None:
    if affinity["Weight"] == 0:
        report.error(affinity.span("Weight"), "An affinity's weight cannot be 0.")
    _comparison(affinity, "affinity", report)


def _comparison(section: Section, noun: str, report: Report) -> None:
    operator, value = section["Operand"], section["RTarget"]
    if not operator:
        report.error(section.span(), f"This {noun} needs an operator.")
    if not section["LTarget"] and operator != DISTINCT_HOSTS:
        report.error(section.span(), f"This {noun} needs an attribute, such as ${{meta.rack}}.")
    if operator not in OPERATORS or operator in (
        *_WITHOUT_VALUE,
        DISTINCT_HOSTS,
        DISTINCT_PROPERTY,
    ):
        return
    if not value and operator != "regexp":
        report.error(section.span(), f"This {noun} needs a value for its operator {operator}.")
    elif problem := operand_problem(operator, value):
        message = f"The {operator} {noun} cannot use {quote(value)}: {problem}."
        report.error(section.span("RTarget"), message)


def _target(constraint: Section, report: Report) -> None:
    target = constraint["LTarget"]
    if target.startswith("$") and not is_target(target):
        report.error(
            constraint.span("LTarget"),
            f"No node has {quote(target)}. An attribute is ${{attr.KEY}}, ${{meta.KEY}}"
            f" or one of {', '.join(_NODE_TARGETS)}.",
            likely_target(target, report),
        )


def is_target(text: str) -> bool:
    """Whether it names something that a node or a device may have."""
    return text in _NODE_TARGETS or (text.startswith(_OPEN_TARGETS) and text.endswith("}"))


def likely_target(target: str, report: Report) -> str | None:
    root, dot, rest = target.strip("${} ").partition(".")
    name = f"{report.suggest(root, _ROOTS) or root}{dot}{rest}"
    if name.startswith(("attr.", "meta.")):
        return f"${{{name}}}"
    if name.startswith("node."):
        unique = name.replace("node.", "node.unique.", 1)
        known = (one for one in (name, unique) if one in NODE_TARGETS)
        meant = next(known, None) or report.suggest(name, NODE_TARGETS)
        return meant and f"${{{meant}}}"
    return f"${{attr.{name}}}" if "." in name and len(name) < 80 else None


def _spread(spread: Section, report: Report) -> None:
    targets = spread["SpreadTarget"]
    for target in repeats(targets, "Value"):
        report.error(target.span(), f"This spread already has the target {quote(target['Value'])}.")
    if (total := sum(target["Percent"] for target in targets)) > 100:
        report.error(spread.span(), f"A spread's targets add up to 100% at most, not {total}%.")


def _resources(resources: Section, report: Report) -> None:
    memory, most = resources["MemoryMB"], resources["MemoryMaxMB"]
    if resources["CPU"] > 0 and resources["Cores"] > 0:
        report.error(resources.span("Cores"), "A task asks for cpu or for cores, not both.")
    if resources["CPU"] == 0 and resources["Cores"] == 0:
        report.error(resources.span("CPU"), "A task needs at least 1 MHz of cpu, or some cores.")
    if most not in (0, _UNLIMITED) and most < memory:
        message = f"memory_max ({most}) cannot be below memory ({memory}); -1 means no limit."
        report.error(resources.span("MemoryMaxMB"), message)
    if resources["SecretsMB"] > memory:
        message = f"secrets ({resources['SecretsMB']}) cannot be above memory ({memory})."
        report.error(resources.span("SecretsMB"), message)


def _no_distinct_rules(owner: Section, report: Report) -> None:
    for constraint in owner["Constraints"]:
        if (operator := constraint["Operand"]) in (DISTINCT_HOSTS, DISTINCT_PROPERTY):
            message = f"{operator} cannot be set here, whatever its value. Move it to the group."
            report.error(constraint.span("Operand"), message)


def _volume(volume: Section, report: Report) -> None:
    mode = volume["AccessMode"]
    if volume["Type"] == "csi":
        for key in ("AttachmentMode", "AccessMode"):
            if not volume[key]:
                report.error(volume.span(), f"A CSI volume needs {volume.name_of(key)}.")
    elif mode.startswith("multi-node"):
        report.error(volume.span("AccessMode"), f"A host volume is on one node, so not {mode}.")
    if mode.endswith("reader-only") and not volume["ReadOnly"]:
        report.error(volume.span("AccessMode"), f"A {mode} volume must be read_only.")
    is_mounted = volume["Type"] == "csi" and volume["AttachmentMode"] != "block-device"
    if volume["MountOptions"] and not is_mounted:
        report.error(volume.span("MountOptions"), "Only a CSI file system has mount_options.")
    if volume["PerAlloc"] and volume["Sticky"]:
        report.error(volume.span("Sticky"), "A volume cannot be both per_alloc and sticky.")


def _group_volumes(group: Section, report: Report) -> None:
    for volume in group["Volumes"].values():
        if volume["PerAlloc"]:
            if group["Update"] and group["Update"]["Canary"] > 0:
                report.error(volume.span("PerAlloc"), "A canary cannot have a per_alloc volume.")
        elif volume["Type"] == "csi" and group["Count"] > 1 and _has_one_user(volume):
            message = f"With count above 1, a {volume['AccessMode']} volume must be per_alloc."
            report.error(volume.span("AccessMode"), message)
    for task in group["Tasks"]:
        for mount in task["VolumeMounts"]:
            if mount["Volume"] and mount["Volume"] not in group["Volumes"]:
                report.error(
                    mount.span("Volume"),
                    f"The group has no volume {quote(mount['Volume'])} to mount.",
                    report.suggest(mount["Volume"], group["Volumes"]),
                )


def _has_one_user(volume: Section) -> bool:
    mode = volume["AccessMode"]
    if mode == "multi-node-single-writer":
        return not volume["ReadOnly"]
    return mode in ("single-node-reader-only", "single-node-writer")


RULES: Rules = [
    (placement.CONSTRAINT, _constraint),
    (placement.AFFINITY, _affinity),
    (placement.SPREAD, _spread),
    (placement.RESOURCES, _resources),
    (placement.DEVICE, _no_distinct_rules),
    (placement.VOLUME, _volume),
    (GROUP, _group_volumes),
    (TASK, _no_distinct_rules),
]
