"""The blocks that set up a running task. Few of them bear on placement."""

from schedweb.jobspec.schema.fields import (
    SECOND,
    Block,
    block,
    duration,
    flag,
    free_form,
    json_only,
    number,
    text,
    text_map,
    texts,
)

_CHANGE_MODES = ("noop", "restart", "signal")
_PROPAGATION_MODES = ("private", "host-to-task", "bidirectional")

ACTION = Block(json_only(text("name")), text("command", required=True), texts("args"), label="Name")

ARTIFACT = Block(
    text("source", "GetterSource", unset="", required=True),
    text("destination", "RelativeDest", unset="local/"),
    text("mode", "GetterMode", unset="any", values=("any", "file", "dir")),
    flag("insecure", "GetterInsecure", unset=False),
    flag("chown"),
    text_map("options", "GetterOptions"),
    text_map("headers", "GetterHeaders"),
)

CONSUL = Block(
    text("namespace"),
    text("cluster", blank="default"),
    text("partition", hint="The node's Consul agent must be in this partition."),
)

CSI_PLUGIN = Block(
    text("id", "ID", required=True),
    text("type", required=True, values=("node", "controller", "monolith")),
    text("mount_dir", blank="/csi"),
    text("stage_publish_base_dir", blank="/local/csi"),
    duration("health_timeout", blank=30 * SECOND),
)

IDENTITY = Block(
    text("name"),
    texts("aud", "Audience"),
    text("change_mode", values=_CHANGE_MODES),
    text("change_signal"),
    flag("env"),
    flag("file"),
    text("filepath"),
    text("service_name"),
    duration("ttl", "TTL", least=0),
    texts("extra_claims"),
)

LOGS = Block(
    number("max_files", unset=10, least=1),
    number("max_file_size", "MaxFileSizeMB", unset=10, least=1),
    flag("disabled", unset=False),
    flag("enabled", unset=None),
)

SCHEDULE = Block(block("cron", "Cron", Block(text("start"), text("end"), text("timezone"))))

SECRET = Block(
    json_only(text("name", required=True)),
    text("provider", required=True, hint="The node must have this secrets plugin."),
    text("path", required=True),
    free_form("config"),
    text_map("env"),
    label="Name",
)

CHANGE_SCRIPT = Block(
    text("command", unset=""),
    texts("args"),
    duration("timeout", unset=5 * SECOND),
    flag("fail_on_error", unset=False),
    flag("run_on_first_render"),  # false counts as unset, so that no fingerprint has it
)

WAIT = Block(duration("min", unset=None), duration("max", unset=None))

TEMPLATE = Block(
    text("source", "SourcePath", unset=""),
    text("destination", "DestPath", unset="", required=True),
    text("data", "EmbeddedTmpl", unset=""),
    text("change_mode", unset="restart", required=True, values=(*_CHANGE_MODES, "script")),
    block("change_script", "ChangeScript", CHANGE_SCRIPT),
    text("change_signal", unset="", hint="The node must be able to send this signal."),
    flag("once", unset=False),
    duration("splay", unset=5 * SECOND, least=0),
    text("perms", unset="0644"),
    number("uid", unset=None),
    number("gid", unset=None),
    text("left_delimiter", "LeftDelim", unset="{{"),
    text("right_delimiter", "RightDelim", unset="}}"),
    flag("env", "Envvars", unset=False),
    duration("vault_grace", unset=0),
    block("wait", "Wait", WAIT),
    flag("error_on_missing_key", "ErrMissingKey", unset=False),
)

VAULT = Block(
    texts("policies"),
    text("role"),
    text("namespace", unset=""),
    text("cluster", blank="default"),
    flag("env", unset=True),
    flag("disable_file", unset=False),
    text("change_mode", unset="restart", values=_CHANGE_MODES),
    text("change_signal", unset="SIGHUP", hint="The node must be able to send this signal."),
    flag("allow_token_expiration", unset=False),
)

VOLUME_MOUNT = Block(
    text("volume", unset="", required=True),
    text("destination", unset=""),
    flag("read_only", unset=False),
    text("propagation_mode", unset="private", values=_PROPAGATION_MODES),
    text("selinux_label", "SELinuxLabel", unset="", values=("z", "Z")),
)
