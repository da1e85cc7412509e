"""Alerts in the API, the metrics and the pages."""

import pytest

from schedweb.control.encryption import decrypt
from schedweb.control.models import Channel, Mirror
from schedweb.control.services import mirrors
from schedweb.control.services.alerts import channels
from schedweb.formats.nomad.connection import Connection
from tests.api.calling import Api
from tests.builders import group, job
from tests.support import free_port
from tests.web.reading import text_of

URL = "jsons://hook.example/s3cret"


@pytest.fixture
def api(api_of, admin, night, monkeypatch):
    monkeypatch.setattr(channels, "service_of", lambda url: "JSON")  # it would start a process
    return Api(api_of(admin))


def test_a_channels_url_goes_in_and_never_comes_out(api):
    body = {"name": "hook", "url": URL, "after": "90s", "namespaces": ["shop"]}
    made = api.post("channels/", body, 201)
    assert (made["after"], made["namespaces"], made["service"]) == (90, ["shop"], "JSON")
    assert "already" in api.refusal("channels/", body, 409)["message"]
    changed = api.call("patch", "channels/hook/", {"namespaces": []})
    assert (changed["after"], changed["namespaces"]) == (90, [])
    assert decrypt(Channel.objects.get(name="hook").sealed_url) == URL
    tests = [api.post("channels/hook/test/", status=202) for _ in range(2)]
    assert api.results("deliveries/", channel="hook") == tests[:1] == tests[1:]
    assert "s3cret" not in str([made, changed, api.get("channels/"), api.get("/api/v1/audit/")])
    api.delete("channels/hook/", 204)
    assert api.results("deliveries/") == []


@pytest.mark.parametrize(
    ("route", "body", "words"),
    [
        ("channels/", {"name": URL, "url": URL}, "no slash"),
        ("channels/", {"name": "..", "url": URL}, "a step in the path"),
        ("channels/", {"name": "a", "url": URL, "after": "8d"}, "7d at most"),
        ("channels/", {"name": "a", "url": URL, "namespaces": ["*"]}, "no wildcard"),
        ("silences/", {}, "must end in the future"),
        ("silences/", {"ttl": "31d"}, "within 30d"),
    ],
)
def test_bad_settings_are_refused(api, route, body, words):
    assert words in api.refusal(route, body)["message"]


def test_the_api_lists_an_alert_once_it_is_raised(api, night, clock):
    began = clock.now
    night.overload()
    night.passes(30)
    assert api.results("alerts/") == []
    assert len(api.results("alerts/", state="pending")) == 1
    silence = api.post("silences/", {"object": "web", "ttl": "1h"}, 201)
    night.passes(30)
    (alert,) = api.results("alerts/", kind="job-short")
    assert (alert["object"], alert["since"], alert["resolved_at"]) == ("web", began, None)
    assert alert["message"].startswith("web has 2 of 3 allocations.")
    assert alert["silenced_until"] == silence["expires_at"]
    api.delete(f"silences/{silence['id']}/")
    assert api.results("silences/") == []


def test_metrics_name_each_short_job_and_each_mirrors_age(api, night, clock):
    night.run(job("whole", group(memory=10)))
    night.overload()
    night.passes(60)
    nowhere = Connection(f"http://127.0.0.1:{free_port()}")
    mirrors.mirror_create(user=None, name="prod", connection=nowhere)
    Mirror.objects.update(succeeded_at=clock.now - 45)
    ours = ("schedweb_job_missing", "schedweb_mirror_age", "schedweb_alert")
    assert [
        each for each in api.client.get("/metrics").text.split("\n") if each.startswith(ours)
    ] == [
        'schedweb_job_missing_allocations{cluster="main",job="web",namespace="default"} 1.0',
        'schedweb_mirror_age_seconds{cluster="prod"} 45.0',
        'schedweb_alerts_firing{cluster="main",kind="job-short"} 1.0',
        'schedweb_alert_messages_unsent{channel="on-call",cluster="main"} 1.0',
    ]


def test_the_pages_show_alerts_silences_and_failed_deliveries(api, night, client_of, admin):
    browser, root = client_of(admin), "/c/main/alerts/"
    night.overload("<i>web</i>")
    night.passes(60)
    night.channel.delivery_set.update(failure="It did not answer.", attempts=2, tried_at=1)
    Channel.objects.update(failure="It did not answer.")
    silence = {"lasts": "2h", "object": "<i>web</i>", "comment": "Known."}
    page = browser.post(f"{root}silences/new/", silence, follow=True)
    assert "<i>" not in page.text
    for words in ("on-call was not sent", "Known.", "has 2 of 3 allocations", "Best tried fix"):
        assert words in text_of(page)
    assert "It did not answer. Tried 2 times" in text_of(browser.get(f"{root}channels/"))

    mistaken = browser.post(f"{root}channels/new/", {"name": "a", "url": URL, "after": "soon"})
    assert (mistaken.status_code, "s3cret" in mistaken.text) == (400, False)
    stored = night.channel.sealed_url
    browser.post(f"{root}channels/on-call/edit/", {"after": "1h", "namespaces": "shop, web"})
    settings = Channel.objects.values_list("after", "namespaces", "sealed_url").get()
    assert settings == (3600, ["shop", "web"], stored)
