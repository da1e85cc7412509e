"""The fault run's checks pass on an honest database, and each fails when its promise is broken."""

from types import SimpleNamespace

import httpx
import pytest
from django.core.wsgi import get_wsgi_application
from django.db import transaction

from schedweb.control.services.tokens import token_create
from schedweb.control.store import sql
from tests.faults import verdict
from tests.faults.clients import Client, Promises
from tests.faults.clusters import STATIC_PORT, add_cluster

DATABASE = SimpleNamespace(rows=sql.fetch)
DAMAGE = {
    "job web has the versions": "DELETE FROM control_jobversion WHERE version = 1",
    "dispatch a-3 made 0 jobs": "DELETE FROM control_jobversion WHERE job_id LIKE 'a-batch/%%'",
    "dispatch a-3 made 2 jobs": "UPDATE control_jobversion SET data = REPLACE(data, 'a-5', 'a-3')",
    "job.submit of web happened 4 times": (
        "INSERT INTO control_auditentry (at, username, cluster_name, action, target, detail)"
        " SELECT at, username, cluster_name, action, target, detail FROM control_auditentry"
    ),
    "node n7 is ready, not down": "UPDATE control_node SET state = 'ready'",
    "is pending": "UPDATE control_evaluation SET status = 'pending'",
    "is failed": "UPDATE control_evaluation SET status = 'failed'",
    "is lost": "DELETE FROM control_evaluation",
    "wants 2 allocations, and has []": "DELETE FROM control_allocation",
    "has ['web.app[0]', 'web.app[0]']": "UPDATE control_allocation SET name = 'web.app[0]'",
    "which is down": "UPDATE control_allocation SET node_name = 'n7'",
    "node n0 is overcommitted": "UPDATE control_allocation SET node_name = 'n0'",
    "has given port 8080 to 2": "UPDATE control_allocation SET node_name = 'n0'",
}


@pytest.fixture
def promises(admin, work):
    headers = {"Authorization": f"Bearer {token_create(user=None, account=admin).secret}"}
    transport, promises = httpx.WSGITransport(get_wsgi_application()), Promises()
    with httpx.Client(transport=transport, base_url="http://localhost", headers=headers) as api:
        add_cluster(api, "main")
        client = Client(api, promises, "main", "a", seed=0)
        client.flip_status("n7")
        for _ in range(2):
            client.submit("web", count=2, cpu=2600, of_group=STATIC_PORT)
        for _ in range(2):
            client.dispatch()
    work()
    return promises


def test_each_broken_promise_is_reported(promises):
    assert verdict.judge(DATABASE, promises) == []
    for words, statement in DAMAGE.items():
        with transaction.atomic():
            sql.execute(statement)
            assert words in "\n".join(verdict.judge(DATABASE, promises))
            transaction.set_rollback(True)
