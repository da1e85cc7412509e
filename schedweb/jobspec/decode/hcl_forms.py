"""The conveniences that only HCL has: shorthands, and blocks that are handed down to tasks."""

from collections.abc import Callable

from schedweb.domain.operators import DISTINCT_HOSTS, DISTINCT_PROPERTY
from schedweb.hcl import quote
from schedweb.jobspec.decode.limits import Budget
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.fields import INT8, Block
from schedweb.jobspec.schema.jobs import GROUP, JOB, TASK, TASK_SCALING
from schedweb.jobspec.schema.placement import AFFINITY, CONSTRAINT
from schedweb.jobspec.schema.policies import PERIODIC, SCALING
from schedweb.jobspec.schema.runtime import CHANGE_SCRIPT, TEMPLATE, VAULT
from schedweb.jobspec.section import Section

# Where several shorthands are given, the last of these wins.
_SHORTHANDS = (
    "version",
    "semver",
    "regexp",
    "set_contains_any",
    "set_contains_all",
    "set_contains",
)
_IGNORED_IN_CONSTRAINTS = ("set_contains_all", "set_contains_any", "is_set", "is_not_set")
_DEFAULTS_OF_PARSING = {
    TEMPLATE: ("ChangeMode", "Perms", "Splay", "ErrMissingKey"),
    CHANGE_SCRIPT: ("Timeout", "FailOnError"),
    VAULT: ("Env", "DisableFile", "ChangeMode"),
}


def finish(section: Section, report: Report, budget: Budget) -> None:
    """Rewrite a block that has just been decoded into its JSON form."""
    block = section.block
    for key in _DEFAULTS_OF_PARSING.get(block, ()):
        section.setdefault(key, block.defaults[key])
    if block in _FORMS:
        _FORMS[block](section, report)
    if block is GROUP:
        _hand_down(section, list(section["Tasks"]), budget)
    elif block is JOB:
        tasks = [task for group in section["TaskGroups"] for task in group["Tasks"]]
        _hand_down(section, tasks, budget)


def _comparison(section: Section, _: Report) -> None:
    for operator in _SHORTHANDS:
        if value := section.pop(operator, None):
            _spell_out(section, operator, "RTarget", value)
    section["Operand"] = section["Operand"] or "="


def _spell_out(section: Section, operator: str, key: str, value: str) -> None:
    section.update({"Operand": operator, key: value})
    section.spans["Operand"] = section.spans[key] = section.spans[operator]


def _constraint(constraint: Section, report: Report) -> None:
    for operator in _IGNORED_IN_CONSTRAINTS:
        if constraint.pop(operator, None) is not None:
            side = "attribute" if operator.startswith("is_") else "value"
            report.warn(
                constraint.span(operator),
                f"Nomad ignores {operator} in a constraint."
                f' Write operator = "{operator}", and give this as the {side}.',
            )
    _comparison(constraint, report)
    if (on := constraint.pop(DISTINCT_HOSTS, None)) is not None:
        _spell_out(constraint, DISTINCT_HOSTS, "RTarget", "true" if on else "false")
    if attribute := constraint.pop(DISTINCT_PROPERTY, None):
        _spell_out(constraint, DISTINCT_PROPERTY, "LTarget", attribute)


def _affinity(affinity: Section, report: Report) -> None:
    _comparison(affinity, report)
    if (weight := affinity.get("Weight", 0)) not in INT8:
        affinity["Weight"] = wrapped = INT8[(weight - INT8.start) % len(INT8)]
        message = f"A weight goes from -100 to 100. Nomad reads {weight} as {wrapped}."
        report.warn(affinity.span("Weight"), message)


def _sort_ports(owner: Section, report: Report) -> None:
    """Nomad keeps static ports apart from dynamic ones."""
    for network in owner["Networks"]:
        if ports := network["DynamicPorts"]:
            if network["ReservedPorts"]:
                message = "Nomad drops reserved_ports blocks when the network has a port block."
                report.warn(network.span("ReservedPorts"), message)
            network["ReservedPorts"] = [port for port in ports if port["Value"] > 0]
            network["DynamicPorts"] = [port for port in ports if port["Value"] <= 0]


def _periodic(periodic: Section, _: Report) -> None:
    if "Spec" in periodic or "Specs" in periodic:
        periodic["SpecType"] = "cron"


def _scaling(scaling: Section, report: Report) -> None:
    if "Max" not in scaling.spans:
        report.error(scaling.span(), 'A group\'s scaling block needs "max".')
    _scaling_type(scaling, "horizontal", "Type", report)


def _task_scaling(scaling: Section, report: Report) -> None:
    resource = scaling.pop("Resource")
    if resource.lower() not in ("cpu", "mem"):
        message = f'A task\'s scaling block is named "cpu" or "mem", not {quote(resource)}.'
        report.error(scaling.span(), message)
    _scaling_type(scaling, f"vertical_{resource.lower()}", "", report)


def _scaling_type(scaling: Section, wanted: str, blamed: str, report: Report) -> None:
    if scaling["Type"] not in ("", wanted):
        message = (
            f"This scaling block's type must be {quote(wanted)}, not {quote(scaling['Type'])}."
        )
        report.error(scaling.span(blamed), message)
    scaling["Type"] = wanted


def _task(task: Section, report: Report) -> None:
    if task["Resources"]:
        _sort_ports(task["Resources"], report)
    types = set()
    for scaling in task["ScalingPolicies"]:
        if scaling["Type"] in types:
            report.error(scaling.span(), "A task has one scaling block for each resource.")
        types.add(scaling["Type"])
    for index, identity in enumerate(task["Identities"]):
        if identity["Name"] in ("", "default"):
            task["Identity"] = task["Identities"].pop(index)
            break


def _job(job: Section, _: Report) -> None:
    groups = [
        Section(GROUP, task.span(), Name=task["Name"], Tasks=[task])
        for task in job.pop("Tasks", ())
    ]
    job["TaskGroups"] = [*groups, *job["TaskGroups"]]


def _hand_down(owner: Section, tasks: list[Section], budget: Budget) -> None:
    vault, secrets = owner.pop("Vault", None), owner.pop("Secrets", [])
    for task in tasks:
        if vault and not task["Vault"]:
            budget.count_value(vault, vault.span())
            task["Vault"] = vault
        for secret in secrets:
            budget.count_block(secret.span())
            budget.count_value(secret, secret.span())
            task.setdefault("Secrets", []).append(secret)


_FORMS: dict[Block, Callable[[Section, Report], None]] = {
    CONSTRAINT: _constraint,
    AFFINITY: _affinity,
    GROUP: _sort_ports,
    PERIODIC: _periodic,
    SCALING: _scaling,
    TASK_SCALING: _task_scaling,
    TASK: _task,
    JOB: _job,
}
