"""Roles in namespaces: what they give, and that tokens only narrow them."""

from functools import partial

import pytest
from typer.testing import CliRunner

from schedweb.cli import token as command
from schedweb.cli.main import app
from schedweb.control import access
from schedweb.control.access import Ability, Forbidden
from schedweb.control.models import AuditEntry, Job, User
from schedweb.control.selectors.clusters import cluster_get
from schedweb.control.services import clusters, grants, jobs, tokens
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.job import JobKey
from tests.builders import job
from tests.web.tabs import Tab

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


def test_a_fork_shows_its_maker_no_more_and_takes_its_grants_with_it(main):
    user = person("main/ml=operator")
    fork = clusters.cluster_fork(cluster=cluster_get(user, "main"), user=user)
    assert reach(user, fork.name) == (["ml"],) * 3
    clusters.cluster_delete(cluster=fork, user=None)
    assert list(map(str, User.objects.get().grants)) == ["main/ml=operator"]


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
    "text", ["ml", "ml=admin", "m l=viewer", "/ml=viewer", "a/=viewer", "?=viewer"]
)
def test_a_grant_that_cannot_be_read_is_refused(text):
    with pytest.raises(Refused):
        grants.read_grant(text)
