"""A list costs the same few queries however long it is."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.api.calling import Api
from tests.world import build_world

QUERIES = {
    "/api/v1/clusters/": 4,
    "/api/v1/tokens/": 4,
    "/api/v1/audit/": 4,
    "nodes/": 5,
    "nodes/n0/work/": 7,
    "jobs/": 6,
    "jobs/web/versions/": 6,
    "jobs/web/nodes/": 2,
    "allocations/": 4,
    "evaluations/": 5,
    "deployments/": 5,
    "reservations/": 5,
    "events/": 5,
    "history/": 7,
    "queue/": 3,
    "what-if/": 5,
    "resilience/": 5,
}


def test_each_list_takes_its_known_number_of_queries(api_of, admin):
    build_world()
    api = Api(api_of(admin))
    api.get("")  # a token's first use is noted

    def count(path):
        with CaptureQueriesContext(connection) as queries:
            assert api.results(path), path
        return len(queries)

    assert {path: count(path) for path in QUERIES} == QUERIES
