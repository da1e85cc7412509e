"""Rules for updates, rescheduling, restarts, scaling and launches."""

from schedweb.domain.schedule import cron_problem, time_zone_problem
from schedweb.hcl import quote
from schedweb.hcl.durations import duration_text
from schedweb.jobspec.defaults import SYSTEM_TYPES
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema import policies
from schedweb.jobspec.schema.fields import SECOND
from schedweb.jobspec.schema.jobs import GROUP, JOB
from schedweb.jobspec.section import Section
from schedweb.jobspec.validation.common import Rules

MAX_CRONS = 100

_SHORTEST_DELAY = 5 * SECOND
_SHORTEST_INTERVAL = 15 * SECOND


def check_for_type(group: Section, job_type: str, report: Report) -> None:
    if job_type in SYSTEM_TYPES:
        for volume in group["Volumes"].values():
            if volume["PerAlloc"]:
                message = f"A {job_type} job cannot have a per_alloc volume."
                report.error(volume.span("PerAlloc"), message)
        if (disconnect := group["Disconnect"]) and disconnect["StopOnClientAfter"]:
            message = f"A {job_type} job cannot have stop_on_client_after."
            report.error(disconnect.span("StopOnClientAfter"), message)
    update = group["Update"]
    if job_type == "service" and update and update["ProgressDeadline"]:
        for task in group["Tasks"]:
            if task["KillTimeout"] > update["ProgressDeadline"]:
                report.error(
                    task.span("KillTimeout"),
                    f"{_shown(task, 'KillTimeout')} cannot be longer than the update block's"
                    f" {_shown(update, 'ProgressDeadline')}.",
                )


def _shown(section: Section, key: str) -> str:
    return f"{section.name_of(key)} ({duration_text(section[key])})"


def _in_order(section: Section, shorter: str, longer: str, report: Report) -> None:
    if section[shorter] >= section[longer]:
        report.error(
            section.spans.get(shorter) or section.span(longer),
            f"{_shown(section, shorter)} must be less than {_shown(section, longer)}.",
        )


def _update(update: Section, report: Report) -> None:
    if update["AutoPromote"] and update["Canary"] == 0:
        report.error(update.span("AutoPromote"), "auto_promote needs a canary count above 0.")
    _in_order(update, "MinHealthyTime", "HealthyDeadline", report)
    if update["ProgressDeadline"]:
        _in_order(update, "HealthyDeadline", "ProgressDeadline", report)


def _migrate(migrate: Section, report: Report) -> None:
    if migrate["MaxParallel"] and not migrate["HealthCheck"]:
        report.error(migrate.span("HealthCheck"), "The migrate health_check cannot be empty.")
    if migrate["MinHealthyTime"] > migrate["HealthyDeadline"]:
        _in_order(migrate, "MinHealthyTime", "HealthyDeadline", report)


def _reschedule(policy: Section, report: Report) -> None:
    limited = policy["Attempts"] > 0
    if not limited and not policy["Unlimited"]:
        return
    if limited and policy["Unlimited"]:
        message = "A reschedule block with attempts above 0 also needs unlimited = false."
        report.error(policy.span("Attempts"), message)
    if not policy["DelayFunction"]:
        report.error(policy.span("DelayFunction"), "The delay_function cannot be empty.")
    elif policy["Delay"] < _SHORTEST_DELAY:
        report.error(policy.span("Delay"), f"The {_shown(policy, 'Delay')} must be at least 5s.")
    elif policy["DelayFunction"] != "constant" and policy["MaxDelay"] < policy["Delay"]:
        message = f"{_shown(policy, 'MaxDelay')} cannot be less than {_shown(policy, 'Delay')}."
        report.error(policy.spans.get("MaxDelay") or policy.span("Delay"), message)
    elif not policy["Unlimited"] and policy["Interval"] < (needed := _time_for_attempts(policy)):
        report.error(
            policy.span("Interval"),
            f"The reschedule {_shown(policy, 'Interval')} is too short for {policy['Attempts']}"
            f" attempts. It must be at least {duration_text(needed)}.",
        )


def _time_for_attempts(policy: Section) -> int:
    """As Nomad computes it: the last delay below max_delay, plus those that reach it."""
    attempts, delay, longest = policy["Attempts"], policy["Delay"], policy["MaxDelay"]
    needed, previous = 0, 0
    fibonacci = policy["DelayFunction"] == "fibonacci"
    if policy["DelayFunction"] == "constant":
        return max(_SHORTEST_INTERVAL, int(attempts * delay))
    while attempts and delay <= longest:
        needed, attempts = delay, attempts - 1
        previous, delay = delay, delay + (previous if fibonacci else delay)
    if fibonacci:
        needed = attempts * longest or needed
    else:
        needed += attempts * longest + SECOND
    return max(_SHORTEST_INTERVAL, int(needed))


def _restart(policy: Section, report: Report) -> None:
    if policy["Attempts"] == 0 and policy["Mode"] == "delay":
        report.error(policy.span("Mode"), 'A restart block with attempts = 0 needs mode = "fail".')
    if policy["Attempts"] * policy["Delay"] > policy["Interval"]:
        report.error(
            policy.span("Interval"),
            f"The restart {_shown(policy, 'Interval')} is too short for {policy['Attempts']}"
            f" attempts with that {_shown(policy, 'Delay')}.",
        )


def _disconnect(disconnect: Section, report: Report) -> None:
    if disconnect["LostAfter"] and disconnect["StopOnClientAfter"]:
        message = "A disconnect block has lost_after or stop_on_client_after, not both."
        report.error(disconnect.span("StopOnClientAfter"), message)


def _scaling(scaling: Section, report: Report) -> None:
    least, most = scaling["Min"] or 0, scaling["Max"]
    if most is not None and most < least:
        report.error(scaling.span("Max"), f"The scaling max ({most}) is below its min ({least}).")


def _count_within_scaling(group: Section, report: Report) -> None:
    if (scaling := group["Scaling"]) is None:
        return
    if scaling["Max"] is None:
        report.error(scaling.span(), 'A group\'s scaling block needs "max".')
    elif not scaling["Min"] <= group["Count"] <= scaling["Max"]:
        report.error(
            group.span("Count"),
            f"The count ({group['Count']}) must be within the scaling block's"
            f" min ({scaling['Min']}) and max ({scaling['Max']}).",
        )


def _periodic(periodic: Section, report: Report) -> None:
    if not periodic["Enabled"]:
        return
    if bool(periodic["Spec"]) == bool(periodic["Specs"]):
        report.error(periodic.span(), "A periodic block needs either crons or cron.")
    if problem := time_zone_problem(periodic["TimeZone"]):
        message = f"The time_zone cannot be {quote(periodic['TimeZone'])}: {problem}."
        report.error(periodic.span("TimeZone"), message)
    key = "Spec" if periodic["Spec"] else "Specs"
    crons = [periodic["Spec"]] if periodic["Spec"] else periodic["Specs"]
    if len(crons) > MAX_CRONS:
        report.error(periodic.span(key), f"A periodic block has {MAX_CRONS} crons at most.")
    for cron in crons[:MAX_CRONS]:
        if problem := cron_problem(cron):
            report.error(periodic.span(key), f"{quote(cron)} is not a cron expression: {problem}.")


def _parameterized(block: Section, report: Report) -> None:
    if both := sorted(set(block["MetaRequired"]) & set(block["MetaOptional"])):
        message = f"{quote(both[0])} cannot be in both meta_required and meta_optional."
        report.error(block.span("MetaOptional"), message)


def _auto_promote_everywhere(job: Section, report: Report) -> None:
    updates = [group["Update"] for group in job["TaskGroups"] if group["Update"]]
    canaried = [update for update in updates if update["Canary"] > 0]
    if any(update["AutoPromote"] for update in canaried):
        for update in canaried:
            if not update["AutoPromote"]:
                message = "auto_promote takes effect only when every group with a canary has it."
                report.warn(update.span("Canary"), message)


RULES: Rules = [
    (policies.UPDATE, _update),
    (policies.MIGRATE, _migrate),
    (policies.RESCHEDULE, _reschedule),
    (policies.RESTART, _restart),
    (policies.DISCONNECT, _disconnect),
    (policies.SCALING, _scaling),
    (policies.PERIODIC, _periodic),
    (policies.PARAMETERIZED, _parameterized),
    (GROUP, _count_within_scaling),
    (JOB, _auto_promote_everywhere),
]
