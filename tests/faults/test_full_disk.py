"""A real server whose files may not grow."""

import resource

import pytest

from tests.faults import verdict
from tests.faults.clients import Client, Promises
from tests.faults.clusters import add_cluster, job_text, path
from tests.faults.database import database_of
from tests.faults.forms import installed


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_a_full_disk_is_a_clear_error_and_work_resumes_once_there_is_room():
    with installed("SQLite") as (site, token, (web,)), web.client(token) as api:
        add_cluster(api, "main")
        promises = Promises()
        client = Client(api, promises, "main", "a", seed=0)
        client.submit("before", count=200)

        most = resource.prlimit(web.popen.pid, resource.RLIMIT_FSIZE)[1]
        resource.prlimit(web.popen.pid, resource.RLIMIT_FSIZE, (20_000, most))  # room for its log
        refusal = api.post(path("main", "jobs/"), json={"hcl": job_text("refused")})
        assert refusal.status_code == 503
        assert "its disk is full" in refusal.text
        assert api.get(path("main", "jobs/")).json()["count"] == 1

        resource.prlimit(web.popen.pid, resource.RLIMIT_FSIZE, (most, most))
        client.submit("after")
        assert verdict.at_rest(site, database_of(site), promises) == []
