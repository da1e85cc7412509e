import pytest

from schedweb.domain.job import Constraint, DeviceRequest
from schedweb.domain.reservation import Owner
from tests.builders import gpus, group, job, node
from tests.web.reading import text_of

NEW = "/c/main/reservations/-/new/"
USUAL = {"name": "spare", "count": 1, "priority": 50, "cpu": "1 GHz", "memory": "6 GiB"}
USUAL |= {"datacenters": "*", "pool": "default"}


@pytest.fixture(autouse=True)
def nodes(main):
    main.add(node("a", meta={"tier": "db"}, devices=(gpus(2, memory="16 GiB"),)))


def test_every_field_reaches_the_reservation(main, client, clock):
    more = {
        "devices": "nvidia/gpu x 2; device.attr.memory >= 16 GiB",
        "constraints": '${meta.tier} = "db"',
        "owners": "postgres* namespace=prod meta.team=db",
        "distinct_hosts": "on",
        "ttl": "1d2h",
    }
    client.post(NEW, USUAL | more)
    main.work()
    made = main.snapshot.reservations["spare"]
    enough = Constraint("${device.attr.memory}", ">=", "16 GiB")
    assert made.devices == (DeviceRequest("nvidia/gpu", 2, (enough,)),)
    assert made.constraints == (Constraint("${meta.tier}", "=", "db"),)
    assert made.owners == (Owner("postgres*", "prod", {"team": "db"}),)
    assert (made.distinct_hosts, made.allocate_once) == (True, False)
    assert made.expires_at == clock.now + 26 * 3600
    assert "1 of 1 held, on a." in text_of(client.get("/c/main/reservations/spare/"))


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"constraints": "meta.tier"}, "an attribute, an operator and a value"),
        ({"owners": "team=db"}, '"team" should be job, namespace or meta.KEY'),
        ({"ttl": "1h", "expires_at": "2099-01-01T00:00"}, "not both"),
        ({"cpu": "fast"}, '"fast"'),
    ],
)
def test_a_wrong_field_is_named_and_nothing_is_made(main, client, wrong, said):
    assert said in text_of(client.post(NEW, USUAL | wrong), 400)
    assert not main.snapshot.reservations


def test_a_release_says_what_it_frees_and_lets_waiting_work_in(main, client):
    client.post(NEW, USUAL)
    main.work()
    main.run(job("web", group(memory=4096)))
    assert "It is kept out by reservation spare." in text_of(client.get("/c/main/queue/"))
    release = "/c/main/reservations/spare/release/"
    assert "It gives up 1 GHz of cpu and 6 GiB of memory on 1 node" in text_of(client.get(release))
    assert "released" in text_of(client.post(release, follow=True))
    main.work()
    assert main.placed_on("web") == ["a"]
