"""Fills in what a job leaves unset. Doing it twice changes nothing."""

import posixpath
import re

from schedweb.jobspec.schema import policies
from schedweb.jobspec.schema.jobs import JOB
from schedweb.jobspec.schema.placement import EPHEMERAL_DISK, RESOURCES
from schedweb.jobspec.schema.runtime import LOGS
from schedweb.jobspec.section import Section

BATCH_TYPES = ("batch", "sysbatch")
SYSTEM_TYPES = ("system", "sysbatch")

_NO_MAXIMUM = -1
_NAME_PARTS = re.compile(r"\$\{(JOB|TASKGROUP|TASK|BASE)\}")


def apply_defaults(job: Section) -> None:
    for key in ("Region", "Namespace", "NodePool", "Priority"):
        job[key] = job[key] or JOB.defaults[key]
    job["Type"] = job.get("Type", "service")
    job["Name"] = job.get("Name", job["ID"] or "")
    job["Datacenters"] = job["Datacenters"] or ["*"]
    if not job["Update"] and job["Type"] not in BATCH_TYPES:
        job["Update"] = Section(policies.UPDATE)
    if job["Update"]:
        fill(job["Update"])
    for group in job["TaskGroups"]:
        _group(group, job)
        _services(job, group)
    job.pop("Reschedule", None)  # the groups have them now
    job.pop("Migrate", None)
    fill(job)


def fill(section: Section) -> None:
    """Give a section, and all below it, the schema's defaults. Emptiness is stored as absence."""
    block = section.block
    nested, zero_is_unset = block.nested, block.zero_is_unset
    for key, value in list(section.items()):
        if not value:
            if key in zero_is_unset:
                del section[key]
        elif key in nested:
            for child in section.sections(key):
                fill(child)
    section.update(block.defaults | section)


def _group(group: Section, job: Section) -> None:
    if scaling := group["Scaling"]:
        group.setdefault("Count", scaling.get("Min", 1))
        scaling.setdefault("Min", group["Count"])
        _forget_indexes(scaling)
    group.setdefault("EphemeralDisk", Section(EPHEMERAL_DISK))
    _policies(group, job)
    for task in group["Tasks"]:
        default_task(task, group)


def _policies(group: Section, job: Section) -> None:
    job_type, update = job["Type"], job["Update"]
    # A server shows a job that has no update block as one full of zeros.
    inherits = update and (group["Update"] or any(update.values()))
    _inherit(group, "Update", update if inherits else None)
    _inherit(group, "ReschedulePolicy", job["Reschedule"])
    _inherit(group, "Migrate", job["Migrate"])
    if job_type not in SYSTEM_TYPES:
        reschedule = policies.BATCH_RESCHEDULE if job_type == "batch" else {}
        _inherit(group, "ReschedulePolicy", Section(policies.RESCHEDULE, **reschedule))
    if job_type == "service":
        group.setdefault("Migrate", Section(policies.MIGRATE))
    restart = policies.BATCH_RESTART if job_type in BATCH_TYPES else {}
    _inherit(group, "RestartPolicy", Section(policies.RESTART, **restart))


def _inherit(owner: Section, key: str, base: Section | None) -> None:
    """Merge field by field, with the owner's own block on top."""
    if base:
        owner[key] = (owner[key] or Section(base.block)).over(base)


def default_task(task: Section, group: Section) -> None:
    _default_resources(task)
    logs = task.setdefault("LogConfig", Section(LOGS))
    logs.pop("Enabled", None)  # withdrawn, and ignored by Nomad
    _inherit(task, "RestartPolicy", group["RestartPolicy"])
    for template in task["Templates"]:
        if template["ChangeMode"] == "signal":
            template.setdefault("ChangeSignal", "SIGHUP")
    for key in ("Templates", "Vault", "Identities"):
        for section in task.sections(key):
            if section["ChangeSignal"]:
                section["ChangeSignal"] = section["ChangeSignal"].upper()
    for artifact in task["Artifacts"]:
        if artifact["GetterMode"] == "file":
            name = posixpath.basename(artifact["GetterSource"] or "")
            artifact.setdefault("RelativeDest", f"local/{name}")
    for scaling in task["ScalingPolicies"]:
        _forget_indexes(scaling)
        scaling.setdefault("Max", _NO_MAXIMUM)
    _default_identity(task)


def _default_resources(task: Section) -> None:
    resources = task.setdefault("Resources", Section(RESOURCES))
    if "Cores" in resources:
        resources.setdefault("CPU", 0)


def _default_identity(task: Section) -> None:
    """Every task has one; it is written down only where it is changed."""
    if identity := task["Identity"]:
        if identity["Name"] == "default":
            del identity["Name"]
        if identity["Audience"] == ["nomadproject.io"]:
            del identity["Audience"]
        if not any(identity.values()):
            del task["Identity"]


def _forget_indexes(scaling: Section) -> None:
    scaling.pop("CreateIndex", None)
    scaling.pop("ModifyIndex", None)


def _services(job: Section, group: Section) -> None:
    for owner in (group, *group["Tasks"]):
        for service in owner["Services"]:
            names = {"JOB": job["Name"], "TASKGROUP": group["Name"] or ""}
            if owner is not group:
                names["TASK"] = owner["Name"]
                service["TaskName"] = service["TaskName"] or owner["Name"]
            names["BASE"] = "-".join(names.values())
            service["Name"] = _interpolated(service["Name"] or "${BASE}", names)
            for check in service["Checks"]:
                _check(check, service)
            service.pop("CheckRestart", None)  # the checks have it now
            if changes := service.find("Connect", "SidecarTask"):
                changes.setdefault("LogConfig", Section(LOGS))
                _default_resources(changes)


def _interpolated(text: str, names: dict[str, str]) -> str:
    return _NAME_PARTS.sub(lambda match: names.get(match[1], match[0]), text)


def _check(check: Section, service: Section) -> None:
    check["Name"] = check["Name"] or f'service: "{service["Name"]}" check'
    check["OnUpdate"] = check["OnUpdate"] or service["OnUpdate"] or "require_healthy"
    check["TaskName"] = check["TaskName"] or service["TaskName"]
    _inherit(check, "CheckRestart", service["CheckRestart"])
