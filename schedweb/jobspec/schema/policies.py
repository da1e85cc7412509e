"""The blocks that say when allocations start, restart, move and are replaced."""

from schedweb.jobspec.schema.fields import (
    HOUR,
    MINUTE,
    SECOND,
    Block,
    duration,
    flag,
    free_form,
    json_only,
    number,
    text,
    texts,
)

_HEALTH_CHECKS = ("checks", "task_states")
_DELAY_FUNCTIONS = ("constant", "exponential", "fibonacci")
_RECONCILE = ("best_score", "keep_original", "keep_replacement", "longest_running")
_PAYLOADS = ("optional", "required", "forbidden")

UPDATE = Block(
    number("max_parallel", unset=1, least=0, hint="How many to replace at once; 0 is all."),
    number("canary", unset=0, least=0, hint="How many to try first; in a system job, percent."),
    flag("auto_revert", unset=False, hint="Return to the last stable version on failure."),
    flag("auto_promote", unset=False, hint="Go on once every canary is healthy."),
    duration("healthy_deadline", unset=5 * MINUTE, least=1),
    duration("progress_deadline", unset=10 * MINUTE, least=0, hint="Time for any to get healthy."),
    duration("min_healthy_time", unset=10 * SECOND, least=0),
    duration("stagger", unset=30 * SECOND, least=1),
    text("health_check", unset="checks", values=(*_HEALTH_CHECKS, "manual"), required=True),
)

RESCHEDULE = Block(
    number("attempts", unset=0, hint="How many times in each interval."),
    duration("interval", unset=0, hint="The period in which attempts are counted."),
    duration("delay", unset=30 * SECOND, hint="The wait before the first replacement."),
    text("delay_function", unset="exponential", values=_DELAY_FUNCTIONS, hint="How waits grow."),
    duration("max_delay", unset=HOUR, hint="The longest wait."),
    flag("unlimited", unset=True, hint="Never give up."),
)
BATCH_RESCHEDULE = {
    "Attempts": 1,
    "Interval": 24 * HOUR,
    "Delay": 5 * SECOND,
    "DelayFunction": "constant",
    "MaxDelay": 0,
    "Unlimited": False,
}

RESTART = Block(
    number("attempts", unset=2),
    duration("interval", unset=30 * MINUTE, least=5 * SECOND),
    duration("delay", unset=15 * SECOND),
    text("mode", unset="fail", values=("fail", "delay"), required=True),
    flag("render_templates", unset=False),
)
BATCH_RESTART = {"Attempts": 3, "Interval": 24 * HOUR}

MIGRATE = Block(
    number("max_parallel", unset=1, least=0, hint="How many to move at once in a drain."),
    text("health_check", unset="checks", values=_HEALTH_CHECKS),
    duration("min_healthy_time", unset=10 * SECOND, least=0),
    duration("healthy_deadline", unset=5 * MINUTE, least=0),
)

DISCONNECT = Block(
    duration("lost_after", unset=0, least=0),
    flag("replace", unset=True),
    text("reconcile", unset="best_score", values=_RECONCILE),
    duration("stop_on_client_after", unset=None, least=0),
)

SCALING = Block(
    number("min", unset=None, least=0, hint="The least count, and the count if none is given."),
    number("max", unset=None, hint="The greatest count."),
    flag("enabled", unset=True),
    text("type", blank="horizontal"),
    free_form("policy"),
    json_only(text("id", "ID", stored=False)),
    json_only(text("namespace", stored=False)),
    json_only(text("target", stored=False)),
    json_only(number("create_index")),
    json_only(number("modify_index")),
)

PERIODIC = Block(
    texts("crons", "Specs", hint="When to launch, as cron expressions."),
    text("cron", "Spec", unset="", hint="When to launch; `crons` takes several."),
    text("time_zone", unset="UTC", hint="The zone of the cron expressions, such as Asia/Tokyo."),
    flag("prohibit_overlap", unset=False, hint="Skip a launch while the last one runs."),
    flag("enabled", unset=True, hint="False suspends launches."),
    json_only(text("spec_type", unset="cron", values=("cron",))),
)

PARAMETERIZED = Block(
    text("payload", blank="optional", values=_PAYLOADS, hint="Whether a dispatch carries data."),
    texts("meta_required", hint="The keys that a dispatch must give."),
    texts("meta_optional", hint="The other keys that it may give."),
)
