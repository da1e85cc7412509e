"""The editor's Run, when there is no plan to go by or its job is gone."""

import pytest

from schedweb.control import limits
from schedweb.control.services.jobs import job_purge
from tests.builders import key
from tests.web.editing import EDIT, JOB, NEW, add_nodes, stored, submit
from tests.web.test_editor_conflicts import URGENT, fill_the_rack, press
from tests.web.test_upload_form import fields, words


@pytest.fixture(autouse=True)
def _nodes(cluster):
    add_nodes(cluster)


@pytest.mark.parametrize("had_a_plan", [True, False])
def test_run_asks_when_its_plan_takes_too_long(client, cluster, settings, had_a_plan):
    settings.PLAN_SECONDS = 60 if had_a_plan else -1
    planned = client.post(NEW, {"text": JOB})
    settings.PLAN_SECONDS = -1
    asked = press(client, planned, "Run", NEW)
    assert (asked.status_code, stored(cluster)) == (409, None)
    assert "Planning this took too long" in words(asked)
    assert press(client, asked, "Run anyway", NEW).status_code == 302


def test_an_author_with_no_planning_time_is_told_the_victims(client, cluster, work, operator):
    planned = client.post(NEW, {"text": URGENT})
    fill_the_rack(cluster, work)
    limits.budget.charge(operator.pk, 10_000)
    asked = press(client, planned, "Run", NEW)
    assert "would now evict" in words(asked)
    assert press(client, asked, "Run anyway", NEW).status_code == 302


def test_a_limit_is_not_called_an_error_in_the_job(client, operator):
    limits.budget.charge(operator.pk, 10_000)
    page = client.post(NEW, {"text": JOB})
    assert page.status_code == 429
    assert "not planned" in words(page)
    assert "does not stop the job from being run You have used up your time" in words(page)


def test_an_operator_with_no_planning_time_can_still_find_revert(client, cluster, operator):
    submit(cluster)
    submit(cluster, JOB.replace("docker", "exec"))
    limits.budget.charge(operator.pk, 10_000)
    page = client.get("/c/main/jobs/default/web/versions/")
    assert "There is no comparison. You have used up your time" in words(page)
    assert b"/versions/0/revert/" in page.content


def test_a_purged_job_is_made_again_only_on_request(client, cluster):
    submit(cluster)
    form = fields(client.get(EDIT)) | {"action": "run"}
    job_purge(cluster=cluster, user=None, key=key("web"))
    asked = client.post(EDIT, form)
    assert (asked.status_code, stored(cluster)) == (409, None)
    assert "web has been purged since you began" in words(asked)
    assert press(client, asked, "Run").status_code == 409
    assert [press(client, asked, "Run it again").status_code for _ in "12"] == [302, 302]
    assert stored(cluster).version == 0
