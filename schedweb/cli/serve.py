"""`schedweb serve`, and `schedweb worker` for deployments with Redis: the long-running commands."""

import socket
from contextlib import ExitStack
from typing import Annotated

import typer

from schedweb.cli.startup import fail, start_django, tune_interpreter

DEFAULT_BIND = "127.0.0.1:8000"
_ANY_ADDRESS = ("0.0.0.0", "::")


def serve(
    bind: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where to listen.")] = DEFAULT_BIND,
    demo: Annotated[
        bool, typer.Option("--demo", help="Add a simulated cluster with example jobs, once.")
    ] = False,
) -> None:
    """Serve the pages and the APIs. The first run prints a link by which the admin signs in."""
    host, port = _address(bind)
    start_django()
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application
    from django.urls import get_resolver

    from schedweb.control.outages import outage_tolerated
    from schedweb.site.questions.relay import answering
    from schedweb.site.server import WebServer, listen
    from schedweb.site.watchdog import start_listening, start_watchdog
    from schedweb.site.workers import StopSignal, join_all, running_workers

    try:
        listener = listen(host, port)
    except OSError as error:
        fail(f"Cannot listen on {bind}: {error.strerror}. Choose another address with --bind.")
    port = listener.getsockname()[1]
    url, address = _allow(host, port), f"{host}:{port}"
    if demo:
        from schedweb.control.demo import demo_install

        demo_install()
    start_watchdog()
    web, stop = WebServer(listener, get_wsgi_application()), StopSignal()
    get_resolver().url_patterns  # noqa: B018 (imports the views now, not during the first request)
    tune_interpreter()
    with ExitStack() as running:
        running.enter_context(answering(through_workers=bool(settings.REDIS_URL)))
        workers = [] if settings.REDIS_URL else running.enter_context(running_workers(stop))
        web.start()
        listening = start_listening(address)
        with outage_tolerated():  # with a full disk, people can still read
            _greet(url)
        asked = stop.wait([web, listening, *workers])
        web.finish()
    join_all([web, listening], since=stop.caught_at)
    if not asked:
        fail("A part of the server stopped unexpectedly.", 1)


def _address(bind: str) -> tuple[str, int]:
    host, colon, port = bind.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 65536):
        fail(f"--bind takes HOST:PORT, such as {DEFAULT_BIND}.")
    return host.strip("[]") or "127.0.0.1", int(port)


def _allow(host: str, port: int) -> str:
    """Accept requests that name the address we listen on, and return the URL to give out."""
    from django.conf import settings

    if host in _ANY_ADDRESS:
        settings.ALLOWED_HOSTS.append(socket.gethostname())
        host = "localhost"
    name = f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append(name)
    return settings.PUBLIC_URL or f"http://{name}:{port}"


def _greet(url: str) -> None:
    from django.conf import settings

    from schedweb.control.services.users import first_admin, sign_in_link_create

    typer.echo(f"schedweb is serving at {url}")
    if settings.REDIS_URL:
        typer.echo("REDIS_URL is set, so scheduling needs at least one `schedweb worker`.")
    if admin := first_admin():
        link = url + sign_in_link_create(user=None, account=admin)
        typer.echo(
            f"Sign in as {admin.username} with this link, once, within an hour:\n\n  {link}\n"
        )
    else:
        typer.echo("To sign in without a password, run `schedweb link USER`.")


def worker() -> None:
    """Run a Celery worker and the periodic tick. Start as many as you have cores to spare."""
    start_django()
    from django.conf import settings

    from schedweb.site.questions.relay import answering
    from schedweb.site.watchdog import start_watchdog
    from schedweb.site.workers import StopSignal, running_workers

    if not settings.REDIS_URL:
        fail("A separate worker needs REDIS_URL. Without it, `schedweb serve` runs its own.")
    start_watchdog()
    stop = StopSignal()
    with answering(), running_workers(stop) as threads:
        tune_interpreter()
        typer.echo("schedweb's worker has started.")
        asked = stop.wait(threads)
    if not asked:
        fail("A part of the worker stopped unexpectedly.", 1)
