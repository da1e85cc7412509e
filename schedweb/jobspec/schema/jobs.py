"""Jobs, groups and tasks."""

from schedweb.jobspec.schema import placement, policies, runtime
from schedweb.jobspec.schema.fields import (
    SECOND,
    UINT64,
    Block,
    block,
    blocks,
    duration,
    flag,
    free_form,
    json_only,
    named_blocks,
    number,
    text,
    text_map,
    texts,
)
from schedweb.jobspec.schema.placement import AFFINITIES, CONSTRAINTS, SPREADS
from schedweb.jobspec.schema.services import SERVICES

_TYPES = ("service", "batch", "system", "sysbatch")
_HOOKS = ("prestart", "poststart", "poststop")

_META = text_map("meta", syntax="either", hint="Labels of your own, and the schedweb_* settings.")
_UPDATE = block("update", "Update", policies.UPDATE, hint="How a change is rolled out.")
_MIGRATE = block("migrate", "Migrate", policies.MIGRATE, hint="How a drain moves allocations.")
_RESCHEDULE = block("reschedule", "", policies.RESCHEDULE, hint="When a failure is replaced.")
_RESTART = block("restart", "RestartPolicy", policies.RESTART)
_CONSUL = block("consul", "Consul", runtime.CONSUL, hint="Which Consul the node must be in.")
_VAULT = block("vault", "Vault", runtime.VAULT, hint="Needs a node that can reach Vault.")
_SECRETS = blocks("secret", "Secrets", runtime.SECRET, hint="Needs the provider on the node.")
_FOR_EVERY_TASK = (_VAULT._replace(stored=False), _SECRETS._replace(stored=False))

LIFECYCLE = Block(
    text("hook", mandatory=True, required=True, values=_HOOKS, hint="When it runs."),
    flag("sidecar", hint="It keeps running beside the main tasks."),
)

TASK_SCALING = Block(
    *policies.SCALING.fields, json_only(text("resource", stored=False)), label="Resource"
)

TASK = Block(
    json_only(text("name", required=True)),
    text("driver", required=True, hint="What runs the task. The node must have it."),
    text("user"),
    block("lifecycle", "Lifecycle", LIFECYCLE, hint="Run before or after the main tasks."),
    free_form("config"),
    CONSTRAINTS,
    AFFINITIES,
    text_map("env", syntax="either"),
    SERVICES,
    block("resources", "Resources", placement.RESOURCES, hint="What the task reserves."),
    _RESTART,
    text_map("meta", syntax="either"),
    duration("kill_timeout", unset=5 * SECOND, least=0),
    block("logs", "LogConfig", runtime.LOGS),
    blocks("artifact", "Artifacts", runtime.ARTIFACT),
    _VAULT,
    _CONSUL,
    blocks("template", "Templates", runtime.TEMPLATE),
    block("dispatch_payload", "DispatchPayload", Block(text("file"))),
    blocks("volume_mount", "VolumeMounts", runtime.VOLUME_MOUNT),
    block("csi_plugin", "CSIPluginConfig", runtime.CSI_PLUGIN),
    flag("leader"),
    duration("shutdown_delay", least=0),
    text("kill_signal", hint="The node must be able to send this signal."),
    text("kind"),
    blocks("scaling", "ScalingPolicies", TASK_SCALING),
    _SECRETS,
    json_only(block("identity", "Identity", runtime.IDENTITY)),
    blocks("identity", "Identities", runtime.IDENTITY),
    blocks("action", "Actions", runtime.ACTION),
    block("schedule", "Schedule", runtime.SCHEDULE),
    label="Name",
)

GROUP = Block(
    json_only(text("name", unset="", required=True)),
    number("count", unset=1, least=0, hint="How many allocations to run."),
    CONSTRAINTS,
    AFFINITIES,
    blocks("task", "Tasks", TASK, required=True, hint="A process. A group's tasks share a node."),
    SPREADS,
    named_blocks("volume", "Volumes", placement.VOLUME, hint="Storage that the node must offer."),
    _RESTART,
    block("disconnect", "Disconnect", policies.DISCONNECT),
    _RESCHEDULE._replace(key="ReschedulePolicy"),
    block("ephemeral_disk", "EphemeralDisk", placement.EPHEMERAL_DISK, hint="Scratch space."),
    _UPDATE,
    _MIGRATE,
    blocks("network", "Networks", placement.NETWORK, hint="The network mode and the ports."),
    _META,
    SERVICES,
    duration("shutdown_delay", unset=None, least=0),
    duration("max_run_duration", unset=None, least=1),
    duration("stop_after_client_disconnect", unset=None),
    duration("max_client_disconnect", unset=None),
    flag("prevent_reschedule_on_lost", unset=None),
    block("scaling", "Scaling", policies.SCALING, hint="The bounds of count."),
    _CONSUL,
    *_FOR_EVERY_TASK,
    label="Name",
)

REGION = Block(
    json_only(text("name")),
    number("count", unset=1),
    texts("datacenters"),
    text("node_pool"),
    text_map("meta"),
    label="Name",
)

STRATEGY = Block(number("max_parallel", unset=0), text("on_failure", unset=""))

MULTIREGION = Block(block("strategy", "Strategy", STRATEGY), blocks("region", "Regions", REGION))

UI = Block(text("description"), blocks("link", "Links", Block(text("label"), text("url", "URL"))))

# What a server records about a job. It is read from JSON, and is no part of the job's document.
SERVER_FIELDS = (
    flag("stop", unset=None),
    text("parent_id", "ParentID", unset=None),
    flag("dispatched"),
    text("dispatch_idempotency_token", unset=None),
    text("payload", unset=None),
    text("consul_namespace", unset=None),
    text("vault_namespace", unset=None),
    text("nomad_token_id", "NomadTokenID", unset=None),
    text("status", unset=None),
    text("status_description", unset=None),
    flag("stable", unset=None),
    number("version", unset=None, holds=UINT64),
    number("submit_time", unset=None),
    number("create_index", unset=None, holds=UINT64),
    number("modify_index", unset=None, holds=UINT64),
    number("job_modify_index", unset=None, holds=UINT64),
    free_form("version_tag"),
)

JOB = Block(
    text("id", "ID", unset="", required=True, hint="Replaces the label as the job's ID."),
    text("name", unset=None, hint="A name to show; the ID if left out."),
    text("region", unset="global"),
    text("namespace", unset="default", hint="Jobs in different namespaces may share an ID."),
    text("type", unset="service", required=True, values=_TYPES, hint="system is on every node."),
    number("priority", unset=50, hint="Higher goes first, and may evict."),
    flag("all_at_once", unset=False),
    texts("datacenters", hint="Where it may run; * matches any text."),
    text("node_pool", unset="default", hint="The pool that it runs in, or all."),
    CONSTRAINTS,
    AFFINITIES,
    blocks("group", "TaskGroups", GROUP, required=True, hint="Tasks that are placed together."),
    _UPDATE,
    block("multiregion", "Multiregion", MULTIREGION),
    SPREADS,
    block("periodic", "Periodic", policies.PERIODIC, hint="Launch a copy on a schedule."),
    block("parameterized", "ParameterizedJob", policies.PARAMETERIZED, hint="Launch on request."),
    _RESCHEDULE,
    _MIGRATE,
    _META,
    block("ui", "UI", UI),
    blocks("task", "Tasks", TASK, stored=False, hint="A task in a group of its own."),
    *_FOR_EVERY_TASK,
    *map(json_only, SERVER_FIELDS),
    label="ID",
)
