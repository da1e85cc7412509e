"""Services and their checks."""

from schedweb.jobspec.schema.connect import GATEWAY, SIDECAR_SERVICE
from schedweb.jobspec.schema.fields import (
    SECOND,
    Block,
    block,
    blocks,
    duration,
    flag,
    free_form,
    number,
    text,
    text_map,
    texts,
    texts_map,
)
from schedweb.jobspec.schema.placement import RESOURCES
from schedweb.jobspec.schema.runtime import IDENTITY, LOGS, VOLUME_MOUNT

_ON_UPDATE = ("require_healthy", "ignore_warnings", "ignore")
_ADDRESS_MODES = ("host", "driver", "alloc", "alloc_ipv6")

CHECK_RESTART = Block(
    number("limit", least=0),
    duration("grace", unset=SECOND, least=0),
    flag("ignore_warnings"),
)

CHECK = Block(
    text("name"),
    text("type", required=True),
    text("command"),
    texts("args"),
    text("path"),
    text("protocol"),
    text("port", "PortLabel"),
    flag("expose"),
    text("address_mode", values=_ADDRESS_MODES),
    text("advertise"),
    duration("interval", required=True, least=SECOND),
    duration("timeout", required=True, least=SECOND),
    text("initial_status", values=("passing", "warning", "critical")),
    text("notes"),
    text("tls_server_name", "TLSServerName"),
    flag("tls_skip_verify", "TLSSkipVerify"),
    texts_map("header"),
    text("method"),
    block("check_restart", "CheckRestart", CHECK_RESTART),
    text("grpc_service", "GRPCService"),
    flag("grpc_use_tls", "GRPCUseTLS"),
    text("task", "TaskName"),
    number("success_before_passing"),
    number("failures_before_critical"),
    number("failures_before_warning"),
    text("body"),
    text("on_update", values=_ON_UPDATE),
)

SIDECAR_TASK = Block(
    text("name"),
    text("driver", hint="The proxy's driver, which the node must have."),
    text("user"),
    free_form("config"),
    text_map("env"),
    block("resources", "Resources", RESOURCES, hint="If left out, 100 MHz and 300 MB."),
    text_map("meta"),
    duration("kill_timeout", unset=5 * SECOND),
    block("logs", "LogConfig", LOGS),
    duration("shutdown_delay", unset=0),
    text("kill_signal"),
    blocks("volume_mount", "VolumeMounts", VOLUME_MOUNT),
    blocks("identity", "Identities", IDENTITY),
)

CONNECT = Block(
    flag("native"),
    block("gateway", "Gateway", GATEWAY, hint="Adds a gateway task to the group."),
    block("sidecar_service", "SidecarService", SIDECAR_SERVICE, hint="Adds a proxy and its port."),
    block("sidecar_task", "SidecarTask", SIDECAR_TASK, hint="Changes the added task."),
)

SERVICE = Block(
    text("name"),
    text("provider", blank="consul", values=("consul", "nomad"), hint="The node must offer it."),
    text("port", "PortLabel"),
    texts("tags"),
    texts("canary_tags"),
    flag("enable_tag_override"),
    text("address_mode", blank="auto", values=("auto", *_ADDRESS_MODES)),
    text("address"),
    blocks("check", "Checks", CHECK),
    block("check_restart", "CheckRestart", CHECK_RESTART),
    block("connect", "Connect", CONNECT, hint="Joins Consul's service mesh."),
    text_map("meta"),
    text_map("canary_meta"),
    text_map("tagged_addresses"),
    text("task", "TaskName"),
    text("on_update", blank="require_healthy", values=_ON_UPDATE),
    block("identity", "Identity", IDENTITY),
    block("weights", "Weights", Block(number("passing", blank=1), number("warning", blank=1))),
    text("cluster", blank="default"),
    text("kind"),
)

SERVICES = blocks("service", "Services", SERVICE, hint="Needs a node that can register it.")
