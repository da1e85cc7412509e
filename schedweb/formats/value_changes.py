"""What differs between two values of one kind of state, field by field."""

import msgspec

from schedweb.domain.job import Job
from schedweb.domain.namespace import QUOTA_RESOURCES, Namespace
from schedweb.domain.node import Node
from schedweb.domain.policy import Policy
from schedweb.domain.value import Value
from schedweb.domain.volume import Volume
from schedweb.formats.inventory.changes import differences
from schedweb.formats.inventory.comparing import Difference, compared
from schedweb.formats.job_changes import job_changes
from schedweb.formats.job_diff import plain_text

HIDDEN = Difference("other fields", "", "changed, but your role may not read them")


def value_changes(before: Value, after: Value, *, sees_sources: bool) -> list[Difference]:
    """Without `sees_sources`, a job's fields that may hold secrets are only said to differ."""
    if isinstance(before, Node) and isinstance(after, Node):
        return list(differences(before, after))
    if not (isinstance(before, Job) and isinstance(after, Job)):
        return compared(_fields(before), _fields(after))
    # The fields say all that the texts do, and comparing texts is slow.
    old, new = (msgspec.structs.replace(job, source=None) for job in (before, after))
    found = job_changes(old, new, sees_sources=sees_sources)
    fields = [
        Difference(each.field, each.before, each.after)
        if each.before != each.after
        else Difference(each.field, "", each.kind)  # a whole block, or a text that kept its length
        for each in found.fields
    ]
    return [*fields, HIDDEN] if found.hidden else fields


def _fields(value: Value) -> dict[str, str]:
    plain = value.unclaimed if isinstance(value, Volume) else value
    fields = value.settings if isinstance(value, Policy) else msgspec.structs.asdict(plain)
    if isinstance(value, Namespace):
        limits = {f"{name} quota": getattr(value.quota, name) for name in QUOTA_RESOURCES}
        fields = {**fields, **limits, "quota": None, "weight": f"{value.weight:.10g}"}
    return {name: "" if each is None else plain_text(each) for name, each in fields.items()}
