"""Rules for tasks and the blocks that set them up."""

import posixpath
import re

from schedweb.hcl import quote
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema import runtime
from schedweb.jobspec.schema.jobs import GROUP, TASK
from schedweb.jobspec.section import Section
from schedweb.jobspec.validation.common import Rules, repeats

_PERMISSIONS = re.compile(r"0*[0-7]{1,4}")
_SHORT_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_SECRET_NAME = re.compile(r"[a-zA-Z0-9_]{1,128}")
_CHECKSUM_DIGITS = {"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128}
_ACTION_NAME = re.compile(r"[^\0\s]{1,128}")


def _group(group: Section, report: Report) -> None:
    tasks = group["Tasks"]
    if "\0" in group["Name"]:
        report.error(group.span(), "A group's name cannot hold a NUL character.")
    for task in repeats(tasks, "Name"):
        report.error(task.span(), f"The group already has a task named {quote(task['Name'])}.")
    for task in [task for task in tasks if task["Leader"]][1:]:
        report.error(task.span("Leader"), "Only one task in a group can be the leader.")
    disk = group["EphemeralDisk"]["SizeMB"]
    for task in tasks:
        logs = task["LogConfig"]
        size = logs["MaxFiles"] * logs["MaxFileSizeMB"]
        if size >= disk:
            report.error(
                logs.span() or group["EphemeralDisk"].span("SizeMB"),
                f"The logs of task {quote(task['Name'])} may take {size} MB (max_files times"
                f" max_file_size), so the ephemeral_disk size must be above that, not {disk}.",
            )


def _task(task: Section, report: Report) -> None:
    if any(character in task["Name"] for character in "/\\\0"):
        report.error(task.span(), "A task's name cannot hold a slash or a NUL character.")
    for key, name in (
        ("Templates", "DestPath"),
        ("Actions", "Name"),
        ("Secrets", "Name"),
    ):
        for section in repeats(task[key], name):
            what = f"{task.name_of(key)} with the {section.name_of(name)} {quote(section[name])}"
            report.error(section.span(name), f"The task already has one {what}.")
    for secret in task["Secrets"]:
        if secret["Provider"] == "vault" and not task["Vault"]:
            report.error(secret.span(), "A secret from Vault needs a vault block.")
    if task["Identity"] and task["Identity"]["TTL"]:
        report.error(task["Identity"].span("TTL"), "Only a named identity can have a ttl.")
    if task["DispatchPayload"]:
        _stays_inside(task["DispatchPayload"], "File", report, depth=2)


def _stays_inside(section: Section, key: str, report: Report, depth: int = 1) -> None:
    """`depth` is how far below the allocation's folder the path starts."""
    if posixpath.normpath("task/" * depth + section[key]).split("/")[0] == "..":
        message = (
            f"The {section.name_of(key)} {quote(section[key])} leaves the allocation's folder."
        )
        report.error(section.span(key), message)


def _template(template: Section, report: Report) -> None:
    if not template["SourcePath"] and not template["EmbeddedTmpl"]:
        report.error(template.span(), "A template needs data or a source.")
    _stays_inside(template, "DestPath", report)
    _signal_given(template, report)
    if template["ChangeMode"] == "signal" and template["Envvars"]:
        message = "A signal cannot change a task's environment, so env = true needs another mode."
        report.error(template.span("ChangeMode"), message)
    script = template["ChangeScript"]
    if template["ChangeMode"] == "script" and not (script and script["Command"]):
        report.error(template.span("ChangeMode"), "This mode needs a change_script's command.")
    if template["Perms"] and not _PERMISSIONS.fullmatch(template["Perms"]):
        message = f'perms is an octal number such as "644", not {quote(template["Perms"])}.'
        report.error(template.span("Perms"), message)


def _signal_given(section: Section, report: Report) -> None:
    if section["ChangeMode"] == "signal" and not section["ChangeSignal"]:
        report.error(section.span("ChangeMode"), "This mode needs a change_signal.")


def _wait(wait: Section, report: Report) -> None:
    if wait["Min"] is not None and wait["Max"] is not None and wait["Min"] > wait["Max"]:
        report.error(wait.span("Min"), "The wait's min cannot be above its max.")


def _artifact(artifact: Section, report: Report) -> None:
    _stays_inside(artifact, "RelativeDest", report)
    checksum = artifact["GetterOptions"].get("checksum", "file:").strip()
    kind, _, digest = checksum.partition(":")
    digits = _CHECKSUM_DIGITS.get(kind)
    is_digest = digits and re.fullmatch(f"[0-9a-fA-F]{{{digits}}}", digest)
    if not (is_digest or kind == "file" or "${" in checksum):
        report.error(
            artifact.span("GetterOptions.checksum"),
            f"A checksum is TYPE:DIGEST, with a whole digest of {', '.join(_CHECKSUM_DIGITS)}.",
        )


def _identity(identity: Section, report: Report) -> None:
    _signal_given(identity, report)
    if identity["Name"] and not _SHORT_NAME.fullmatch(identity["Name"]):
        report.error(identity.span("Name"), "An identity's name is letters, digits, - and _.")
    if identity["ChangeSignal"] and identity["ChangeMode"] != "signal":
        report.error(identity.span("ChangeSignal"), 'change_signal needs change_mode = "signal".')
    if identity["Filepath"] and not identity["File"]:
        report.error(identity.span("Filepath"), "filepath needs file = true.")


def _action(action: Section, report: Report) -> None:
    if not _ACTION_NAME.fullmatch(action["Name"]):
        report.error(action.span(), "An action's name is 1 to 128 characters, with no spaces.")


def _secret(secret: Section, report: Report) -> None:
    if not _SECRET_NAME.fullmatch(secret["Name"]):
        report.error(secret.span(), "A secret's name is letters, digits and _.")
    unused = "Env" if secret["Provider"] in ("nomad", "vault") else "Config"
    if secret[unused]:
        message = f"The provider {quote(secret['Provider'])} takes no {unused.lower()} block."
        report.error(secret.span(unused), message)


RULES: Rules = [
    (GROUP, _group),
    (TASK, _task),
    (runtime.TEMPLATE, _template),
    (runtime.WAIT, _wait),
    (runtime.ARTIFACT, _artifact),
    (runtime.IDENTITY, _identity),
    (runtime.VAULT, _signal_given),
    (runtime.ACTION, _action),
    (runtime.SECRET, _secret),
]
