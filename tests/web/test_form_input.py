"""What is typed is used or refused, and means the same in a form, the API and a command."""

import json

import pytest
from django import forms
from rest_framework.exceptions import ValidationError

from schedweb.advice.what_if.changes import SubmitJob
from schedweb.advice.what_if.play import MAX_CHANGES
from schedweb.api.fields import Duration
from schedweb.cli.what_if_changes import read_change
from schedweb.control import models
from schedweb.control.forms.fields import JsonObject
from schedweb.control.forms.nodes import DrainForm
from schedweb.control.selectors.what_ifs import what_if_steps
from schedweb.control.services import deployments, mirrors, what_ifs
from schedweb.domain.errors import Refused
from schedweb.domain.job import Source, UpdatePolicy
from schedweb.domain.reservation import Owner
from schedweb.formats import durations
from tests.api.calling import job_file
from tests.builders import group, job, key, node
from tests.support import free_port
from tests.web.reading import text_of
from tests.web.tabs import Tab

RESERVE, WHAT_IF = "/c/main/reservations/-/new/", "/c/main/what-if/"
LOSE = {"kind": "lose", "nodes": ["a"]}


@pytest.fixture
def client(client_of, admin):
    return client_of(admin)


@pytest.mark.parametrize(
    ("typed", "owners"),
    [
        ("shop; cart;db", [Owner("shop"), Owner("cart"), Owner("db")]),
        ("shop, cart", [Owner("shop"), Owner("cart")]),
        ("shop cart\r\ndb", [Owner("shop"), Owner("cart"), Owner("db")]),
        ("shop,cart namespace = prod", [Owner("shop", "prod"), Owner("cart", "prod")]),
        ("shop job=cart", [Owner("shop"), Owner("cart")]),
        ('meta.team="a, b"', [Owner("*", "*", {"team": "a, b"})]),
    ],
)
def test_a_reservation_keeps_every_owner(main, client, typed, owners):
    Tab(client, RESERVE, "Reserve").send(name="room", owners=typed)
    assert list(main.snapshot.reservations["room"].owners) == owners


@pytest.mark.parametrize(
    "typed",
    [
        "namespace=a namespace=b",
        "shop namespace=a, cart",
        "meta.k=1 meta.k=2",
        ",",
        ";",
        "shop meta.k=1; cart",
    ],
)
def test_owners_that_could_mean_two_things_are_refused(main, client, typed):
    refused = Tab(client, RESERVE, "Reserve").send(name="room", owners=typed)
    assert "Line 1:" in text_of(refused, 400)


def test_two_values_for_one_key_are_refused_in_every_form(main, client):
    main.add(node("a", meta={"rack": "r2"}))
    twice = "rack = r1\r\nrack = r2"
    what_if = Tab(client, f"{WHAT_IF}?changes={json.dumps([LOSE])}", "See what happens")
    shape = Tab(client, "/c/main/nodes/add/shape/", "Add nodes")
    for refused in (what_if.send(**{"change1-where": twice}), shape.send(meta=twice)):
        assert 'Line 2: "rack" is on line 1 too' in text_of(refused, 400)
    with pytest.raises(forms.ValidationError, match="given twice"):
        JsonObject().clean('{"rack": "r1", "rack": "r2"}')


@pytest.mark.parametrize(
    "change",
    ["lose rack=r1 rack=r2", "lose class=a class=b", "add 2 count=3", "add meta.a=1 meta.a=2"],
)
def test_two_values_for_one_key_are_refused_by_the_command(change):
    with pytest.raises(Refused, match="given twice"):
        read_change(change, None, None)


def test_the_command_keeps_all_the_nodes_that_are_named():
    assert read_change("lose a,b nodes=c", None, None).nodes == ("a", "b", "c")


def test_two_values_for_one_key_are_refused_by_the_api(cluster, api_of, operator):
    api, root = api_of(operator), "/api/v1/clusters/main"
    body = '{"changes": [{"kind": "lose", "where": {"rack": "r1", "rack": "r2"}}]}'
    for refused in (
        api.post(f"{root}/what-if/", body, content_type="application/json"),
        api.get(f"{root}/jobs/?type=batch&type=service"),
    ):
        assert refused.status_code == 400
        assert b"is given twice" in refused.content


def test_a_what_if_that_is_edited_keeps_its_jobs_files_and_variables(main, client):
    main.add(node("a"))
    declared = "".join(f'variable "{name}" {{}}\n' for name in "abc")
    text = declared + job_file(task='env { X = file("x.txt") }')
    source = Source(text, "hcl", {"a": "1\n2", "b": ' "b" '}, 'c = "3"', {"x.txt": b"x"})
    first = main.call(what_ifs.what_if_ask, steps=[SubmitJob(source=source)])
    tab = Tab(client, f"{WHAT_IF}?from={first.what_if_id}", "See what happens")
    assert tab.send().status_code == 302
    (step,) = what_if_steps(models.WhatIf.objects.latest("pk"))
    assert (step.source.variables, step.source.var_file, step.source.files) == (
        source.variables,
        source.var_file,
        source.files,
    )


def test_a_what_if_is_not_cut_short(main, client):
    full, over = (json.dumps([LOSE] * count) for count in (MAX_CHANGES, MAX_CHANGES + 1))
    assert 'name="add"' not in client.get(WHAT_IF, {"changes": full}).text
    assert f"at most {MAX_CHANGES}" in text_of(client.get(WHAT_IF, {"changes": over}), 400)


def _three_readings(text):
    def by_form():
        return DrainForm.base_fields["deadline"].clean(text)

    def by_api():
        return Duration(allow_zero=True).run_validation(text)

    def by_command():
        return read_change(f"drain a deadline='{text}'", None, None).deadline

    for read in (by_form, by_api, by_command):
        try:
            yield read()
        except (forms.ValidationError, ValidationError, Refused):
            yield None


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *(("90", 90), ("0", 0), ("1.5", 1.5), ("90s", 90), ("1h30m", 5400), ("1H 30 m", 5400)),
        *(("7d", 604_800), ("1.5d", 129_600), ("1d12h", 129_600), ("500ms", 0.5)),
        *((bad, None) for bad in ("soon", "-1h", "1d-1h", "1h30", "1 5m", "inf", "1_0", "99999d")),
    ],
)
def test_a_duration_reads_the_same_everywhere(text, seconds):
    assert list(_three_readings(text)) == [seconds] * 3
    if seconds is not None:
        assert durations.seconds(durations.written(seconds)) == seconds


def test_the_heartbeat_timeout_is_a_duration(metal, client):
    Tab(client, "/c/metal/settings/", "Save").send(heartbeat_ttl="2m")
    assert metal.row.heartbeat_ttl == 120
    assert Tab(client, "/c/metal/settings/", "Save").values["heartbeat_ttl"] == ["2m"]


@pytest.mark.parametrize(
    ("url", "button"), [("/clusters/mirror/", "Mirror it"), ("/admin/control/mirror/add/", "Save")]
)
def test_an_error_in_the_mirror_form_keeps_the_token_without_showing_it(client, url, button):
    tab, address = Tab(client, url, button), f"http://127.0.0.1:{free_port()}"
    refused = tab.send(name="no good", address=address, token="nomad-secret")
    assert (refused.status_code, "nomad-secret" in refused.text) == (400, False)
    (kept,) = tab.values["token"]
    edited = client.post(url, tab.values | {"name": "live", "token": f"{kept}x"})
    assert "type it again in full" in text_of(edited, 400)
    assert tab.send(name="live", interval="1").status_code == 400
    assert tab.send(interval="30").status_code == 302
    assert mirrors.stored_connection(models.Mirror.objects.get()).token == "nomad-secret"


@pytest.fixture
def canary(main):
    main.add(node("a"))
    for image in "12":
        main.run(job("web", group(count=2, image=image, update=UpdatePolicy(canary=1))))
    return main.snapshot.deployments[key("web")]


def test_promoting_a_paused_deployment_says_that_it_stays_paused(main, client, canary):
    main.call(deployments.deployment_pause, key=key("web"))
    url = f"/c/main/jobs/default/web/deployments/{canary.id}/promote/"
    said = text_of(client.post(url, follow=True))
    assert "nothing more is replaced until you resume it" in said
    assert "goes on" not in said


def test_scale_is_not_offered_during_a_canary(main, client, canary):
    def offered():
        row = models.Job.objects.get()
        return (
            "/scale/app/" in client.get("/c/main/jobs/default/web/").text,
            client.get("/c/main/jobs/default/web/scale/app/").status_code == 200,
            'value="scale"' in client.get(f"/admin/control/job/{row.pk}/change/").text,
        )

    assert offered() == (False, False, False)
    main.call(deployments.deployment_promote, key=key("web"))
    main.work()
    assert offered() == (True, True, True)
