"""Whatever is sent, the answer is plain text that names the cause."""

from django.db import OperationalError

from schedweb.api.nomad import endpoints
from schedweb.control import limits
from schedweb.control.models import Cluster
from tests.api.calling import job_file
from tests.api.nomad.samples import NODE_IDS

NODE = f"node/{NODE_IDS['a']}"
REFUSALS = [
    ("GET", "job/nope", None, 404, 'There is no job "nope"'),
    ("GET", "job/a%00b", None, 404, "There is no job"),
    ("GET", "node/nope", None, 404, "There is no node"),
    ("GET", "evaluation/nope", None, 404, "There is no evaluation"),
    ("GET", "jobs?region=mars", None, 404, 'no cluster named "mars"'),
    ("GET", "acl/tokens", None, 404, "does not serve /v1/acl/tokens"),
    ("GET", "job/web/services", None, 404, "does not serve /v1/job/web/services"),
    ("GET", "client/stats", None, 404, "it runs no tasks"),
    ("DELETE", "nodes", None, 405, "Invalid method"),
    ("GET", "jobs?per_page=-1", None, 400, "per_page must be a whole number"),
    ("GET", f"nodes?next_token={'9' * 30}", None, 400, "next_token must be a whole number"),
    ("GET", "jobs?index=1&wait=soon", None, 400, "wait must be a duration"),
    ("GET", "nodes?resources=perhaps", None, 400, "resources must be true or false"),
    ("GET", "nodes?filter=Name ==", None, 400, "The filter ends where"),
    ("GET", "nodes?filter=Colour == red", None, 400, 'The filter names "Colour"'),
    ("GET", "job/web/submission", None, 400, "version is required"),
    ("PUT", "jobs", b"{", 400, "not valid JSON"),
    ("PUT", "jobs", b"[" * 100_000, 400, "not valid JSON"),
    ("PUT", "jobs", b'{"Job": {"ID": "\xff"}}', 400, "not valid JSON"),
    ("PUT", "jobs", [], 400, "must be a JSON object"),
    ("PUT", "jobs", {"Job": None}, 400, "needs Job"),
    ("PUT", "jobs", {"Job": "web"}, 400, "Job: expected object"),
    ("PUT", "jobs", {"Job": {"ID": "web"}}, 400, "group"),
    ("PUT", "jobs/parse", {"JobHCL": 'job "a" {\n  colour = 1\n}'}, 400, "line 2"),
    ("PUT", "job/web/scale", {"Count": 1, "Target": {"Group": "x"}}, 404, 'no group "x"'),
    ("PUT", "job/web/scale", {"Count": 10**30}, 400, "Count"),
    ("PUT", "job/web/revert", {"JobVersion": -1}, 404, "no version -1"),
    ("PUT", "job/web/dispatch", {"Payload": "!"}, 400, "Payload"),
    ("PUT", f"{NODE}/eligibility", {"Eligibility": "so-so"}, 400, "Eligibility"),
    ("PUT", f"{NODE}/drain", {"DrainSpec": {"Deadline": "1h"}}, 400, "Deadline"),
    ("PUT", "operator/scheduler/configuration", b'{"a": NaN}', 400, "not valid JSON"),
    ("PUT", "operator/scheduler/configuration", None, 400, "needs the settings"),
    ("PUT", "search", {"Context": "vars"}, 400, "Context must be one of"),
]


def test_refusals_name_their_cause(api, subtests):
    api.run(job_file())
    for method, route, body, status, cause in REFUSALS:
        with subtests.test(f"{method} {route}"):
            response = api.send(method, route, body)
            assert (response.status_code, cause in response.text) == (status, True), response.text
            assert response["Content-Type"] == "text/plain; charset=utf-8"
            assert response["X-Content-Type-Options"] == "nosniff"


def test_the_path_and_the_body_must_name_the_same_job(api):
    response = api.send("POST", "job/other", {"Job": api.parse(job_file())})

    assert response.status_code == 400
    assert api.get("jobs") == []


def test_a_body_over_the_limit_is_refused_unread(api):
    assert api.send("PUT", "jobs", b" " * (limits.JOB_BODY + 1)).status_code == 413


def test_a_spent_budget_says_when_to_come_back(api, operator):
    job = api.parse(job_file())
    limits.budget.charge(operator.pk, 10_000)

    for route in ("jobs/parse", "validate/job", "job/web/plan"):
        response = api.send("PUT", route, {"JobHCL": job_file(), "Job": job})
        assert (response.status_code, int(response["Retry-After"]) > 0) == (429, True)


def test_a_mirror_plans_but_takes_no_job(api):
    Cluster.objects.update(mode="mirror")

    refusal = api.send("PUT", "jobs", {"Job": api.parse(job_file())})

    assert (refusal.status_code, "read-only" in refusal.text) == (400, True)
    assert api.plan(job_file())["FailedTGAllocs"] is None


def test_a_database_that_is_away_is_a_503(api, monkeypatch):
    def locked(secret):
        raise OperationalError("database is locked")

    monkeypatch.setattr(endpoints, "token_authenticate", locked)

    assert api.send("GET", "jobs").status_code == 503
