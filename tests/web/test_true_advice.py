"""What plans, fixes, reservations and advice forms say is so."""

import pytest
from msgspec.structs import replace

from schedweb.control.services.clusters import cluster_update
from schedweb.control.services.reservations import reservation_create, reservation_release
from schedweb.control.services.sweep_work import sweeps_work
from schedweb.domain.job import DeviceRequest, Gang
from schedweb.domain.reservation import Owner, Reservation
from schedweb.jobspec import job_source, read_job
from tests.api.calling import Api, job_file
from tests.builders import gpus, group, job, node
from tests.web.reading import links_of, rows_of, text_of

MAIN = "/c/main"
FIVE = job_file(count=5)


@pytest.fixture
def api(api_of, operator):
    return Api(api_of(operator))


@pytest.fixture(autouse=True)
def nodes(main):
    main.add(*(node(name, meta={"rack": "r1"}) for name in "abc"))


def run(main, text):
    return main.run(read_job(job_source(text)).job)


@pytest.mark.parametrize(
    ("text", "brief", "said"),
    [
        (FIVE.replace('"app"', '"new"'), "stops 5", "It stops 5 running allocations of app."),
        (job_file(count=5, image="app:2"), "replaces 5", "It replaces 5 running allocations as"),
        (
            job_file(count=3, image="app:2", job="update { canary = 1 }"),
            "stops 2 · replaces 3",
            "It stops 2 running allocations and replaces 3",
        ),
    ],
)
def test_a_plan_leads_with_what_it_does_to_running_work(main, client, api, text, brief, said):
    run(main, FIVE)
    page = text_of(client.post(f"{MAIN}/editor/", {"text": text}))

    assert brief in page
    assert said in page
    assert said in api.post("plan/", {"hcl": text})["impact"]["text"]
    assert said in text_of(client.get(f"{MAIN}/evaluations/{run(main, text).evaluation_id}/"))


@pytest.fixture
def timed_out(main, clock):
    """The evaluation of a hard gang of 4, of which 3 fitted."""
    evaluation = main.run(job("train", group(count=4, memory=6000), gang=Gang("hard", 60)))
    clock.advance(61)
    main.work()
    return evaluation.evaluation_id


def test_a_timed_out_gang_says_so_and_is_offered_only_what_would_place_it(client, api, timed_out):
    assert "This gang has timed out" in text_of(client.get(f"{MAIN}/evaluations/{timed_out}/"))
    found = api.get(f"evaluations/{timed_out}/fixes/")

    assert {fix["kind"] for fix in found["fixes"]} == {"count", "memory"}
    assert "timed out" in found["note"]


def test_a_timed_out_gang_that_now_has_room_is_to_be_submitted_again(main, api, timed_out):
    main.add(node("d"))
    main.work()
    (fix,) = api.get(f"evaluations/{timed_out}/fixes/")["fixes"]

    assert (main.live("train"), fix["summary"]) == ([], "submit it again: places all 4")


def test_a_gang_that_still_waits_is_offered_a_node(main, api):
    waiting = main.run(job("train", group(count=4, memory=6000), gang=Gang("hard", 60)))
    found = api.get(f"evaluations/{waiting.evaluation_id}/fixes/")

    assert "add 1 node like a: places all 4" in [fix["summary"] for fix in found["fixes"]]


@pytest.mark.parametrize("in_other_pool", [1, 5])
def test_a_system_job_is_not_offered_a_pool_without_its_nodes(main, api, in_other_pool):
    main.add(node("small", memory=200), *(node(f"g{n}", pool="gpu") for n in range(in_other_pool)))
    evaluation = main.run(job("agent", type="system"))
    found = api.get(f"evaluations/{evaluation.evaluation_id}/fixes/")["fixes"]

    assert [(fix["kind"], fix["places"]) for fix in found] == [("memory", 4)]


def reserve(main, count=2, memory=1000):
    wanted = Reservation("sale", 100, memory, count, owners=(Owner("shop"),), distinct_hosts=True)
    main.call(reservation_create, reservation=wanted)
    main.work()


@pytest.mark.parametrize(
    ("count", "message"),
    [
        (2, "1 of 2 held, on b. Owners have used 1 hold."),
        (1, "Ended, with 1 of 1 used."),
    ],
)
def test_a_reservations_message_follows_its_use(main, client, api, count, message):
    reserve(main, count)
    main.run(job("shop"))
    (row,) = rows_of(client.get(f"{MAIN}/reservations/?export=reservations"))

    assert (row["held"], row["message"]) == (str(count - 1), message)
    assert message in text_of(client.get(f"{MAIN}/reservations/"))
    assert api.get("reservations/sale/")["message"] == message


def test_a_reusable_reservation_does_not_end_as_if_unused(main, api):
    wanted = Reservation("sale", 100, 1000, owners=(Owner("shop"),), allocate_once=False)
    main.call(reservation_create, reservation=wanted)
    main.work()
    main.run(job("shop"))
    main.call(reservation_release, name="sale")

    assert api.get("reservations/sale/")["message"] == "Released."


def test_a_pending_reservation_does_not_count_used_holds_as_held(main, client, api):
    reserve(main, count=5, memory=5000)
    main.run(job("shop", group(memory=5000)))

    assert api.get("reservations/sale/")["message"].startswith("2 of 5 held, on b and c. Owners")
    page = text_of(client.get(f"{MAIN}/reservations/sale/"))
    assert "3 of 5 held" not in page.partition("Timeline")[0]


def test_a_reservation_under_an_old_name_starts_with_no_past(main, client, api, clock):
    reserve(main)
    main.run(job("shop"))
    main.call(reservation_release, name="sale")
    old = {each["id"] for each in api.results("evaluations/", job="sale")}
    clock.advance(1)
    reserve(main)

    page = text_of(client.get(f"{MAIN}/reservations/sale/"))
    assert "Released," not in page
    assert "Used by" not in page
    assert old.isdisjoint(each["id"] for each in api.results("evaluations/", job="sale"))
    allocation = client.get(f"{MAIN}/allocations/{main.live('shop')[0].id}/")
    assert "sale an earlier one of that name" in text_of(allocation)
    assert f"{MAIN}/reservations/sale/" not in links_of(allocation)


@pytest.mark.parametrize(
    ("typed", "meant"), [("rak", "rack"), ("${meta.rakc}", "rack"), ("datacentre", "datacenter")]
)
def test_a_mistyped_attribute_is_a_form_error_with_a_hint(main, client, api, typed, meant):
    main.run(job())
    hint = f'Did you mean "{meant}"?'
    rebalance = client.get(f"{MAIN}/moves/rebalance/default/web/", {"attribute": typed})

    assert hint in text_of(rebalance, 400)
    assert f'name="attribute" value="{typed}"' in rebalance.text
    assert hint in text_of(client.post(f"{MAIN}/resilience/", {"attribute": typed}), 400)
    assert hint in text_of(client.get(f"{MAIN}/capacity/removable/", {"where": f"{typed}=1"}), 400)
    assert hint in api.refusal("rebalance/", {"job": "web", "attribute": typed})["message"]


@pytest.mark.parametrize(
    ("change", "meant"),
    [
        ({"kind": "stop", "job": "shpo"}, "shop"),
        ({"kind": "scale", "job": "shopp", "count": 1}, "shop"),
        ({"kind": "release", "reservation": "sael"}, "sale"),
    ],
)
def test_a_mistyped_name_in_a_what_if_gets_a_hint(main, api, change, meant):
    reserve(main)
    main.run(job("shop"))

    assert f'Did you mean "{meant}"?' in api.refusal("what-if/", {"changes": [change]})["message"]


def test_a_plan_counts_whom_the_later_steps_of_its_rollout_evict(main, api):
    parts = {"count": 3, "job": "priority = 90\nconstraint { distinct_hosts = true }"}
    main.call(cluster_update, settings={"preempt": ["service"]})
    run(main, job_file(**parts))
    main.run(job("low", group(count=3, memory=7000), priority=10))
    larger = job_file(**parts, memory=6000)

    assert api.post("plan/", {"hcl": larger})["impact"]["evicts"] == 3
    assert run(main, larger).evictions == 1
    assert main.live("low") == []


def test_a_hold_is_placed_again_when_its_device_is_gone(main):
    main.add(node("a", devices=(gpus(1),)))
    wanted = Reservation("gpu", 100, 100, devices=(DeviceRequest("gpu"),))
    main.call(reservation_create, reservation=wanted)
    main.work()
    main.add(node("a", devices=(gpus(1, "A100"),)))
    main.work()

    (hold,) = main.snapshot.reservations["gpu"].holds
    assert hold.resources.devices == [("nvidia/gpu/A100", "A100-0")]


def test_a_fix_tells_nodes_of_one_name_apart(main, api):
    main.add(*(replace(node(id, eligible=False, memory=20_000), name="twin") for id in "xy"))
    evaluation = main.run(job("big", group(memory=15_000)))
    found = api.get(f"evaluations/{evaluation.evaluation_id}/fixes/")["fixes"]

    assert {"make x eligible", "add 1 node like x"} <= {fix["change"] for fix in found}


def test_a_job_whose_deployment_has_failed_is_not_told_that_it_fits(main, api):
    evaluation = run(main, job_file(count=4, memory=6000))
    api.post(f"deployments/{evaluation.deployment_id}/fail/", status=200)
    main.work()
    found = api.get(f"evaluations/{evaluation.evaluation_id}/fixes/")

    assert not found["fits"]
    assert [fix["summary"] for fix in found["fixes"] if fix["what_if"]] == [
        "add 1 node like a: places all 4, once a new version is run"
    ]


def test_pages_and_the_api_name_an_order_that_strands_other_work(main, client, api):
    main.run(job("minor", group(memory=6000), priority=45))
    main.run(job("important", group(memory=6000)))
    main.add(node("c", meta={"rack": "r2"}))
    said = "in the order a then b, they would strand 1 of important.app."

    asked = api.post("what-if/", {"changes": [{"kind": "lose", "rack": "r1"}]})
    assert said in asked["other_order"]["text"]
    assert "The 2 nodes are lost in one instant." in text_of(client.get(asked["url"]))
    sweep = api.post("resilience/", {"attribute": "rack"}, 202)["id"]
    sweeps_work()
    assert api.get(f"resilience/{sweep}/")["order_dependent"][0]["domain"] == "r1"
    assert said in text_of(client.get(f"{MAIN}/resilience/{sweep}/"))
