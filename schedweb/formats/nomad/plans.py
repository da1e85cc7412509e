"""A dry run as the answer to `PUT /v1/job/:id/plan`."""

from schedweb.domain.job import Job
from schedweb.engine import Decision
from schedweb.engine.record.entries import GroupRecord, Record
from schedweb.explain.reading import node_name
from schedweb.formats.nomad.allocation_documents import allocation_stub
from schedweb.formats.nomad.metrics import failed_groups
from schedweb.formats.nomad.wire import Document, timestamp

# In place of aliases, for the fields that `nomad job plan` prints.
_NOT_NAMED = {
    "ID": "(not shown)",
    "JobID": "(work of other namespaces)",
    "Namespace": "(not shown)",
    "TaskGroup": "(not shown)",
}


def plan_document(decision: Decision, submitted: Job) -> Document:
    """`submitted` is the job as it would be stored. The diff and the indexes are left to add."""
    record = decision.record
    names = {
        victim.allocation_id: node_name(record, group.choices[eviction.choice].row)
        for group in record.groups
        for eviction in group.evictions
        for victim in eviction.victims
    }
    victims = [
        allocation_stub(victim, names.get(victim.id, ""), resources=False, task_states=False)
        | (_NOT_NAMED if victim.job.is_anonymous else {})
        for victim in (decision.victims if names else ())
    ]
    return {
        "Annotations": {
            "DesiredTGUpdates": desired_updates(record),
            "PreemptedAllocs": victims or None,
        },
        "FailedTGAllocs": failed_groups(record),
        "CreatedEvals": None,
        "NextPeriodicLaunch": timestamp(submitted.next_launch),
    }


def desired_updates(record: Record) -> Document:
    return {group.name: _updates(group) for group in record.groups}


def _updates(group: GroupRecord) -> Document:
    updates = group.updates
    return {
        "Place": updates.place,
        "Canary": updates.canary,
        "DestructiveUpdate": updates.destructive,
        "InPlaceUpdate": updates.in_place,
        "Migrate": updates.migrate,
        "Stop": updates.stop,
        "Ignore": updates.ignore,
        "Preemptions": sum(len(eviction.victims) for eviction in group.evictions),
    }
