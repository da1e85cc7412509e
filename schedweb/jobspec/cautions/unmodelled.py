"""What bears on placement in Nomad, and is left out here."""

from schedweb.jobspec.report import Report
from schedweb.jobspec.section import Section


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
