"""A save that is made from an old view overwrites nothing, and can be put right on its page."""

import pytest
from django.contrib import admin as django_admin

from schedweb.control import models
from schedweb.control.admin.columns import list_url, row_url
from schedweb.control.services import clusters, jobs, mirrors, users
from schedweb.formats.nomad.connection import Connection
from schedweb.jobspec import job_source, read_job
from tests.api.calling import job_file
from tests.builders import key, node
from tests.support import free_port
from tests.web.reading import text_of
from tests.web.tabs import Tab

SETTINGS, WEB = "/c/main/settings/", "/c/main/jobs/default/web"
LONG_PASSWORD = "correct horse battery"


@pytest.fixture
def client(client_of, admin):
    return client_of(admin)


def submit(main, **parts):
    main.run(read_job(job_source(job_file(**parts))).job)


def web(main):
    return main.snapshot.jobs.get(key("web"))


@pytest.fixture
def job_row(main):
    main.add(node("a"))
    submit(main)
    return models.Job.objects.get()


@pytest.fixture
def mirror(db):
    connection = Connection(f"http://127.0.0.1:{free_port()}", "first-token")
    return mirrors.mirror_create(user=None, name="live", connection=connection)


@pytest.mark.parametrize("in_admin", [False, True])
def test_settings_in_two_tabs_keep_both_changes(main, reported, client, in_admin):
    url = row_url(reported) if in_admin else "/c/metal/settings/"
    first, second = Tab(client, url, "Save"), Tab(client, url, "Save")
    assert first.send(retention_days=30, is_default="on").status_code == 302
    said = text_of(second.send(strategy="tight"), 409)
    assert "Keep history for (days) 7 30" in said
    assert "Default cluster no yes" in said
    reported.refresh_from_db()
    assert reported.policy.strategy == "binpack"

    assert second.send().status_code == 302
    reported.refresh_from_db()
    assert (reported.policy.strategy, reported.retention_days) == ("tight", 30)
    assert reported.is_default


def test_a_field_that_both_changed_shows_both_and_keeps_what_was_typed(main, client):
    first, second = Tab(client, SETTINGS, "Save"), Tab(client, SETTINGS, "Save")
    first.send(strategy="tight")
    assert "Strategy binpack tight spread" in text_of(second.send(strategy="spread"), 409)
    assert second.send().status_code == 302
    assert main.row.policy.strategy == "spread"


def test_an_error_does_not_renew_the_token(main, client):
    first, second = Tab(client, SETTINGS, "Save"), Tab(client, SETTINGS, "Save")
    first.send(retention_days=30)
    assert second.send(priority_gap=0).status_code == 400
    assert second.send(priority_gap=5).status_code == 409


def test_a_token_that_cannot_be_read_is_a_conflict(main, client):
    tab = Tab(client, SETTINGS, "Save")
    assert "may have changed" in text_of(tab.send(revision="é:x", seed=4), 409)
    assert tab.send().status_code == 302


def test_scheduling_is_no_conflict_for_the_settings(main, client):
    tab = Tab(client, SETTINGS, "Save")
    main.add(node("a"))
    submit(main)
    assert tab.send(seed=4).status_code == 302


@pytest.mark.parametrize(
    ("url", "button", "typed"),
    [
        (SETTINGS, "Save", {"seed": 4}),
        ("/c/main/settings/delete/", "Delete cluster", {"name": "main"}),
    ],
)
def test_another_cluster_of_that_name_is_left_alone(cluster, client, url, button, typed):
    tab = Tab(client, url, button)
    clusters.cluster_delete(cluster=cluster, user=None)
    clusters.cluster_create(user=None, name="main")
    assert "another made under its name" in text_of(tab.send(**typed), 409)
    assert models.Cluster.objects.get().policy.seed == 0


def test_the_user_form_keeps_a_cluster_given_since_and_the_typed_password(cluster, client):
    account = users.user_create(user=None, username="ops", role="operator", clusters=[cluster])
    tab = Tab(client, row_url(account), "Save")
    other = clusters.cluster_create(user=None, name="other")
    users.user_update(user=None, account=account, clusters=[cluster, other])
    refused = tab.send(role="viewer", password=LONG_PASSWORD)
    assert "Clusters main main, other" in text_of(refused, 409)
    assert LONG_PASSWORD not in refused.text
    assert tab.send().status_code == 302
    account.refresh_from_db()
    assert (account.role, set(account.clusters.all())) == ("viewer", {cluster, other})
    assert account.check_password(LONG_PASSWORD)


@pytest.mark.parametrize(
    ("typed", "count", "versions"),
    [
        ({}, 5, 0),
        ({"text": job_file(image="app:2")}, 5, 1),
        ({"text": job_file(count=3)}, 3, 1),
    ],
)
def test_the_admin_keeps_a_scaled_count_unless_it_is_edited(
    main, client, job_row, typed, count, versions
):
    main.call(jobs.job_scale, key=key("web"), group="app", count=5)
    assert Tab(client, row_url(job_row), "Save").send(**typed).status_code == 302
    assert (web(main).groups[0].count, web(main).version) == (count, 1 + versions)


def test_the_admin_does_not_start_a_stopped_job(main, client, job_row):
    main.call(jobs.job_stop, key=key("web"))
    for typed in ({}, {"text": job_file(image="app:2")}):
        Tab(client, row_url(job_row), "Save").send(**typed)
        assert web(main).stopped


def test_the_admin_shows_a_colleagues_text_as_a_diff(main, client, job_row):
    tab = Tab(client, row_url(job_row), "Save")
    submit(main, job="# theirs")
    assert "+ # theirs" in text_of(tab.send(text=job_file(job="# mine")), 409)
    assert "# theirs" in web(main).source.text
    assert tab.send().status_code == 302
    assert "# mine" in web(main).source.text


@pytest.mark.parametrize(
    ("path", "button"),
    [("stop/", "Stop job"), ("purge/", "Purge job"), ("scale/app/", "Scale")],
)
@pytest.mark.parametrize("purged", [False, True])
def test_a_replaced_job_is_asked_about_again(main, client, job_row, path, button, purged):
    tab = Tab(client, f"{WEB}/{path}", button)
    if purged:
        main.call(jobs.job_purge, key=key("web"))
    submit(main, image="app:1" if purged else "app:2")
    before = web(main)
    said = "another made under its name" if purged else "Version 0 1"
    assert said in text_of(tab.send(count=2), 409)
    assert web(main) == before
    assert tab.send().status_code == 302
    assert web(main) != before


def test_an_untouched_count_follows_a_colleagues_scaling(main, client, job_row):
    tab = Tab(client, f"{WEB}/scale/app/", "Scale")
    main.call(jobs.job_scale, key=key("web"), group="app", count=5)
    assert "Count 1 5" in text_of(tab.send(), 409)
    assert tab.values["count"] == ["5"]


def test_start_starts_only_the_job_that_was_shown(main, client, job_row):
    main.call(jobs.job_stop, key=key("web"))
    tab = Tab(client, f"{WEB}/", "Start")
    submit(main, image="app:2")
    main.call(jobs.job_stop, key=key("web"))
    assert "has changed since" in client.get(tab.send().url).text
    assert web(main).stopped
    Tab(client, f"{WEB}/", "Start").send()
    assert not web(main).stopped


@pytest.mark.parametrize("title", ["Stop", "Purge", "Scale"])
def test_an_admin_action_leaves_a_job_that_changed_after_it_asked(main, client, job_row, title):
    asked = Tab(client, row_url(job_row), title).send()
    tab = Tab(client, list_url(models.Job), title, asked)
    submit(main, image="app:2")
    before = web(main)
    assert "has changed since" in client.get(tab.send(count=2).url).text
    assert web(main) == before


@pytest.mark.parametrize("in_admin", [False, True])
def test_mirror_settings_in_two_tabs_keep_both_changes(client, mirror, in_admin):
    url = row_url(mirror) if in_admin else "/c/live/mirror/edit/"
    first, second = Tab(client, url, "Save"), Tab(client, url, "Save")
    first.send(region="eu", token="second-token")
    refused = second.send(interval="5m")
    assert "Region none eu" in text_of(refused, 409)
    assert "second-token" not in refused.text
    assert second.send().status_code == 302
    mirror.refresh_from_db()
    assert (mirror.region, mirror.interval) == ("eu", 300)
    assert mirrors.stored_connection(mirror).token == "second-token"


def test_every_change_form_of_the_admin_notices_a_newer_save(main, client, job_row, mirror, viewer):
    edits = {
        main.row: {"seed": 4},
        mirror: {"region": "eu"},
        job_row: {"text": job_file(job="# note")},
        models.Node.objects.get(): {"node_class": "big"},
        viewer: {"role": "operator"},
    }
    editable = {
        model
        for model in django_admin.site._registry
        if getattr(django_admin.site.get_model_admin(model), "edit_form", None)
    }
    assert editable == set(map(type, edits))
    for row, typed in edits.items():
        first, second = (Tab(client, row_url(row), "Save") for _ in "12")
        assert first.send(**typed).status_code == 302, row
        assert second.send().status_code == 409, row
        assert second.send().status_code == 302, row
        shown = Tab(client, row_url(row), "Save").values
        for name, value in typed.items():
            assert shown[name][0].splitlines() == str(value).splitlines()
