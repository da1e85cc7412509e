"""Submitting, planning and reading jobs."""

from datetime import datetime

from schedweb.control.selectors.evaluations import record_get
from schedweb.control.services.allocations import allocation_report
from schedweb.control.services.clusters import cluster_update
from schedweb.control.services.nodes import nodes_register
from tests.api.calling import job_file
from tests.api.nomad.samples import BATCH, CANARY, machines, on_tier


def test_a_submission_keeps_its_source_and_gives_lines_to_the_reasons(api, cluster, work):
    text = 'variable "tier" {}\n' + job_file(group=on_tier("${var.tier}"))
    job = api.put("jobs/parse", {"JobHCL": text, "Variables": 'tier = "moon"'})
    submission = {"Source": text, "Format": "hcl2", "VariableFlags": {"tier": "moon"}}

    evaluation = api.put("jobs", {"Job": job, "Submission": submission})["EvalID"]
    work()

    assert submission.items() <= api.get("job/web/submission?version=0").items()
    (group,) = record_get(cluster, evaluation).groups
    assert [check.line for check in group.failure if check.failed.any()] == [6]


def test_a_job_without_its_source_has_none_to_show(api):
    api.put("jobs", {"job": api.parse(job_file())})  # Nomad reads names in any case

    assert "without its source" in api.send("GET", "job/web/submission?version=0").text


def test_a_source_that_is_too_large_does_not_stop_its_job(api):
    answer = api.run(job_file(), Submission={"Source": "#" * 10_000_000})

    assert "source is not kept" in answer["Warnings"]
    assert api.get("job/web")["Version"] == 0


def test_a_job_that_is_read_and_sent_back_keeps_its_version_and_cluster(api, reported):
    first = api.run(job_file(), "?region=metal&namespace=prod")

    again = api.put("jobs", {"Job": api.get("job/web?region=metal&namespace=prod")})

    assert again["JobModifyIndex"] == first["JobModifyIndex"]
    assert api.get("job/web?region=metal&namespace=prod")["Version"] == 0
    assert api.get("jobs?namespace=*") == []


def test_an_enforced_index_must_be_that_of_the_newest_version(api):
    def refusal(index, name="web"):
        body = {"Job": api.parse(job_file(name)), "EnforceIndex": True, "JobModifyIndex": index}
        return api.send("PUT", "jobs", body).text

    old = api.run(job_file(), EnforceIndex=True)["JobModifyIndex"]
    new = api.run(job_file(count=2), EnforceIndex=True, JobModifyIndex=old)["JobModifyIndex"]

    assert api.plan(job_file())["JobModifyIndex"] == api.get("jobs")[0]["JobModifyIndex"] == new
    assert refusal(0) == "Enforcing job modify index 0: job already exists"
    assert refusal(old).endswith(f"job exists with conflicting job modify index: {new}")
    assert refusal(old, "other").endswith("job does not exist")
    scale = {"Count": 3, "Target": {"Group": "app"}, "JobModifyIndex": old}
    assert api.send("PUT", "job/web/scale", scale).status_code == 409


def test_counts_can_be_preserved(api):
    api.run(job_file(count=3))
    api.run(job_file(count=1, image="app:2"), PreserveCounts=True)

    assert api.get("job/web/scale")["TaskGroups"]["app"]["Desired"] == 3


def test_validation_lists_every_error(api):
    job = api.parse(job_file(count=-1, memory=1))

    answer = api.put("validate/job", {"Job": job})

    assert len(answer["ValidationErrors"]) == 2
    assert api.put("validate/job", {"Job": api.parse(job_file())})["ValidationErrors"] is None


def test_stopping_a_job_that_is_gone_is_no_error(api):
    assert api.delete("job/web?purge=true")["EvalID"] == ""


def test_a_new_job_does_not_inherit_the_allocations_of_a_purged_one(api, work):
    api.run(job_file(count=2))
    work()
    api.delete("job/web?purge=true")
    work()
    orphan = api.get(f"allocation/{api.get('allocations')[0]['ID']}")
    api.run(job_file())
    work()

    assert orphan["Job"]["TaskGroups"] == [{"Name": "app", "Tasks": [{"Name": "main"}]}]
    assert len(api.get("job/web/allocations")) == 1
    assert len(api.get("job/web/allocations?all=true")) == 3
    assert api.get("job/web/summary")["Summary"]["app"]["Complete"] == 0


def test_victims_are_named_by_the_plan_and_by_their_evictor(api, cluster, work):
    cluster_update(cluster=cluster, user=None, settings={"preempt": ["service"]})
    api.run(job_file("low", memory=8000, job=BATCH + "priority = 10", group=on_tier("db")))
    work()
    urgent = job_file("urgent", memory=8000, group=on_tier("db"))

    annotations = api.plan(urgent)["Annotations"]
    api.run(urgent)
    work()

    (victim,), (evictor,) = api.get("job/low/allocations"), api.get("job/urgent/allocations")
    assert [(a["ID"], a["NodeName"]) for a in annotations["PreemptedAllocs"]] == [
        (victim["ID"], "c")
    ]
    assert annotations["DesiredTGUpdates"]["app"]["Preemptions"] == 1
    assert evictor["PreemptedAllocations"] == [victim["ID"]]
    assert victim["PreemptedByAllocation"] == evictor["ID"]


def test_an_evaluation_that_fell_short_points_to_the_blocked_one(api, work):
    evaluation = api.run(job_file(count=4, memory=5000))["EvalID"]
    assert api.get(f"evaluation/{evaluation}")["Status"] == "pending"
    work()

    found = api.get(f"evaluation/{evaluation}?related=true")
    blocked = api.get(f"evaluation/{found['BlockedEval']}")

    assert found["QueuedAllocations"] == {"app": 1}
    assert [other["ID"] for other in found["RelatedEvals"]] == [blocked["ID"]]
    assert blocked["FailedTGAllocs"]["app"]["DimensionExhausted"] == {"memory": 3}
    assert len(api.get(f"evaluation/{evaluation}/allocations")) == 3


def test_polling_an_evaluation_reads_no_record(api, work, django_assert_num_queries):
    evaluation = api.run(job_file())["EvalID"]
    work()

    with django_assert_num_queries(3):  # the token, the cluster and the evaluation
        assert api.get(f"evaluation/{evaluation}")["FailedTGAllocs"] is None


def test_a_delayed_evaluation_says_until_when(api, reported, clock, work):
    nodes_register(cluster=reported, user=None, machines=machines())
    api.run(job_file(job=BATCH), "?region=metal")
    work()
    (allocation,) = api.get("allocations?region=metal")

    allocation_report(cluster=reported, user=None, allocation_id=allocation["ID"], status="failed")
    work()

    (delayed,) = api.get("evaluations?region=metal&status=pending")
    assert datetime.fromisoformat(delayed["WaitUntil"]).timestamp() == clock.now + 5


def test_a_deployment_is_paused_and_failed(api, work):
    reverting = CANARY.replace("}", "\n auto_revert = true\n }").replace("{", "{\n")
    api.run(job_file(group=reverting))
    work()
    api.run(job_file(group=reverting, image="app:2"))
    work()
    deployment = api.get("job/web/deployment")
    (canary,) = api.get(f"deployment/allocations/{deployment['ID']}")
    assert deployment["TaskGroups"]["app"]["PlacedCanaries"] == [canary["ID"]]

    api.put(f"deployment/pause/{deployment['ID']}", {"Pause": True})
    assert api.get(f"deployment/{deployment['ID']}")["Status"] == "paused"

    assert api.put(f"deployment/fail/{deployment['ID']}")["RevertedJobVersion"] == 0


def test_settings_are_not_written_over_a_newer_change(api, admin, nomad_of):
    client, route = nomad_of(admin), "operator/scheduler/configuration"
    seen = client.get(route)["SchedulerConfig"]["ModifyIndex"]

    assert client.put(f"{route}?cas={seen}", {"SchedulerAlgorithm": "spread"})["Updated"]
    assert not client.put(f"{route}?cas={seen}", {"SchedulerAlgorithm": "binpack"})["Updated"]
    assert client.get(route)["SchedulerConfig"]["SchedulerAlgorithm"] == "spread"
