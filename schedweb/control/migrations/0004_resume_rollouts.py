"""Bring the work that 0.1.0 left halfway under today's rules."""

import json
import time
import uuid
from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef, Q

_SAME_JOB = {name: OuterRef(name) for name in ("cluster", "namespace", "job_id")}


def keep_drained_batch_stopped(apps: Any, schema_editor: Any) -> None:
    """It was stored as history, so its index looked vacant and would run again."""
    allocations = apps.get_model("control", "Allocation").objects
    jobs = _scheduled_jobs(apps).filter(type="batch", version=OuterRef("version"), **_SAME_JOB)
    stopped = allocations.filter(Exists(jobs), desired="stop", data__contains='"migrate":true')
    for row in list(stopped.order_by("-create_index")):
        job = {name: getattr(row, name) for name in ("cluster_id", "namespace", "job_id")}
        submitted = _scheduled_jobs(apps).get(**job).submitted_at
        others = allocations.filter(**job, name=row.name, is_history=False).exclude(pk=row.pk)
        # An earlier one belonged to a purged job of the same name.
        if (data := json.loads(row.data)).get("created_at", 0) >= submitted and not others.exists():
            row.data, row.is_history = json.dumps(data | {"retired": False}), False
            row.save(update_fields=["data", "is_history"])


def evaluate_stalled_jobs(apps: Any, schema_editor: Any) -> None:
    """Nothing asked to finish their rollouts, or to replace a system allocation that had ended."""
    evaluations = apps.get_model("control", "Evaluation").objects
    wanted = apps.get_model("control", "Allocation").objects.filter(
        desired="run", is_history=False, **_SAME_JOB
    )
    ended = wanted.filter(status__in=("failed", "complete"))
    stalled = _scheduled_jobs(apps).filter(
        Q(Exists(ended), type="system") | Exists(ended.filter(version__lt=OuterRef("version"))),
        ~Exists(evaluations.filter(status="pending", due_at=None, **_SAME_JOB)),
        type__in=("service", "system"),
    )
    now = time.time()
    for job in list(stalled.select_related("cluster")):
        evaluations.create(
            cluster=job.cluster,
            namespace=job.namespace,
            job_id=job.job_id,
            evaluation_id=str(uuid.uuid4()),
            job_type=job.type,
            priority=job.priority,
            trigger="alloc-stop",
            status="pending",
            create_index=job.cluster.index,
            modify_index=job.cluster.index,
            created_at=now,
            modified_at=now,
            queued_at=now,
        )


def _scheduled_jobs(apps: Any) -> Any:
    jobs = apps.get_model("control", "Job").objects
    return jobs.filter(stopped=False).exclude(cluster__mode="mirror")


class Migration(migrations.Migration):
    dependencies = [("control", "0003_submissions")]

    operations = [
        migrations.RunPython(keep_drained_batch_stopped, migrations.RunPython.noop),
        migrations.RunPython(evaluate_stalled_jobs, migrations.RunPython.noop),
    ]
