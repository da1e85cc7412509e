"""Nomad's scheduler configuration, in and out."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from schedweb.domain.job import JobType
from schedweb.domain.policy import Policy
from schedweb.formats.nomad.wire import Document, Wire, in_words, split
from schedweb.formats.problems import Unreadable

_SWITCHES: dict[JobType, str] = {
    "service": "ServiceSchedulerEnabled",
    "batch": "BatchSchedulerEnabled",
    "system": "SystemSchedulerEnabled",
    "sysbatch": "SysBatchSchedulerEnabled",
}
_NEAREST_ALGORITHM = {
    "binpack": "binpack",
    "tight": "binpack",
    "spread": "spread",
    "random": "spread",
}


class _Config(Wire):
    SchedulerAlgorithm: Literal["binpack", "spread", ""] | None = None
    PreemptionConfig: dict[str, bool | None] | None = None
    MemoryOversubscriptionEnabled: bool | None = None
    SchedulerConfig: "_Config | None" = None  # Nomad's answer wraps it; a request does not


def read_scheduler_config(data: bytes | str, policy: Policy | None = None) -> Policy:
    """Apply the configuration to `policy`, keeping the settings that Nomad has no word for."""
    documents = split(data)
    if len(documents) != 1:
        raise Unreadable("A scheduler configuration is one JSON object.")
    try:
        config = msgspec.json.decode(documents[0], type=_Config)
    except msgspec.ValidationError as error:
        raise Unreadable(in_words(error)) from None
    config, policy = config.SchedulerConfig or config, policy or Policy()
    algorithm = config.SchedulerAlgorithm or "binpack"
    switches = config.PreemptionConfig or {}
    return replace(
        policy,
        strategy=policy.strategy if _NEAREST_ALGORITHM[policy.strategy] == algorithm else algorithm,
        preempt=tuple(kind for kind, switch in _SWITCHES.items() if switches.get(switch)),
        oversubscribe_memory=bool(config.MemoryOversubscriptionEnabled),
    )


def scheduler_config(policy: Policy) -> Document:
    return {
        "SchedulerAlgorithm": _NEAREST_ALGORITHM[policy.strategy],
        "PreemptionConfig": {switch: kind in policy.preempt for kind, switch in _SWITCHES.items()},
        "MemoryOversubscriptionEnabled": policy.oversubscribe_memory,
        "RejectJobRegistration": False,
        "PauseEvalBroker": False,
    }
