"""Roles in namespaces: what they give, and that tokens only narrow them."""

import re
from functools import partial

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from typer.testing import CliRunner

from schedweb.advice.what_if.changes import SubmitJob
from schedweb.cli import token as command
from schedweb.cli.main import app
from schedweb.control import access
from schedweb.control.access import Ability, Forbidden
from schedweb.control.models import AuditEntry, Cluster, Evaluation, Job, User
from schedweb.control.selectors.clusters import cluster_get
from schedweb.control.selectors.what_ifs import what_if_get, what_if_is_open
from schedweb.control.services import clusters, grants, jobs, nodes, tokens, users, what_ifs
from schedweb.control.services.alerts import silences
from schedweb.control.services.alerts.watch import cluster_watch
from schedweb.control.worker.turn import work_until_idle
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.job import JobKey
from tests.access.teams import team_user
from tests.builders import job, node
from tests.web.tabs import Tab
from tests.world import secretive_job

NAMESPACES = ("ml", "ml-gpu", "ML-gpu", "mlx", "web")


@pytest.fixture
def main(db):
    made = clusters.cluster_create(user=None, name="main")
    for namespace in NAMESPACES:
        jobs.job_submit(cluster=made, user=None, job=job("app", namespace=namespace))
    return made


def person(*given, role="viewer", is_limited=True):
    user = User.objects.create(username="ann", role=role, is_limited=is_limited)
    grants.grants_set(user=None, account=user, grants=map(grants.read_grant, given))
    return user


def with_token(account, maker=None, **limits):
    made = tokens.token_create(user=maker, account=account, **limits)
    return tokens.token_authenticate(made.secret)


def reach(user, name="main"):
    """Where they read, read sources and operate."""
    cluster = cluster_get(user, name)
    seen = sorted(row.namespace for row in Job.objects.filter(cluster=cluster))
    assert seen == sorted(filter(cluster.shows, NAMESPACES))
    abilities = (Ability.READ_SOURCES, Ability.OPERATE)
    return seen, *([n for n in seen if access.can_in(user, each, cluster, n)] for each in abilities)


def test_each_namespace_has_its_own_role(main):
    user = person("main/ml-*=operator", "web=viewer", "other/mlx=operator")
    assert reach(user) == (["ml-gpu", "web"], ["ml-gpu", "web"], ["ml-gpu"])
    own = {"cluster": cluster_get(user, "main"), "user": user}
    jobs.job_stop(**own, key=JobKey("ml-gpu", "app"))
    with pytest.raises(Forbidden, match='in the namespace "web"'):
        jobs.job_stop(**own, key=JobKey("web", "app"))
    with pytest.raises(NotFound):
        jobs.job_stop(**own, key=JobKey("mlx", "app"))


def test_a_cluster_that_was_not_opened_for_them_is_refused(main):
    with pytest.raises(access.NoSuchCluster):
        jobs.job_plan(cluster=main, user=person("ml=operator"), job=job(namespace="ml"))


def test_a_grant_adds_to_a_viewer_of_the_whole_cluster(main, client):
    user = person("ml=operator", is_limited=False)
    assert reach(user) == (sorted(NAMESPACES), ["ml"], ["ml"])
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    for namespace, status in (("ml", 200), ("web", 403)):
        assert client.get(f"/c/main/jobs/{namespace}/app/stop/").status_code == status
    assert client.get("/api/v1/clusters/main/jobs/app/source/?namespace=web").status_code == 403
    assert client.get("/c/main/nodes/add/shape/").status_code == 403


def test_an_operator_of_one_cluster_is_only_what_they_were_granted_in_another(main):
    user = person("main/ml=viewer", role="operator")
    user.clusters.add(clusters.cluster_create(user=None, name="lab"))
    assert reach(user) == (["ml"], ["ml"], [])
    assert reach(with_token(user, namespaces=["*"])) == (["ml"], ["ml"], [])


def test_a_token_only_narrows(main):
    user = person("ml*=operator")
    assert reach(with_token(user, namespaces=["*-gpu", "web"])) == (["ml-gpu"],) * 3
    assert reach(with_token(user, role="viewer"))[2] == []
    same = with_token(user, namespaces=["ml*"])
    assert cluster_get(same, "main").scope == cluster_get(user, "main").scope
    with pytest.raises(Refused, match="whole cluster"):
        with_token(user, role="machine", all_nodes=True)


def test_confining_a_viewers_token_does_not_show_it_sources(main):
    user = person(role="admin", is_limited=False)
    viewer = with_token(user, role="viewer")
    assert reach(with_token(user, viewer, namespaces=["ml"])) == (["ml"], [], [])
    confined = with_token(user, namespaces=["ml"])
    assert reach(confined) == (["ml"],) * 3
    assert not access.can(confined, Ability.ADMINISTER)


def test_a_token_makes_and_revokes_only_within_its_namespaces(main):
    user = person(role="operator", is_limited=False)
    wide, maker = with_token(user), with_token(user, namespaces=["ml-*"])
    assert with_token(user, maker).token_namespaces == ("ml-*",)
    assert with_token(user, maker, namespaces=["ml-g*"]).token_namespaces == ("ml-g*",)
    with pytest.raises(Refused, match='does not reach "ml\\*"'):
        with_token(user, maker, namespaces=["ml*"])
    with pytest.raises(Refused, match="viewer or an operator"):
        with_token(user, maker, role="machine", all_nodes=True)
    with pytest.raises(Forbidden):
        tokens.token_revoke(user=maker, token=user.tokens.get(pk=wide.token_id))


def fork_of(source, user, **named):
    return clusters.cluster_fork(cluster=cluster_get(user, source), user=user, **named).name


def give(user, *given):
    grants.grants_set(user=None, account=user, grants=map(grants.read_grant, given))


def visible(user):
    return [cluster.name for cluster in access.visible_clusters(user)]


def test_their_forks_and_tokens_follow_their_roles_in_the_source(main):
    user = person("main/ml=operator", "main/web=viewer")
    secret = tokens.token_create(user=None, account=user).secret
    first = fork_of("main", user)
    forks = [first, fork_of(first, user)]
    assert reach(user, forks[1]) == (["ml", "web"], ["ml", "web"], ["ml"])

    give(user, "main/ml=viewer")
    for reader in (user, tokens.token_authenticate(secret)):
        assert [reach(reader, name) for name in forks] == [(["ml"], ["ml"], [])] * 2
        assert visible(reader) == ["main", *forks]
    give(user)
    for reader in (user, tokens.token_authenticate(secret)):
        assert visible(reader) == []
        with pytest.raises(access.NoSuchCluster):
            cluster_get(reader, first)


def test_a_limited_user_loses_their_fork_with_its_source(main):
    user = person(role="operator")
    user.clusters.add(main)
    fork = fork_of("main", user)
    assert (visible(user), reach(user, fork)) == (["main", fork], (sorted(NAMESPACES),) * 3)
    users.user_update(user=None, account=user, clusters=[])
    assert visible(user) == []
    with pytest.raises(access.NoSuchCluster):
        cluster_get(user, fork)


def test_a_fork_is_opened_neither_by_a_new_cluster_of_its_sources_name_nor_to_others(main):
    user, other = person("main/ml=operator"), User.objects.create(username="bo", is_limited=True)
    give(other, "operator@main")
    fork_of("main", user)
    assert visible(other) == ["main"]
    clusters.cluster_delete(cluster=main, user=None)
    assert User.objects.get(username="ann").grants == ()
    clusters.cluster_create(user=None, name="main")
    give(user, "operator@main")
    assert visible(user) == ["main"]


def test_a_fork_cannot_take_a_name_for_which_its_maker_has_more(main):
    user = person("main/ml=operator", "operator@staging", is_limited=False)
    assert reach(user, fork_of("main", user, name="staging"))[1:] == (["ml"], ["ml"])


def test_each_cluster_has_its_own_role_and_so_has_a_token_in_it(main):
    lab = clusters.cluster_create(user=None, name="lab")
    user, everything = person("viewer@main", role="admin"), sorted(NAMESPACES)
    user.clusters.add(lab)
    for reader in (user, with_token(user), with_token(user, role="operator")):
        assert reach(reader) == (everything, [], [])
        assert access.can(reader, Ability.OPERATE, lab)
    assert reach(with_token(user, namespaces=["ml"])) == (["ml"], [], [])

    user = users.user_update(user=None, account=user, role="viewer")
    give(user, "operator@main")
    assert reach(with_token(user)) == (everything,) * 3
    assert reach(with_token(user, role="viewer")) == (everything, [], [])
    assert reach(with_token(user, namespaces=["ml"])) == (["ml"],) * 3
    machine = with_token(user, role="machine", all_nodes=True)
    assert [access.can(machine, Ability.REPORT, each) for each in (main, lab)] == [True, False]


def test_they_are_told_the_roles_that_they_have_now(main, client):
    user = person("admin@main", is_limited=False)
    bearer = {"Authorization": f"Bearer {tokens.token_create(user=None, account=user).secret}"}
    for given, role in (("admin@main", "admin"), ("main/ml=operator", "operator")):
        give(user, given)
        said = client.get("/api/v1/me/", headers=bearer).json()
        assert (said["role"], said["own_role"]) == (role, "viewer")
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    assert "you have: viewer, main/ml=operator." in client.get("/tokens/").text
    assert "A random ending is added." in client.get("/c/main/settings/fork/").text


def test_a_machine_token_does_not_reach_a_new_cluster_of_its_clusters_name(main):
    for cluster in (main, clusters.cluster_create(user=None, name="lab")):
        nodes.nodes_register(cluster=cluster, user=None, machines=[node("a")])
    agent = {"user": None, "account": person(role="machine", is_limited=False)}
    one, both = (
        tokens.token_create(**agent, nodes=each).secret
        for each in (["main/a"], ["main/a", "lab/a"])
    )
    clusters.cluster_delete(cluster=main, user=None)
    again = cluster_get(None, fork_of("lab", None, name="main"))
    assert tokens.token_authenticate(one) is None
    machine = tokens.token_authenticate(both)
    access.require_node(machine, cluster_get(None, "lab"), "a")
    with pytest.raises(Forbidden):
        access.require_node(machine, again, "a")


def test_the_upgrade_takes_the_roles_that_were_copied_into_forks(main):
    user, other = person(role="operator"), User.objects.create(username="bo", is_limited=True)
    kept, orphan, old = (
        clusters.cluster_create(user=None, name=name) for name in ("kept", "orphan", "old")
    )
    clusters.cluster_create(user=None, name="reused")
    for fork, source in ((kept, "main"), (orphan, "reused")):
        Cluster.objects.filter(pk=fork.pk).update(forked_by=user, forked_from=source)
    user.clusters.add(kept, old)  # a fork of 0.1.0 has no maker
    give(user, *(f"{name}/ml=operator" for name in ("main", "kept", "orphan", "reused")))
    give(other, "kept/ml=viewer")

    loader, name = MigrationLoader(None), "0022_fork_sources"
    before = loader.project_state(("control", name), at_end=False).apps
    loader.get_migration("control", name).operations[-1].code(before, connection.schema_editor())

    user.refresh_from_db()
    assert user.roles == ["operator@old", "main/ml=operator", "reused/ml=operator"]
    assert sorted(visible(user)) == ["kept", "main", "old", "reused"]
    assert visible(User.objects.get(username="bo")) == ["kept"]
    give(user)
    assert visible(user) == ["old"]


def test_a_team_may_edit_its_members_what_ifs_if_it_may_read_sources(main):
    user = person("main/default=operator")
    asker = team_user("bo", "main/default=viewer")
    steps = [SubmitJob(source=secretive_job("new").source)]
    id = what_ifs.what_if_ask(
        cluster=cluster_get(asker, "main"), user=asker, steps=steps
    ).what_if_id
    outsider = User.objects.create(username="cy", role="operator")
    confined = with_token(outsider, role="viewer", namespaces=["default"])
    for reader, is_open in ((user, True), (confined, False)):
        assert what_if_is_open(reader, what_if_get(cluster_get(reader, "main"), id)) is is_open


@pytest.mark.parametrize("beside", ["viewer@main", "main/web=viewer"])
def test_pages_offer_what_a_teams_operator_may_do_and_no_more(main, client, clock, beside):
    own = {"cluster": main, "user": None}
    work_until_idle()
    cluster_watch(cluster_get(None, "main"))
    ends = {
        name: silences.silence_create(**own, expires_at=clock.now + 60, namespace=name, object="x")
        for name in ("ml", "web", "")
    }
    user = person("main/ml=operator", beside)
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")

    alerts = client.get("/c/main/alerts/").text
    assert [name for name, each in ends.items() if f"/{each.pk}/end/" in alerts] == ["ml"]
    assert re.findall(r"silences/new/\?kind=[^&]*&amp;namespace=([^&]*)", alerts) == ["ml"]
    for name in ("ml", "web"):
        id = Evaluation.objects.filter(namespace=name).first().evaluation_id
        assert (">Edit<" in client.get(f"/c/main/evaluations/{id}/").text) is (name == "ml")
    present = "/c/main/settings/" if "@" in beside else "/c/main/"
    for page in (present, f"/c/main/?at={clock.now}"):
        assert "/settings/fork/" in client.get(page).text


def test_the_command_makes_a_user_who_has_only_those_namespaces(main, monkeypatch):
    monkeypatch.setattr(command, "start_django", lambda: None)
    run = partial(CliRunner().invoke, app)
    made = run(["token", "ci", "--role", "operator", "--namespace", "ml", "--cluster", "main"])
    assert reach(tokens.token_authenticate(made.stdout.strip())) == (["ml"],) * 3
    assert reach(User.objects.get()) == (["ml"],) * 3
    for more in (["--namespace", "web"], ["--role", "admin"]):
        assert run(["token", "ci", *more]).exit_code != 0
    assert reach(User.objects.get()) == (["ml"],) * 3


def test_the_admin_sets_grants_and_names_a_line_that_it_cannot_read(main, client):
    admin = User.objects.create(username="root", role="admin")
    client.force_login(admin, backend="django.contrib.auth.backends.ModelBackend")
    Tab(client, "/admin/control/user/add/", "Save").send(
        username="bo", is_limited="on", grants="main/ml=operator\r\n\r\nweb = viewer"
    )
    user = User.objects.get(username="bo")
    assert reach(user) == (["ml", "web"], ["ml", "web"], ["ml"])
    form = Tab(client, f"/admin/control/user/{user.pk}/change/", "Save")
    assert "viewer or operator, not" in form.send(grants="ml=root").text
    form.send(grants="web=viewer")
    assert reach(User.objects.get(username="bo"))[0] == ["web"]


def test_only_a_change_of_grants_is_audited(db):
    user = person("ml=viewer")
    grants.grants_set(user=None, account=user, grants=user.grants)
    assert AuditEntry.objects.get(action="user.grants").detail == "*/ml=viewer"


@pytest.mark.parametrize(
    "text",
    ["ml", "ml=admin", "m l=viewer", "/ml=viewer", "a/=viewer", "?=viewer", "machine@a", "viewer@"],
)
def test_a_grant_that_cannot_be_read_is_refused(text):
    with pytest.raises(Refused):
        grants.read_grant(text)
