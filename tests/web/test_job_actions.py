import pytest
from msgspec.structs import replace

from schedweb.control.services.allocations import allocation_report
from schedweb.domain.job import Parameterized, Periodic, ReschedulePolicy, UpdatePolicy
from schedweb.jobspec import job_source, read_job
from tests.api.calling import job_file
from tests.builders import group, job, key, node
from tests.web.reading import text_of

WEB = "/c/main/jobs/default/web"


@pytest.fixture(autouse=True)
def nodes(main):
    main.add(node("a"), node("b"))


def web(driver):
    return driver.snapshot.jobs.get(key("web"))


def test_scaling_leads_to_its_evaluation(main, client):
    main.run(job())
    assert "Its count is 1." in text_of(client.get(f"{WEB}/scale/app/"))
    pending = client.post(f"{WEB}/scale/app/", {"count": 3}, follow=True)
    assert "It is in the queue." in text_of(pending)
    main.work()
    assert "web.app: 3 of 3 placed" in text_of(client.get(pending.request["PATH_INFO"]))


@pytest.mark.parametrize(
    ("count", "said"), [("-1", "greater than or equal to 0"), ("9", "from 1 to 4, not 9")]
)
def test_a_refused_count_stays_in_the_form(main, client, count, said):
    main.run(job("web", group(scaling=(1, 4))))
    refused = client.post(f"{WEB}/scale/app/", {"count": count})
    assert said in text_of(refused, 400)
    assert f'value="{count}"' in refused.text
    assert web(main).groups[0].count == 1


def test_stopping_says_what_it_ends_and_can_be_undone(main, client):
    main.run(job("web", group(count=3, memory=4000)))
    assert "This stops 3 allocations on 2 nodes." in text_of(client.get(f"{WEB}/stop/"))
    assert not web(main).stopped
    client.post(f"{WEB}/stop/")
    main.work()
    assert main.live("web") == []
    client.post(f"{WEB}/start/")
    main.work()
    assert len(main.live("web")) == 3


def test_purging_leaves_the_evaluations_readable(main, client):
    evaluation = main.run(job())
    assert "cannot be undone" in text_of(client.get(f"{WEB}/purge/"))
    assert "Purged web." in text_of(client.post(f"{WEB}/purge/", follow=True))
    assert 'There is no job "web".' in text_of(client.get(f"{WEB}/"), 404)
    assert "1 of 1 placed" in text_of(
        client.get(f"/c/main/evaluations/{evaluation.evaluation_id}/")
    )


def test_a_button_does_nothing_on_a_get(main, client):
    main.run(job())
    assert client.get(f"{WEB}/evaluate/").status_code == 405
    assert len(main.evaluations("web")) == 1
    client.post(f"{WEB}/evaluate/")
    assert len(main.evaluations("web")) == 2


def test_reverting_shows_the_difference(main, client):
    for memory in (300, 400):
        main.run(read_job(job_source(job_file(memory=memory))).job)
    assert 'group "app" / task "main" / resources / memory 400 300' in text_of(
        client.get(f"{WEB}/versions/0/revert/")
    )
    client.post(f"{WEB}/versions/0/revert/", {"expected_version": 1})
    assert (web(main).version, web(main).groups[0].tasks[0].memory) == (2, 300)


def test_a_periodic_job_is_launched_and_lists_its_child(main, client):
    main.submit(job(type="batch", periodic=Periodic(("@yearly",))))
    assert "It has launched nothing yet." in text_of(client.get(f"{WEB}/"))
    assert "Launched web/periodic-" in text_of(client.post(f"{WEB}/launch/", follow=True))
    assert "web/periodic-" in text_of(client.get(f"{WEB}/"))


def test_dispatch_asks_for_what_the_job_declares(main, client):
    main.submit(job(type="batch", parameterized=Parameterized("required", ("day",), ("note",))))
    assert "This field is required." in text_of(client.post(f"{WEB}/dispatch/", {}), 400)
    client.post(f"{WEB}/dispatch/", {"meta_0": "monday", "payload": "a\r\nb"})
    (child,) = (each for each in main.snapshot.jobs.values() if each.parent_id)
    assert (child.meta["day"], child.payload) == ("monday", b"a\nb")


def test_only_a_template_launches(main, client):
    main.run(job())
    assert "not parameterized" in text_of(client.get(f"{WEB}/dispatch/"), 400)
    assert 'role="alert"' in client.post(f"{WEB}/launch/", follow=True).text


@pytest.fixture
def rollout(main):
    first = group(count=2, update=UpdatePolicy(canary=1, auto_revert=True))
    main.run(job("web", first))
    main.run(job("web", replace(first, fingerprint="new")))
    return f"{WEB}/deployments/{main.snapshot.deployments[key('web')].id}"


def test_a_rollout_is_paused_resumed_and_promoted(main, client, rollout):
    page = text_of(client.get(f"{WEB}/"))
    assert "deploying 2 of 2 placed" in page
    assert "1 canary, awaiting promotion" in page
    assert "version 1 paused" in text_of(client.post(f"{rollout}/pause/", follow=True))
    client.post(f"{rollout}/pause/", {"resume": "1"})
    client.post(f"{rollout}/promote/")
    main.work()
    assert [each.version for each in main.live("web")] == [1, 1]


def test_one_groups_canaries_are_promoted_by_themselves(main, client):
    groups = [group(name, update=UpdatePolicy(canary=1)) for name in ("front", "back")]
    main.run(job("web", *groups))
    main.run(job("web", *(replace(each, fingerprint="new") for each in groups)))
    assert 'name="group" value="back">Promote back<' in client.get(f"{WEB}/").text
    id = main.snapshot.deployments[key("web")].id
    client.post(f"{WEB}/deployments/{id}/promote/", {"group": "back"})
    parts = main.snapshot.deployments[key("web")].groups
    assert (parts["front"].promoted, parts["back"].promoted) == (False, True)


def test_failing_a_rollout_warns_of_the_revert(main, client, rollout):
    assert "goes back to version 0" in text_of(client.get(f"{rollout}/fail/"))
    client.post(f"{rollout}/fail/")
    assert web(main).version == 2


def test_a_failed_allocation_is_rescheduled_at_once_on_request(main, client, clock):
    main.run(job("web", group(reschedule=ReschedulePolicy(delay=90))))
    (first,) = main.live("web")
    assert "reschedule policy" in text_of(client.get(f"/c/main/allocations/{first.id}/fail/"))
    client.post(f"/c/main/allocations/{first.id}/fail/")
    main.work()
    assert "1 allocation failed; the next try is in 1m 30s." in text_of(client.get("/c/main/"))
    client.post(f"{WEB}/evaluate/", {"reschedule": "1"})
    main.work()
    (second,) = main.live("web")
    told = text_of(client.get(f"/c/main/allocations/{first.id}/"))
    assert f"Replaced by web.app[0] on {second.node_id}" in told


def test_an_allocation_is_stopped_or_completed_by_hand(main, client):
    main.run(job(type="batch"))
    (first,) = main.live("web")
    assert "It stops on a" in text_of(client.get(f"/c/main/allocations/{first.id}/stop/"))
    client.post(f"/c/main/allocations/{first.id}/stop/")
    main.work()
    (second,) = main.live("web")
    client.post(f"/c/main/allocations/{second.id}/complete/")
    main.work()
    assert "web complete 1 of 1 placed" in text_of(client.get(f"{WEB}/"))
    again = client.post(f"/c/main/allocations/{second.id}/fail/")
    assert "has already ended" in text_of(again, 400)


def test_real_machines_report_for_themselves(metal, client):
    metal.add(node("a"))
    metal.run(job())
    (own,) = metal.live("web")
    assert "starting" in text_of(client.get("/c/metal/jobs/"))
    assert "Only in a simulated" in text_of(
        client.post(f"/c/metal/allocations/{own.id}/fail/"), 400
    )
    metal.call(allocation_report, allocation_id=own.id, status="failed")
    metal.work()
    assert "1 allocation failed, and will not be rescheduled." in text_of(client.get("/c/metal/"))


@pytest.mark.parametrize(
    ("type", "action", "said", "live_after"),
    [
        ("system", "stop", "places another on the same node", 2),
        ("sysbatch", "stop", "places another on the same node", 2),
        ("system", "fail", "only when its job is next evaluated", 1),
        ("system", "complete", "only when its job is next evaluated", 1),
        ("sysbatch", "fail", "one run on this node", 1),
    ],
)
def test_ending_a_system_allocation_says_what_follows(main, client, type, action, said, live_after):
    main.run(job(type=type))
    page = f"/c/main/allocations/{main.live('web')[0].id}/{action}/"
    assert said in text_of(client.get(page))
    client.post(page)
    main.work()
    assert len(main.live("web")) == live_after


def test_a_system_job_is_degraded_while_a_node_is_left_uncovered(main, client, clock):
    main.run(job(type="system"))
    clock.advance(3600)
    client.post(f"/c/main/allocations/{main.live('web')[0].id}/complete/")
    clock.advance(120)
    page = text_of(client.get(f"{WEB}/"))
    assert "on 1 of 2 suitable nodes" in page
    assert "Degraded for 2m. 1 allocation exited." in page
    assert client.get(f"{WEB}/why/").url.endswith("/allocations/?status=complete")
    client.post(f"{WEB}/evaluate/")
    main.work()
    assert "degraded" not in text_of(client.get(f"{WEB}/"))


def test_a_failed_rollout_awaits_nothing(main, client):
    first = group(update=UpdatePolicy(canary=1))
    main.run(job("web", first))
    main.run(job("web", replace(first, fingerprint="new")))
    client.post(f"{WEB}/deployments/{main.snapshot.deployments[key('web')].id}/fail/")
    assert "1 canary, never promoted" in text_of(client.get(f"{WEB}/"))


def test_nothing_is_promised_of_an_allocation_that_has_ended(main, client):
    main.run(job())
    page = f"/c/main/allocations/{main.live('web')[0].id}"
    client.post(f"{page}/complete/")
    assert "is not running any more" in text_of(client.get(f"{page}/stop/"), 400)
    assert "has already ended" in text_of(client.get(f"{page}/fail/"), 400)


def test_nothing_is_promised_of_a_rollout_that_has_ended(main, client, rollout):
    main.run(job("web", group(count=2, update=UpdatePolicy(canary=1), fingerprint="newer")))
    assert "That deployment has ended." in text_of(client.get(f"{rollout}/fail/"), 409)


def test_no_revert_is_promised_to_a_version_that_says_the_same(metal, client):
    metal.add(node("a"))
    metal.run(job("web", group(update=UpdatePolicy(auto_revert=True))))
    metal.call(allocation_report, allocation_id=metal.live("web")[0].id, status="running")
    page = "/c/metal/jobs/default/web"
    for action in ("stop", "start"):
        metal.work()
        client.post(f"{page}/{action}/")
    metal.work()
    fail = f"{page}/deployments/{metal.snapshot.deployments[key('web')].id}/fail/"
    assert metal.snapshot.stable_jobs[key("web")].version == 0
    assert "goes back" not in text_of(client.get(fail))
    client.post(fail)
    assert web(metal).version == 2


def test_reverting_to_a_stopped_version_says_that_it_starts_the_job(main, client):
    main.run(job())
    for action in ("stop", "start", "stop"):
        client.post(f"{WEB}/{action}/")
    assert "stop true false" in text_of(client.get(f"{WEB}/versions/1/revert/"))
    client.post(f"{WEB}/versions/1/revert/", {"expected_version": 3})
    assert not web(main).stopped


def test_scaling_a_template_threatens_no_allocation(main, client):
    main.submit(job(type="batch", periodic=Periodic(("@yearly",))))
    assert "for later launches only" in text_of(client.get(f"{WEB}/scale/app/"))


@pytest.mark.parametrize(
    ("type", "policy", "helps"),
    [
        ("batch", ReschedulePolicy(delay=90), True),
        ("batch", None, False),
        ("system", None, True),
        ("sysbatch", None, False),
    ],
)
def test_a_failure_is_shown_and_rescheduling_offered_if_it_helps(main, client, type, policy, helps):
    main.run(job("web", group(reschedule=policy), type=type))
    whole = len(main.live("web"))
    client.post(f"/c/main/allocations/{main.live('web')[0].id}/fail/")
    main.work()
    assert client.get(f"{WEB}/why/").url == f"{WEB}/allocations/?status=failed"
    assert ("Reschedule now" in text_of(client.get(f"{WEB}/"))) == helps
    client.post(f"{WEB}/evaluate/", {"reschedule": "1"})
    main.work()
    assert (len(main.live("web")) == whole) == helps


def test_why_leads_to_a_failed_rollout(main, client):
    for fingerprint in ("old", "new"):
        main.run(job("web", group(update=UpdatePolicy(canary=1), fingerprint=fingerprint)))
    client.post(f"{WEB}/deployments/{main.snapshot.deployments[key('web')].id}/fail/")
    main.work()
    assert client.get(f"{WEB}/why/").url == f"{WEB}/#deployment"
