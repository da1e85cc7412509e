"""The table of routes as requests, and callers who send them and leave no trace."""

import json
import re
from contextlib import closing
from itertools import islice, takewhile
from pathlib import Path
from string import Template
from typing import NamedTuple

import msgspec
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve
from django.utils.http import urlencode

from schedweb.control.models import AuditEntry, Cluster, User
from schedweb.control.services.tokens import token_create
from schedweb.control.services.users import sign_in_link_create
from schedweb.formats.nomad.node_documents import node_document
from schedweb.jobspec import job_document, job_source, read_job
from tests.api.calling import job_file
from tests.builders import node
from tests.support import PASSWORD

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_CSRF = "c" * 32
_WRITE = re.compile(r'\s*(?:INSERT INTO|UPDATE|DELETE FROM) "?control_(\w+)')
_BOOKKEEPING = re.compile(r'SET "?(last_used_at|last_login|heartbeat_at|due_at)\b')


class Entry(NamedTuple):
    method: str
    url: str
    body: object = None
    callers: tuple[str, ...] = ()

    @property
    def route(self):
        return resolve(self.url.partition("?")[0]).route

    @property
    def is_api(self):
        return self.url.startswith(("/api/v1/", "/v1/"))


class Answer(NamedTuple):
    status: int
    text: str
    refused: bool
    changed: set[str]  # the tables
    audited: list[str]  # the users


def all_routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern).removeprefix("^")
        if isinstance(pattern, URLResolver):
            yield from all_routes(pattern.url_patterns, route)
        else:
            yield route


def table(world, token):
    """Every entry of routes.txt, then one for each page of the admin."""
    names = {
        "API": "/api/v1/clusters/main",
        "C": "/c/main",
        "node": world.allocation.node_id,
        "allocation": world.allocation.allocation_id,
        "simulated": world.simulated.allocation_id,
        "deployment": world.deployment.deployment_id,
        "placed": world.allocation.evaluation_id,
        "unplaced": world.unplaced.evaluation_id,
        "what_if": world.what_if.what_if_id,
        "runbook": world.runbook.runbook_id,
        "sweep": world.sweep.pk,
        "silence": world.silence.pk,
        "delivery": world.delivery.pk,
        "hook": world.mirror.address.replace("http", "json"),
        "moves": msgspec.json.encode(world.moves).decode(),
        "address": world.mirror.address,
        "token": token,
        "link": sign_in_link_create(user=None, account=_user("guest", "viewer")).split("/")[2],
        "password": PASSWORD,
        "hcl": json.dumps(job_file()),
        "new_hcl": json.dumps(job_file("new")),  # it stops nothing, so Run does not ask first
        "nomad_job": json.dumps(job_document(read_job(job_source(job_file())).job)),
        "nomad_node": json.dumps(node_document(node("new"))),
    }
    entries, callers = [], ()
    for line in Path(__file__).with_name("routes.txt").read_text().splitlines():
        if line.startswith("["):
            callers = tuple(line.strip("[]").split())
        elif line and not line.startswith("#"):
            methods, paths, *body = Template(line).substitute(names).split(maxsplit=2)
            sent = json.loads(*body) if body else None
            for url in _expanded(paths):
                entries += [Entry(method, url, sent, callers) for method in methods.split(",")]
    return entries


def admin_urls():
    routes = (r for r in all_routes() if r.startswith("admin/") and r != "admin/login/")
    return ["/" + re.sub(r"\(.*", "control/", re.sub(r"<path:\w+>", "1", r)) for r in routes]


def _expanded(paths):
    if not (group := re.search(r"\{([^{}]*)\}", paths)):
        return [paths]
    before, after = paths[: group.start()], paths[group.end() :]
    return [url for part in group[1].split(",") for url in _expanded(before + part + after)]


def _user(name, role):
    user, _ = User.objects.get_or_create(username=name, role=role, is_limited=name == "limited")
    user.set_password(PASSWORD)
    user.save()
    return user


class Caller:
    """Has a session for the pages and a token for the APIs, unless anonymous."""

    def __init__(self, name, world, user=None):
        self.name, self.client = (
            name,
            Client(enforce_csrf_checks=True, raise_request_exception=False),
        )
        self.bearer, token = {}, 1
        if name != "anonymous":
            if user is None:
                user = _user(name, "admin" if name == "limited" else name)
                user.clusters.set(Cluster.objects.exclude(name="annex") if user.is_limited else [])
            made = token_create(user=None, account=user, all_nodes=True)
            self.bearer, token = {"Authorization": f"Bearer {made.secret}"}, made.token.pk
            self.client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
        self.client.cookies["csrftoken"] = _CSRF
        self.cookies = self.client.cookies.output(attrs=[], header="", sep=";")
        self.table = table(world, token)

    def send(self, entry, *, as_other_site=False):
        """Another site's page can have the browser send its cookies, but no header."""
        headers = {} if as_other_site else {"X-CSRFToken": _CSRF, **self.bearer}
        body, kind = json.dumps(entry.body or {}), "application/json"
        if not entry.is_api:
            fields = (entry.body or {}).items()
            body = urlencode({k: json.dumps(v) if isinstance(v, dict) else v for k, v in fields})
            kind = "application/x-www-form-urlencoded"
        changed = set()

        def watch(execute, sql, *rest):
            if (table := _WRITE.match(sql)) and not _BOOKKEEPING.search(sql):
                changed.add(table[1])
            return execute(sql, *rest)

        with transaction.atomic(), connection.execute_wrapper(watch):
            response = self.client.generic(
                entry.method, entry.url, body, kind, headers=headers, HTTP_COOKIE=self.cookies
            )
            latest = AuditEntry.objects.order_by("-pk").values_list("username", flat=True)
            audited = list(latest[:1]) if "auditentry" in changed else []
            transaction.set_rollback(True)
        status, to = response.status_code, response.get("Location", "")
        refused = status in (401, 403) or to.startswith(("/sign-in/?", "/admin/login/?"))
        return Answer(status, _text(entry, response), refused, changed, audited)


def _text(entry, response):
    if not (response.streaming and entry.url.startswith("/v1/event/stream")):
        return response.getvalue().decode()
    with closing(response):  # it never ends, so read from its first heartbeat to its second
        lines = islice(response.streaming_content, 1, None)
        return b"".join(takewhile(b"{}\n".__ne__, lines)).decode()
