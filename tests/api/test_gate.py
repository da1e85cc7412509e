import pytest

from schedweb.control.models import Evaluation, Mirror
from tests.api.calling import job_file


def test_files_are_planned_together_and_nothing_is_stored(api, as_viewer, work):
    api.add_nodes(1)
    api.submit("old", memory=1000, job="priority = 10")
    work()
    stored = Evaluation.objects.count()
    files = [
        {"name": "broken", "hcl": job_file("broken", count='"hunter2"')},
        {"name": "urgent", "hcl": job_file("urgent", memory=4000)},
    ]
    body = {"files": files, "preempt": ["service"], "list_unfiled": True, "detail": "explanation"}
    answer = as_viewer.post("gate/", body)
    broken, urgent = answer["files"]
    assert (answer["exit_code"], answer["unfiled"][0]["job"]) == (2, "old")
    assert (broken["errors"][0]["line"], urgent["verdict"]) == (4, "strands")
    assert "hunter2" not in broken["summary"]
    assert Evaluation.objects.count() == stored


def test_a_single_plan_says_what_its_evictions_strand(api, work):
    api.add_nodes(1)
    api.submit("old", memory=1000, job="priority = 10")
    work()
    answer = api.post("plan/", {"hcl": job_file("agent", memory=4000, job='type = "system"')})
    assert (answer["fits"], answer["impact"]["strands"]) == (True, 1)


def test_only_a_role_that_reads_sources_is_shown_secrets(api, as_viewer):
    api.submit(image="private:1")
    body = {"files": [{"name": "web", "hcl": job_file()}], "with_secrets": True}
    assert api.post("gate/", body)["files"][0]["changes"][0]["before"] == "private:1"
    as_viewer.post("gate/", body, 403)


@pytest.mark.parametrize(("age", "status"), [(60, 200), (3600, 409), (None, 409)])
def test_a_mirror_that_has_fallen_behind_is_refused(api, cluster, clock, age, status):
    read_at = age and clock.now - age
    Mirror.objects.create(cluster=cluster, address="http://127.0.0.1:1", succeeded_at=read_at)
    api.post("gate/", {"files": []}, status)


def test_a_misspelt_field_is_refused_with_its_place(api):
    refusal = api.refusal("gate/", {"files": [{"name": "a", "hlc": ""}]})
    assert refusal["field"] == "files[0].hlc"
