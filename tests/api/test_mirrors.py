import pytest

from schedweb.control import models
from schedweb.formats.nomad import client
from tests.mirroring import refresh_mirrors
from tests.support import free_port

TOKEN = "6f1c0b52-secret"
MIRROR = "/api/v1/clusters/prod/mirror/"


@pytest.fixture
def body():
    return {"name": "prod", "address": f"http://127.0.0.1:{free_port()}", "token": TOKEN}


def test_a_new_mirror_tells_how_its_reading_goes_but_never_its_token(
    api_of, admin, viewer, body, monkeypatch
):
    monkeypatch.setattr(client, "PAUSES", ())
    made = api_of(admin).post("/api/v1/mirrors/", body)
    assert (made.status_code, made.json()["is_refreshing"]) == (202, True)
    refresh_mirrors()
    answer = api_of(viewer).get(MIRROR)
    status = answer.json()
    assert (status["has_token"], status["is_failing"], status["is_refreshing"]) == (
        True,
        True,
        False,
    )
    assert "Cannot read Nomad" in status["failure"]
    audited = str(list(models.AuditEntry.objects.values()))
    assert TOKEN not in made.text + answer.text + audited
    assert api_of(admin).post(f"{MIRROR}refresh/").json()["is_refreshing"]


def test_a_token_stays_until_it_is_replaced(api_of, admin, body):
    api = api_of(admin)
    api.post("/api/v1/mirrors/", body)
    kept = api.put(MIRROR, {"address": body["address"], "interval": 60}).json()
    assert (kept["has_token"], kept["interval"]) == (True, 60)
    assert not api.put(MIRROR, {"address": body["address"], "token": ""}).json()["has_token"]


def test_only_admins_set_an_address(api_of, admin, operator, viewer, body):
    assert api_of(operator).post("/api/v1/mirrors/", body).status_code == 403
    api_of(admin).post("/api/v1/mirrors/", body)
    assert api_of(operator).put(MIRROR, {"address": body["address"]}).status_code == 403
    assert api_of(viewer).post(f"{MIRROR}refresh/").status_code == 403


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"address": "nomad:4646"}, "is not an address"),
        ({"ca_cert": "absent.pem"}, "cannot be read"),
    ],
)
def test_a_wrong_connection_makes_no_cluster(api_of, admin, body, wrong, cause):
    answer = api_of(admin).post("/api/v1/mirrors/", body | wrong)
    assert answer.status_code == 400
    assert cause in answer.json()["errors"][0]["message"]
    assert not models.Cluster.objects.exists()


def test_an_ordinary_cluster_has_no_mirror(api_of, admin, cluster, body):
    route = "/api/v1/clusters/main/mirror/"
    assert api_of(admin).get(route).status_code == 404
    assert "is not a mirror" in api_of(admin).put(route, {"address": body["address"]}).text
