"""Waves and runbooks, on the pages and in the API."""

import pytest

from schedweb.control.models import Runbook
from tests.api.calling import Api, job_file
from tests.api.test_capacity import as_mirror, scatter

C = "/c/main"


@pytest.fixture
def mirrored(api, work):
    """As `scatter` leaves it, with a secret in the text of the job that waits."""
    scatter(api, work)
    api.post("jobs/", {"hcl": "# hunter2\n" + job_file("big", memory=3000)}, 202)
    work()
    as_mirror()
    return api


def test_an_outage_is_accepted_from_the_page(api, work, client_of, viewer):
    api.add_nodes(1)
    api.submit("db")
    work()
    page = client_of(viewer).get(f"{C}/resilience/waves/?by=")
    ((outage, accepting),) = page.context["outages"]
    assert (outage.cause, page.context["plan"].waves) == ("tied", [])
    plan = client_of(viewer).get(f"{C}/resilience/waves/{accepting}").context["plan"]
    assert plan.safe
    assert api.post("waves/", {"accept": [outage.name]})["summary"] == plan.summary
    assert "Only a mirror" in str(api.post("runbooks/", {"waves": {}}, 409))


def test_a_plan_of_moves_becomes_a_runbook_that_the_mirrors_page_follows(
    mirrored, client_of, operator, viewer
):
    client = client_of(operator)
    proposal = client.get(f"{C}/moves/room/default/big/").context["proposal"]
    page = client.post(f"{C}/mirror/runbooks/new/", {"proposal": proposal}, follow=True)
    assert "Make room for big" in page.text
    saved = client.get(f"{C}/mirror/runbooks/{Runbook.objects.get().runbook_id}/script/")
    assert "nomad alloc stop" in saved.text
    assert "is still safe" in client_of(viewer).get(f"{C}/mirror/").text


def test_a_fix_with_the_jobs_text_is_hidden_from_viewers(mirrored, api_of, client_of, viewer):
    evaluation = mirrored.get("evaluations/?job=big")["results"][0]["id"]
    change = mirrored.get(f"evaluations/{evaluation}/fixes/")["fixes"][0]["change"]
    made = mirrored.post("runbooks/", {"fix": {"evaluation": evaluation, "change": change}}, 201)
    assert "hunter2" in made["script"]
    assert "-check-index" in made["script"]
    reader = Api(api_of(viewer))
    assert reader.get("runbooks/")["results"] == []
    reader.get(f"runbooks/{made['id']}/", 404)
    for path in ("", "script/"):
        assert client_of(viewer).get(f"{C}/mirror/runbooks/{made['id']}/{path}").status_code == 404
