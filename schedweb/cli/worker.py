"""`schedweb worker`: scheduling in a process of its own, for deployments with Redis."""

import typer

from schedweb.cli.startup import fail, start_django, tune_interpreter


def worker() -> None:
    """Run a Celery worker and the periodic tick. Start as many as you have cores to spare."""
    start_django()
    from django.conf import settings

    from schedweb.site.stopping import StopSignal
    from schedweb.site.watchdog import start_watchdog
    from schedweb.site.workers import running_workers

    if not settings.REDIS_URL:
        fail("A separate worker needs REDIS_URL. Without it, `schedweb serve` runs its own.")
    start_watchdog()
    stop = StopSignal()
    with running_workers(stop) as threads:
        tune_interpreter()
        typer.echo("schedweb's worker has started.")
        asked = stop.wait(threads)
    if not asked:
        fail("A part of the worker stopped unexpectedly.", 1)
