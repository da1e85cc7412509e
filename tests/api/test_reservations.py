import pytest

SMALL = {"name": "launch", "count": 2, "cpu": 500, "memory": 1024, "owners": [{"job": "web*"}]}


def test_every_field_is_kept_and_placed(api, work, clock):
    api.add_nodes(2, 'meta = { rack = "r1" }\ndevice "nvidia/gpu/T4" {}')
    wanted = SMALL | {
        "disk": 10,
        "datacenters": ["dc*"],
        "pool": "default",
        "distinct_hosts": True,
        "allocate_once": False,
        "priority": 70,
        "expires_at": clock.now + 60,
        "owners": [{"job": "web*", "namespace": "team", "meta": {"app": "shop"}}],
    }
    rack = {"attribute": "${meta.rack}", "value": "r1"}
    body = wanted | {"constraints": [rack], "devices": [{"name": "nvidia/gpu"}]}
    assert api.post("reservations/", body, 201)["phase"] == "pending"
    work()
    held = api.get("reservations/launch/")
    assert wanted.items() <= held.items()
    assert rack.items() <= held["constraints"][0].items()
    assert (held["phase"], [hold["node"] for hold in held["holds"]]) == ("available", ["n0", "n1"])
    assert [node["held"]["memory"] for node in api.results("nodes/")] == [1024, 1024]


@pytest.mark.parametrize(
    "lifetime",
    [{"ttl": "15m"}, {"ttl": 900}, {"ttl": "900"}, {"expires_at": "2027-01-15T09:15:00+01:00"}],
)
def test_it_expires_when_asked(api, work, clock, lifetime):
    api.add_nodes()
    assert api.post("reservations/", SMALL | lifetime, 201)["expires_at"] == clock.now + 900
    clock.advance(900)
    work()
    assert [one["reason"] for one in api.results("reservations/", phase="failed")] == ["expired"]


def test_one_that_does_not_fit_says_why_once(api, work):
    api.add_nodes()
    id = api.post("reservations/", SMALL | {"memory": 9000}, 201)["evaluation"]
    work()
    waiting = api.get("reservations/launch/")
    assert (waiting["phase"], waiting["attempts"], waiting["evaluation"]) == ("pending", 1, id)
    assert waiting["message"] == "0/3 nodes are available: 3 short of memory."
    (event,) = api.results("events/", reason="FailedScheduling")
    assert (event["type"], event["object"], event["count"]) == ("Warning", "reservation/launch", 1)
    assert api.get(f"evaluations/{id}/")["type"] == "reservation"


def test_releasing_frees_the_room_and_the_name(api, work):
    api.add_nodes()
    api.post("reservations/", SMALL, 201)
    work()
    api.post("reservations/", SMALL, 409)
    released = api.delete("reservations/launch/")
    assert (released["reason"], released["holds"]) == ("released", [])
    api.post("reservations/", SMALL, 201)
