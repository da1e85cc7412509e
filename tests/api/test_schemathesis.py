"""Requests generated from the OpenAPI document get no 5xx, and answers that the document allows.

For a longer run: FUZZ_EXAMPLES=200 FUZZ_SEED=7 pytest tests/api/test_schemathesis.py
"""

import os
import random
from collections import Counter

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from schedweb.api.reference import openapi_document
from schedweb.control.services.tokens import token_create
from tests.world import build_world

EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", 2)), int(os.environ.get("FUZZ_SEED", 1))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def one_connection():
    """Each request is rolled back, so Django must not close the connection after it."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def aim(case, world, chance):
    """Mostly name things that exist, or nearly every request would end at a 404."""
    path, allocation = case.operation.path, world.allocation
    ids = {
        "nodes": allocation.node_id,
        "allocations": allocation.allocation_id,
        "evaluations": chance.choice([allocation.evaluation_id, world.unplaced.evaluation_id]),
        "what-if": world.what_if.what_if_id,
        "runbooks": world.runbook.runbook_id,
        "resilience": world.sweep.pk,
        "silences": world.silence.pk,
        "deliveries": world.delivery.pk,
        "deployments": world.deployment.deployment_id,
    }
    jobs = {"scale": "plain", "dispatch": "param", "launch": "cron"}
    known = {
        "cluster": "live" if "mirror" in path or "runbooks" in path else "main",
        "id": next((id for kind, id in ids.items() if f"/{kind}/{{id}}" in path), 1),
        "job": jobs.get(path.split("/")[-2], "web"),
        "name": "on-call" if "/channels/" in path else "room",
        "number": 0,
    }
    for name, generated in case.path_parameters.items():
        if chance.random() < 0.9 or "%2F" in str(generated):  # a slash leads to another route
            case.path_parameters[name] = known[name]
    named = {"job": "web", "namespace": "default", "group": "app", "node": "n1", "node_id": "n1"}
    for part in (case.query, case.body):
        for name in sorted(named.keys() & part.keys()) if isinstance(part, dict) else ():
            if isinstance(part[name], str) and chance.random() < 0.8:
                part[name] = named[name]
    if "{job}" in path and case.query and chance.random() < 0.9:
        case.query.pop("id", None)
    if "mirror" in path and isinstance(case.body, dict):  # a made-up host or file may be real
        files = ("ca_cert", "ca_path", "client_cert", "client_key")
        case.body = {key: value for key, value in case.body.items() if key not in files}
        case.body["address"] = world.mirror.address


@pytest.mark.slow
def test_generated_requests_are_answered_as_documented(admin, one_connection):
    world, chance, statuses, failures = build_world(), random.Random(SEED), [], {}
    headers = {"Authorization": f"Bearer {token_create(user=None, account=admin).secret}"}
    schema = schemathesis.openapi.from_dict(openapi_document())
    schema.app = get_wsgi_application()

    def try_many(operation, mode):
        @seed(SEED)
        @settings(
            max_examples=EXAMPLES,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode))
        def try_one(case):
            aim(case, world, chance)
            with transaction.atomic():
                response = case.call(headers=headers)
                transaction.set_rollback(True)
            try:
                case.validate_response(response, checks=CHECKS)
            except FailureGroup as failure:  # go on, so that one run finds them all
                failures.setdefault(operation.label, failure.message)
            statuses.append(response.status_code)

        try_one()

    for result in schema.get_all_operations():
        operation = result.ok()
        try_many(operation, GenerationMode.POSITIVE)
        if operation.body or operation.query:
            try_many(operation, GenerationMode.NEGATIVE)
    print(f"{len(statuses)} requests, by status: {dict(Counter(statuses))}")
    assert not failures, "\n".join(failures.values())
    assert sum(status < 300 for status in statuses) > len(statuses) / 5
