"""The Celery app. Messages only say that there is work, so none is acknowledged late or kept."""

from typing import Any

from celery import Celery, signals
from celery.app.amqp import AMQP
from django.conf import settings
from django.db import close_old_connections
from kombu.connection import Connection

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

SCHEDULING_QUEUE = "schedweb.scheduling"
SLOW_QUEUE = "schedweb.slow"  # so that pruning and sweeps never delay a placement
QUESTION_QUEUE = "schedweb.questions"  # used only with Redis
QUESTION_TASK = "schedweb.question"

PERIODS = {  # seconds
    TICK_TASK: 1,
    MIRROR_TASK: 5,
    ALERT_TASK: 2,
    DELIVERY_TASK: 5,
    SWEEP_TASK: 5,
    CHECKPOINT_TASK: 10,
    SAMPLE_TASK: 15,
    PRUNE_TASK: 600,
}
# Alerts share the slow queue, where a message may have to outwait several turns of a sweep.
_EXPIRY = {ALERT_TASK: 600, DELIVERY_TASK: 600}


class _Connection(Connection):
    def ensure_connection(self, *arguments: Any, **options: Any) -> Any:
        """Celery's pauses between tries grow to 30 s, and it has no setting for that."""
        options.setdefault("interval_max", 4)
        return super().ensure_connection(*arguments, **options)  # type: ignore[no-untyped-call]


class _Messaging(AMQP):  # type: ignore[misc]
    Connection = _Connection


def make_app() -> Celery:
    # Django's fix-up would close the database connection around every task.
    made = Celery(
        "schedweb",
        set_as_current=False,
        fixups=[],
        amqp=_Messaging,
        include=["schedweb.control.tasks", "schedweb.site.questions.relay"],
    )
    made.add_defaults(_configuration)
    return made


def _configuration() -> dict[str, Any]:
    shared = {
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "task_default_queue": SLOW_QUEUE,
        "task_routes": {
            task: {"queue": SCHEDULING_QUEUE} for task in (WORK_TASK, TICK_TASK, MIRROR_TASK)
        }
        | {QUESTION_TASK: {"queue": QUESTION_QUEUE}},
        "task_ignore_result": True,
        "worker_prefetch_multiplier": 1,
        "worker_enable_remote_control": False,
        "beat_schedule": {
            task: {
                "task": task,
                "schedule": seconds,
                "options": {"expires": _EXPIRY.get(task, 5 * seconds)},
            }
            for task, seconds in PERIODS.items()
        },
    }
    if not settings.REDIS_URL:
        return shared | {
            "broker_url": "memory://localhost",
            "broker_transport": "schedweb.site.broker:Transport",
        }
    options = {
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        # If Redis goes away just as a message is acknowledged, the worker never asks for another.
        "ack_emulation": False,
    }
    return shared | {"broker_url": settings.REDIS_URL, "broker_transport_options": options}


@signals.task_prerun.connect  # type: ignore[untyped-decorator]
def _drop_broken_connection(**_: object) -> None:
    close_old_connections()


app = make_app()
app.set_default()
