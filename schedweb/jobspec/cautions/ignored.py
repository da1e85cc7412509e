"""What Nomad parses and then drops when the job is submitted. So do we, with a warning."""

from schedweb.hcl import quote
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.placement import VOLUME
from schedweb.jobspec.section import Section

_WITHDRAWN = ("MaxClientDisconnect", "StopAfterClientDisconnect", "PreventRescheduleOnLost")
_VOLUME_TYPES = VOLUME.by_key["Type"].values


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
