"""Celery's tasks. Each takes ids, and may be lost or run twice without harm."""

from celery import shared_task

from schedweb.control.doorbell import MIRROR_TASK, PRUNE_TASK, TICK_TASK, WORK_TASK
from schedweb.control.queue import tick, worker
from schedweb.control.services.mirror_refresh import mirrors_refresh_due
from schedweb.control.services.retention import prune_everything

shared_task(name=WORK_TASK)(worker.work)
shared_task(name=TICK_TASK)(tick.tick)
shared_task(name=PRUNE_TASK)(prune_everything)
shared_task(name=MIRROR_TASK)(mirrors_refresh_due)
