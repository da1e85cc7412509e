"""Which jobs a cluster takes, and what its namespaces, pools and server make of them."""

import pytest
from msgspec.structs import replace

from schedweb.advice.capacity.headroom import headroom
from schedweb.advice.fork import Fork
from schedweb.domain.errors import Refused
from schedweb.domain.job import MAX_PRIORITY
from schedweb.domain.namespace import Namespace, NodePool, Permitted
from schedweb.domain.server import Server
from schedweb.engine import Change, plan
from schedweb.engine.lifecycle import admission
from schedweb.jobspec import JobRefused, derived_again, job_document, read_document, with_lines
from tests.builders import NOW, cluster, group, job, live, node, placed_on
from tests.jobspec.helpers import job_of, parsed

BRIDGE = 'network {mode = "bridge"}'


def cluster_with(*values, **policy):
    simulation = cluster(
        node("a", drivers={"exec": True, "docker": True}, network_modes=("bridge",)), **policy
    )
    simulation.apply(Change.of(*values))
    return simulation


@pytest.mark.parametrize("server", [None, Server(sees_namespaces=False)])
def test_any_namespace_is_taken_unless_nomad_is_known_to_lack_it(server):
    simulation = cluster_with(Namespace("prod"), server=server)
    assert plan(simulation.snapshot, job("web", namespace="prodd"), NOW).record.fits


def test_a_namespace_that_nomad_lacks_is_refused_with_the_likely_one():
    simulation = cluster_with(Namespace("prod"), server=Server())
    with pytest.raises(Refused, match=r'no namespace "prodd"\. Did you mean "prod"'):
        simulation.submit(job("web", namespace="prodd"))
    with pytest.raises(Refused, match="The namespaces are: default, prod"):
        simulation.submit(job("web", namespace="zoo"))


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"drivers": Permitted(("docker",))}, 'driver "exec" .task "main"'),
        ({"drivers": Permitted(("exec",), denied=("exec",))}, 'driver "exec"'),
        ({"network_modes": Permitted(denied=("bridge",))}, 'mode "bridge" .group "app"'),
        ({"pools": Permitted(denied=("g*",))}, 'pool "gpu"'),
        ({"pools": Permitted(allowed=())}, 'pool "gpu"'),
    ],
)
def test_what_a_namespace_forbids_is_refused(limits, words):
    wanted = job_of(job='node_pool = "gpu"', group=BRIDGE)
    cluster_with(Namespace("default"), NodePool("gpu")).submit(wanted)
    with pytest.raises(Refused, match=words):
        cluster_with(Namespace("default", **limits), NodePool("gpu")).submit(wanted)


def test_a_job_that_names_no_pool_gets_its_namespace_s():
    simulation = cluster_with(Namespace("default", default_pool="gpu"), NodePool("gpu"))
    simulation.submit(job_of())
    (stored,) = simulation.snapshot.jobs.values()
    assert stored.pool == derived_again(stored).pool == job_document(stored)["NodePool"] == "gpu"
    simulation.submit(job_of(job='node_pool = "default"; priority = 60'))
    assert placed_on(simulation, "web") == ["a"]


def test_a_pool_s_settings_override_the_cluster_s_for_its_jobs():
    simulation = cluster(node("a", pool="p"), node("b", pool="p"), node("c"), node("d"))
    simulation.apply(Change.of(NodePool("p", strategy="spread", oversubscribe_memory=True)))
    app = group()
    app = replace(app, tasks=(replace(app.tasks[0], memory_max=900),))
    for name, pool in [("p1", "p"), ("p2", "p"), ("d1", "default"), ("d2", "default")]:
        simulation.submit(job(name, app, pool=pool))
    assert [placed_on(simulation, id)[0] for id in ("p1", "p2", "d1", "d2")] == [*"abcc"]
    limits = [live(simulation, id)[0].resources.tasks[0].memory_max for id in ("p1", "d1")]
    assert limits == [900, 0]


def test_the_priority_limit_is_the_cluster_s():
    with pytest.raises(Refused, match="from 1 to 100, not 101"):
        cluster_with().submit(job("web", priority=101))
    simulation = cluster(node("a", memory=1000), max_priority=MAX_PRIORITY, preempt=("service",))
    for name, priority in [("low", 200), ("high", 32_000), ("top", MAX_PRIORITY)]:
        simulation.submit(job(name, group(memory=500), priority=priority))
    assert [placed_on(simulation, id) for id in ("low", "high", "top")] == [[], ["a"], ["a"]]


def test_a_priority_above_what_is_known_of_the_limit_is_neither_refused_nor_said_to_fit():
    server = Server(sees_max_priority=False)
    snapshot = cluster_with(server=server, as_nomad=True, max_priority=150).snapshot
    assert not plan(snapshot, job("web", priority=150), NOW).record.caveats
    (caveat,) = plan(snapshot, job("web", priority=151), NOW).record.caveats
    assert (caveat.kind, "job_max_priority" in caveat.text) == ("not-known", True)


@pytest.mark.parametrize(("version", "places"), [("1.7.7", ["a"]), ("1.10.0+ent", []), ("", [])])
def test_only_a_newer_server_asks_for_cni_plugins(version, places):
    simulation = cluster_with(server=Server(version))
    simulation.submit(job_of(group=BRIDGE))
    assert placed_on(simulation, "web") == places


def test_a_job_keeps_what_its_server_implied_however_it_is_read_again():
    written = job_of(group=BRIDGE)
    document = parsed(group=BRIDGE) | {"SubmitTime": 10**18}
    held = read_document(document, source=written.source, lenient=True).job
    exported = read_document(job_document(held), lenient=True).job
    for each in (held, derived_again(held), with_lines(held), exported):
        assert (each.groups[0].constraints, each.fingerprint) == ((), written.fingerprint)


@pytest.mark.parametrize(
    ("name", "snippets"),
    [
        ("max_run_duration", {"job": 'type = "batch"', "group": 'max_run_duration = "1h"'}),
        ("extra_claims", {"task": 'identity {extra_claims = ["a"]}'}),
        (
            "run_on_first_render",
            {
                "task": 'template {data = "a"; destination = "b"; change_mode = "script"; '
                'change_script {command = "c"; run_on_first_render = true}}'
            },
        ),
    ],
)
def test_a_field_of_nomad_2_is_kept_and_an_older_server_refuses_or_ignores_it(name, snippets):
    written = job_of(**snippets)
    as_json = read_document(job_document(written)).job
    assert as_json.fingerprint == written.fingerprint
    assert not plan(cluster_with(server=Server("2.0.5")).snapshot, written, NOW).record.caveats
    older = cluster_with(server=Server("1.11.3")).snapshot
    with pytest.raises(Refused, match=f'1.11.3, and "{name}" needs 2.0'):
        plan(older, written, NOW)
    (caveat,) = plan(older, as_json, NOW).record.caveats
    assert (caveat.kind, name in caveat.text) == ("warning", True)


def test_a_service_has_no_max_run_duration():
    with pytest.raises(JobRefused, match="for batch and sysbatch"):
        job_of(group='max_run_duration = "1h"')


def test_a_pool_that_the_token_could_not_see_is_not_said_to_be_missing():
    wanted = job("web", pool="empty")
    with pytest.raises(Refused, match='pool named "empty"'):
        plan(cluster_with(server=Server()).snapshot, wanted, NOW)
    unseeing = cluster_with(server=Server(sees_pools=False))
    assert not plan(unseeing.snapshot, wanted, NOW).record.fits


def test_headroom_is_not_counted_for_a_job_that_would_be_refused():
    simulation = cluster_with(Namespace("default", drivers=Permitted(denied=("exec",))))
    with pytest.raises(Refused, match='does not allow the driver "exec"'):
        headroom(Fork.at_rest(simulation.snapshot, NOW), job_of())


def test_groups_are_limited_by_the_size_of_the_cluster_but_a_stored_job_can_be_updated(monkeypatch):
    monkeypatch.setattr(admission, "MAX_GROUPS_TIMES_NODES", 3)
    simulation, groups = cluster(node("a")), [group(name, cpu=100) for name in "wxyz"]
    simulation.submit(job("wide", *groups[:3]))
    simulation.apply(Change.of(node("b"), node("c")))
    simulation.submit(job("wide", *groups[1:]))
    assert simulation.snapshot.job(job("wide").key).version == 1
    with pytest.raises(Refused, match="it has 4 groups, and on 3 nodes the limit is 1,"):
        plan(simulation.snapshot, job("wide", *groups), NOW)
