"""Celery's tasks. Each takes ids, and may be lost or run twice without harm."""

from collections.abc import Callable

from celery import shared_task

from schedweb.control.dispatch import (
    ALERT_TASK,
    CHECKPOINT_TASK,
    DELIVERY_TASK,
    MIRROR_TASK,
    PRUNE_TASK,
    SAMPLE_TASK,
    SWEEP_TASK,
    TICK_TASK,
    WORK_TASK,
)
from schedweb.control.outages import outage_tolerated
from schedweb.control.services.alerts.delivery import deliveries_send
from schedweb.control.services.alerts.watch import alerts_watch
from schedweb.control.services.journal import save_due_checkpoints
from schedweb.control.services.mirror_follow import mirrors_follow
from schedweb.control.services.retention import prune_everything
from schedweb.control.services.samples import sample_everything
from schedweb.control.services.sweep_work import sweeps_work
from schedweb.control.worker import tick, turn


def work(cluster_id: int) -> None:
    turn.work(cluster_id)
    tick.tick_if_crowded_out(served=cluster_id)


_TASKS: dict[str, Callable[..., object]] = {
    WORK_TASK: work,
    TICK_TASK: tick.tick,
    PRUNE_TASK: prune_everything,
    CHECKPOINT_TASK: save_due_checkpoints,
    MIRROR_TASK: mirrors_follow,
    SAMPLE_TASK: sample_everything,
    SWEEP_TASK: sweeps_work,
    ALERT_TASK: alerts_watch,
    DELIVERY_TASK: deliveries_send,
}
for name, task in _TASKS.items():
    shared_task(name=name)(outage_tolerated()(task))  # an outage leaves the work for a later tick
