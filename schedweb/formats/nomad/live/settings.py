"""The step that reads the scheduler's settings."""

from schedweb.engine import Change
from schedweb.formats.nomad.client import Forbidden
from schedweb.formats.nomad.live.reader import Reader
from schedweb.formats.nomad.scheduler import read_scheduler_config

_ROUTE = "operator/scheduler/configuration"


def read(reader: Reader) -> None:
    known = reader.snapshot.policy
    try:
        with reader.isolated("settings", "the scheduler's"):
            policy = read_scheduler_config(reader.get_current(_ROUTE).body, known)
            reader.apply(Change(policy=policy if policy != known else None))
    except Forbidden:
        reader.cannot_see("Nomad's settings for preemption may not be read")
        reader.warn(
            "The token may not read the scheduler's settings, so the algorithm and preemption "
            'shown here may not be Nomad\'s. Give it the policy: operator { policy = "read" }'
        )
