"""Job files planned together, and judged by the cluster that they leave."""

import random
import re

import pytest
from msgspec.structs import replace

from schedweb.advice.fork import Fork
from schedweb.advice.gate.drift import drift_of
from schedweb.advice.gate.report import GateOptions, JobFile
from schedweb.advice.gate.run import gate
from schedweb.domain.job import Periodic, UpdatePolicy
from schedweb.engine import Change, jobs
from schedweb.jobspec import job_source, read_job
from tests.api.calling import job_file
from tests.builders import cluster, constraint, group, job, key, live, node

NIGHTLY = {"type": "batch", "periodic": Periodic(("@daily",))}


def running(*submitted, nodes="a", **policy):
    simulation = cluster(*map(node, nodes), preempt=("service",), **policy)
    for each in submitted:
        simulation.submit(each)
    return simulation


def ask(simulation, *planned, **options):
    files = [JobFile(f"{at}-{each.id}", each) for at, each in enumerate(planned)]
    options = GateOptions(**{"fix_seconds": 0} | options)
    return gate(Fork(simulation.snapshot, simulation.now), files, options)


def sized(id, memory, count=1, image="1", update=None, **fields):
    return job(id, group(count=count, memory=memory, image=image, update=update), **fields)


def results(report):
    return {each.job: each.result for each in report.files}


def test_jobs_that_fit_only_alone_fail_together():
    report = ask(running(), sized("a", 5000), sized("b", 5000))
    assert (results(report), report.exit_code) == ({"a": "ok", "b": "short"}, 1)
    assert report.summary == "Fails. 2 files: 1 short, 1 ok. Drift: 2 new."


def test_a_later_file_may_free_the_room():
    report = ask(running(sized("z", 7000)), sized("a", 5000), sized("z", 1000))
    assert (results(report), report.passes) == ({"a": "ok", "z": "ok"}, True)


@pytest.mark.parametrize("fail_on", ["short", "worse"])
def test_evicting_work_for_good_fails_and_names_it(fail_on):
    low, urgent = sized("low", 5000, priority=10), sized("urgent", 5000, priority=90)
    report = ask(running(low), low, urgent, fail_on=fail_on)
    assert results(report) == {"low": "short", "urgent": "stranding work"}
    assert [each.passes for each in report.files] == [False, False]
    assert report.files[1].summary.endswith("That leaves 1 of low.app with no place.")


def test_an_eviction_passes_if_a_later_file_makes_room_for_the_victim():
    low = sized("low", 3000, priority=10)
    simulation = running(low, sized("z", 5000, priority=90))
    assert ask(simulation, sized("urgent", 3000, priority=90)).exit_code == 1
    assert ask(simulation, sized("urgent", 3000, priority=90), sized("z", 100, priority=90)).passes


@pytest.mark.parametrize(
    ("planned", "is_worse"),
    [
        (sized("web", 3000, count=4), False),
        (sized("web", 3000, count=3), False),
        (sized("web", 3000, count=4, image="2"), False),
        (sized("web", 3000, count=5), True),
        (sized("web", 5000, count=2), True),  # it lacks fewer, but fewer run
        (sized("web", 9000, count=2, update=UpdatePolicy()), True),  # as many run, but not its own
        (job("web", group("renamed", count=4, memory=3000)), True),
        (sized("new", 9000), True),
    ],
)
def test_worse_is_measured_against_what_the_job_has_today(planned, is_worse):
    simulation = running(sized("web", 3000, count=4))
    (file,) = ask(simulation, planned, fail_on="worse").files
    assert (file.verdict, file.is_worse, file.passes) == ("short", is_worse, not is_worse)
    assert not ask(simulation, planned).passes


def test_a_system_job_that_loses_all_its_nodes_is_worse():
    agent = job("agent", type="system")
    nowhere = replace(agent, constraints=(constraint("meta.rack", "=", "none"),))
    assert not ask(running(agent), nowhere, fail_on="worse").passes
    assert ask(running(nowhere), nowhere, fail_on="worse").passes


def test_a_launch_is_tried_once_the_other_files_are_in():
    nightly = sized("nightly", 5000, **NIGHTLY)
    report = ask(running(nightly), nightly, sized("web", 5000), fail_on="worse")
    assert (results(report), report.passes) == ({"nightly": "short", "web": "ok"}, False)


def test_a_launch_that_evicts_is_explained_and_takes_no_room():
    simulation = running(sized("low", 5000, priority=10))
    nightly = sized("nightly", 5000, priority=90, **NIGHTLY)
    twin = replace(nightly, id="twin")
    report = ask(simulation, nightly, twin, preempt=("batch",), detail="explanation")
    assert [each.stranded[0].name for each in report.files] == ["low.app", "low.app"]


def test_canaries_are_promoted_to_see_whether_the_rest_fits():
    update = UpdatePolicy(canary=1)
    simulation = running(sized("web", 1000, count=3, update=update))
    (file,) = ask(simulation, sized("web", 4000, count=3, update=update)).files
    assert file.summary.startswith("Its rollout stalls, with 2 not replaced.")


def test_a_fix_does_not_count_on_room_that_a_later_file_takes():
    (file, _) = ask(running(), sized("a", 9000), sized("b", 2192), fix_seconds=60).files
    memory = next(fix.change for fix in file.fixes if fix.change.startswith("memory"))
    assert 5000 < int(memory.split()[2]) <= 6000


def test_drift_is_reported_both_ways():
    names = ("same", "changed", "stopped", "unfiled", "ended", "theirs")
    simulation = running(*map(job, names))
    for name in ("stopped", "ended"):
        simulation.apply(jobs.stop(simulation.snapshot, key(name), simulation.now))
    simulation.run()
    files = job("same"), sized("changed", 300, count=2), job("stopped"), job("new")
    options = {"list_unfiled": True, "ignore_jobs": ("default/the*",)}
    report = ask(simulation, *files, **options)
    assert [each.drift for each in report.files] == [each.id for each in files]
    assert ([each.name for each in report.unfiled], report.passes) == (["unfiled"], True)
    strict = ask(simulation, *files, **options, fail_on="drift")
    assert [each.passes for each in strict.files] == [True, False, False, False]
    assert not ask(simulation, files[0], **options, fail_on="drift").passes


def test_two_files_for_one_job_are_an_error_unless_they_agree():
    report = ask(running(), job("web"), job("web"), sized("web", 500), job("other"))
    assert [each.verdict for each in report.files] == ["ok", "duplicate", "error", "ok"]
    assert report.exit_code == 2
    assert report.files[2].summary.startswith('0-web has another job named "web".')


def test_what_a_mirror_could_not_read_is_not_known():
    simulation = running(job("old"), as_nomad=True, unseen=("some nodes could not be read",))
    report = ask(simulation, job("old"), job("new"), fail_on="worse")
    assert (results(report), report.passes) == ({"old": "ok", "new": "not known"}, False)


@pytest.mark.parametrize("seed", range(15))
def test_files_that_change_nothing_are_never_worse(seed):
    """Also where the cluster has not yet tried its waiting work, as in an export of Nomad."""
    pick = random.Random(seed)
    files = [
        sized(f"j{n}", pick.choice([900, 3000, 5000]), pick.randint(1, 4), priority=p)
        for n, p in enumerate(pick.choices([10, 50, 90], k=6))
    ]
    simulation = running(*files, nodes="ab")
    simulation.snapshot = simulation.snapshot.apply(Change.of(node("c")))
    assert ask(simulation, *pick.sample(files, 6), fail_on="worse").passes


def test_what_nomad_adds_to_a_job_is_no_drift():
    mesh = """network { mode = "bridge" }
    service {
      name = "web"
      port = "80"
      connect {
        sidecar_service {}
      }
      check {
        type = "http"
        path = "/"
        interval = "9s"
        timeout = "2s"
        expose = true
      }
    }"""
    written = read_job(job_source(job_file(group=mesh))).job
    document = re.sub(r"(_ck_)\w{6}", r"\g<1>0a0a0a", written.document)
    assert document != written.document
    held = replace(written, document=document, fingerprint="theirs")
    other = read_job(job_source(job_file(group=mesh.replace('"/"', '"/ping"')))).job
    snapshot = running(held).snapshot
    assert (drift_of(snapshot, written), drift_of(snapshot, other)) == ("same", "changed")


def test_work_that_a_file_wakes_may_not_strand_others():
    waits = sized("waits", 6000, priority=90)
    simulation = running(sized("z", 4000, priority=90), sized("low", 4000, priority=10), waits)
    (file,) = ask(simulation, sized("z", 1000, priority=90)).files
    assert file.summary == "It lets waiting work evict. That leaves 1 of low.app with no place."


def test_a_job_that_lacks_allocations_for_another_reason_says_so():
    simulation = running(web := job("web"))
    failed = replace(live(simulation, "web")[0], status="failed")
    simulation.apply(Change.of(failed))
    (file,) = ask(simulation, web).files
    assert (file.tally, file.summary) == ("0 of 1", "It lacks 1, but none waits for room.")
