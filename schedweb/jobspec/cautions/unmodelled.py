"""Settings with no effect here: those that are not modelled, and those that Nomad too drops."""

from schedweb.hcl import quote
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.placement import VOLUME
from schedweb.jobspec.section import Section

_WITHDRAWN = ("MaxClientDisconnect", "StopAfterClientDisconnect", "PreventRescheduleOnLost")
_VOLUME_TYPES = VOLUME.by_key["Type"].values


def warn_of_unmodelled(job: Section, report: Report) -> None:
    if job["Multiregion"]:
        _warn(job, "Multiregion", "the job is placed in this cluster alone, at its counts", report)
    for group in job["TaskGroups"]:
        inner = report.within("group", group["Name"])
        _group(group, inner)
        for task in group["Tasks"]:
            _task(task, inner.within("task", task["Name"]))


def _warn(section: Section, key: str, consequence: str, report: Report) -> None:
    report.warn(section.span(key), f"{section.name_of(key)} is not modelled: {consequence}.")


def _group(group: Section, report: Report) -> None:
    if (block := group["Disconnect"]) and not block["Replace"] and not block["LostAfter"]:
        report.warn(block.span("Replace"), "replace = false has no effect without lost_after.")
    for network in group["Networks"][1:]:
        report.warn(network.span(), "Only a group's first network block counts, as in Nomad.")


def _task(task: Section, report: Report) -> None:
    resources = task["Resources"]
    if resources["NUMA"] and resources["NUMA"]["Affinity"] not in ("", "none"):
        _warn(resources, "NUMA", "cores and devices are taken from anywhere on the node", report)
    if task["Schedule"]:
        _warn(task, "Schedule", "the task holds its room at all hours, on any node", report)
    for network in resources["Networks"]:
        if network["MBits"]:
            _warn(network, "MBits", "bandwidth never limits placement", report)


def drop_ignored(job: Section, report: Report) -> None:
    for group in job["TaskGroups"]:
        inner = report.within("group", group["Name"] or "")
        for key in _WITHDRAWN:
            if group.pop(key, None):
                message = f"{group.name_of(key)} is ignored, as in Nomad since 1.10."
                inner.warn(group.span(key), message)
        for name, volume in list(group["Volumes"].items()):
            if volume["Type"] not in _VOLUME_TYPES:
                del group["Volumes"][name]
                inner.warn(
                    volume.span("Type"),
                    f'The volume {quote(name)} is ignored, since its type is not "host" or "csi".',
                )
        for task in group["Tasks"]:
            if (resources := task["Resources"]) and resources.pop("DiskMB", None):
                message = "A task's disk is ignored. Set size in the group's ephemeral_disk block."
                inner.warn(resources.span("DiskMB"), message)
