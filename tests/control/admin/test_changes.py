"""A change in the admin is checked, scheduled and audited like any other."""

import pytest
from django.test import Client

from schedweb.control import models
from schedweb.control.admin import changes
from schedweb.control.admin.columns import row_url
from schedweb.control.models import Allocation, Cluster, Job, JobVersion, Node, User
from schedweb.control.services.jobs import job_submit
from schedweb.control.services.mirrors import stored_connection
from schedweb.control.services.tokens import token_authenticate
from schedweb.jobspec import job_source, read_job
from tests.api.calling import job_file
from tests.support import PASSWORD, free_port


def running():
    return sorted(Allocation.objects.filter(desired="run").values_list("node_name", flat=True))


def trail():
    entries = models.AuditEntry.objects.filter(username="admin").order_by("pk")
    return [entry.action for entry in entries]


@pytest.fixture
def job(desk, cluster, work):
    """Two allocations, on node-01 and node-02 of three."""
    desk.add(Node, cluster=cluster.pk, count=3)
    apart = "constraint { distinct_hosts = true }"
    desk.add(Job, cluster=cluster.pk, text=job_file(count=2, job=apart).replace("\n", "\r\n"))
    work()
    return Job.objects.get()


def test_a_job_is_scheduled_and_follows_a_drain(desk, job, work):
    assert running() == ["node-01", "node-02"]
    assert "\r" not in JobVersion.objects.get().value.source.text
    desk.act("drain", Node.objects.get(name="node-01"), deadline="0")
    work()
    assert running() == ["node-02", "node-03"]
    assert trail() == ["nodes.import", "job.submit", "node.drain"]


def test_a_job_is_scaled_reverted_stopped_and_purged(desk, job, work):
    for act, expected in [
        (lambda: desk.act("scale", job, count=3), 3),
        (lambda: desk.act("revert", JobVersion.objects.get(version=0)), 2),
        (lambda: desk.act("stop", job), 0),
    ]:
        act()
        work()
        assert len(running()) == expected
    desk.act("delete", job)
    assert not Job.objects.exists()


def test_growing_a_node_places_waiting_work(desk, job, work):
    desk.edit(job, text=job_file(memory=20_000))
    work()
    node = Node.objects.get(name="node-03")
    desk.edit(node, memory="64 GiB", meta='{"note": "a = b\\n"}')
    work()
    assert "node-03" in running()
    grown = Node.objects.get(pk=node.pk).value
    in_step = node.value.attributes | {"memory.totalbytes": str(64 * 2**30)}
    assert (grown.meta, grown.attributes) == ({"note": "a = b\n"}, in_step)


def test_a_removed_nodes_work_is_replaced(desk, job, work):
    url = row_url(Node.objects.get(name="node-02")).replace("/change/", "/delete/")
    assert "is lost at once" in desk.client.get(url).text
    assert Node.objects.count() == 3
    desk.client.post(url, {"post": "yes"})
    work()
    assert running() == ["node-01", "node-03"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"text": 'job "web" {\n  count = = 1\n}'}, "line 2, column"),
        ({"text": job_file("other")}, "another job"),
        ({"variables": "[1]"}, "Expected `object`"),
    ],
)
def test_a_refused_job_keeps_its_text_and_stores_nothing(desk, job, typed, said):
    form = desk.edit(job, 400, **typed).context["form"]
    assert said in form.errors.as_text()
    assert all(form[name].value() == str(value) for name, value in typed.items())
    assert JobVersion.objects.count() == 1


def test_editing_a_job_keeps_its_variables_and_files(desk, cluster):
    text = 'variable "n" {}\nvariable "m" {}\n' + job_file(count="var.n", memory="var.m")
    source = job_source(text, variables={"n": "2"}, var_files=["m = 64"], files={"a": b"b"})
    job_submit(cluster=cluster, user=None, job=read_job(source).job)
    desk.edit(Job.objects.get(), text=text.replace("app:1", "app:2"))
    newest = JobVersion.objects.get(version=1).value
    assert (newest.groups[0].count, newest.groups[0].tasks[0].memory) == (2, 64)
    assert newest.source.files == {"a": b"b"}


def test_adding_never_overwrites(desk, job, cluster):
    desk.add(Job, 400, cluster=cluster.pk, text=job_file(count=9))
    assert trail() == ["nodes.import", "job.submit"]
    desk.add(Node, cluster=cluster.pk, count=1, memory="1 GiB")
    assert [row.name for row in Node.objects.all() if row.value.memory == 1024] == ["node-04"]


def test_a_reservation_is_placed_and_released(desk, job, cluster, work):
    desk.add(models.Reservation, cluster=cluster.pk, name="room", owners="web*")
    work()
    assert models.Reservation.objects.get().phase == "available"
    desk.act("delete", models.Reservation.objects.get())
    assert models.Reservation.objects.get().value.reason == "released"


def test_a_cluster_is_made_configured_forked_and_deleted(desk):
    desk.add(Cluster, name="lab")
    desk.add(Cluster, 400, name="lab")
    desk.edit(Cluster.objects.get(), strategy="spread")
    desk.act("import", Cluster.objects.get(), text="name,cpu,memory\na,1000,1000")
    desk.act("fork", Cluster.objects.get(), name="copy")
    desk.act("delete", Cluster.objects.get(name="lab"))
    copy = Node.objects.get().cluster
    assert (copy.name, copy.policy.strategy, copy.is_default) == ("copy", "spread", True)


def test_a_mirror_keeps_its_token_through_an_edit(desk):
    desk.add(models.Mirror, address=f"http://127.0.0.1:{free_port()}", token="abc")
    desk.edit(models.Mirror.objects.get(), interval=60)
    mirror = models.Mirror.objects.get()
    assert (mirror.interval, stored_connection(mirror).token) == (60, "abc")


def test_one_refusal_does_not_undo_the_rest(desk, job):
    first, second, _ = Node.objects.order_by("name")
    desk.act("drain", first, deadline="1h")
    desk.act("ineligible", second)
    *_, done, refused = desk.act("eligible", first, second)
    assert "done for 1 node" in done
    assert "while it drains" in refused


def test_too_many_rows_are_refused_whole(desk, job, monkeypatch):
    monkeypatch.setattr(changes, "MAX_SELECTED", 2)
    assert "at most 2" in desk.act("down", Node.objects.first(), select_across=1)[-1]
    assert not Node.objects.filter(status="down").exists()


def test_deployments_and_allocations_are_steered(desk, world):
    for name, status in [("pause", "paused"), ("resume", "running"), ("fail", "failed")]:
        desk.act(name, world.deployment)
        assert models.Deployment.objects.get(pk=world.deployment.pk).status == status
    desk.act("fail", world.allocation)
    assert Allocation.objects.get(pk=world.allocation.pk).status == "failed"


def test_a_user_is_made_limited_and_given_a_password(desk, cluster):
    desk.add(User, 400, username="kim", password="123")
    desk.add(User, 400, username="kim", clusters=[cluster.pk])
    desk.add(User, username="kim", role="operator", is_limited=True, clusters=[cluster.pk])
    desk.edit(User.objects.get(username="kim"), password=PASSWORD)
    kim = User.objects.get(username="kim")
    assert kim.check_password(PASSWORD)
    assert (kim.role, kim.is_limited, list(kim.clusters.all())) == ("operator", True, [cluster])


def test_the_only_admin_stays(desk, admin):
    desk.edit(admin, 400, role="viewer", password="another good phrase")
    assert "only admin" in desk.act("delete", admin)[-1]
    assert User.objects.get().check_password(PASSWORD)


def test_a_token_is_shown_once_and_revoked(desk, viewer):
    shown = desk.add(models.Token, 200, account=viewer.pk, name="ci")
    secret = shown.context["secret"]
    assert "no-store" in shown["Cache-Control"]
    assert token_authenticate(secret) == viewer
    desk.act("delete", models.Token.objects.get())
    assert token_authenticate(secret) is None


def test_a_sign_in_link_works_until_it_is_revoked(desk, viewer):
    link = desk.add(models.SignInLink, 200, account=viewer.pk).context["secret"]
    assert Client().get(link).status_code == 200
    desk.act("delete", models.SignInLink.objects.get())
    assert Client().get(link).status_code == 404
