"""A job that is submitted, reverted or scaled to what it already is."""

import pytest

from schedweb.engine.lifecycle import allocations, jobs
from schedweb.jobspec import job_source, read_job
from tests.api.calling import job_file
from tests.builders import cluster, key, node

WEB = key("web")


def web(comment="", **parts):
    return read_job(job_source(f"# {comment}\n{job_file('web', count=2, **parts)}")).job


def report(simulation, status):
    for allocation in list(simulation.snapshot.allocations_of(WEB).values()):
        if allocation.live:
            change = allocations.report(
                simulation.snapshot, WEB, allocation.id, status, simulation.now
            )
            simulation.apply(change)
    simulation.run()


def work(simulation):
    """The allocations and the deployment, but for their version numbers."""
    own = simulation.snapshot.allocations_of(WEB).values()
    deployment = simulation.snapshot.deployments.get(WEB)
    return (
        {a.id: (a.desired, a.status, a.healthy, a.canary, a.deployment_id) for a in own},
        deployment and (deployment.id, deployment.status, deployment.groups),
    )


def finished(*images, type="batch"):
    simulation = cluster(node("a"), mode="reported")
    for image in images:
        text = job_file("web", job=f'type = "{type}"', image=image)
        simulation.submit(read_job(job_source(text)).job)
        report(simulation, "complete")
    return simulation


@pytest.mark.parametrize("mode", ["simulated", "reported"])
@pytest.mark.parametrize("update", ["", "update { canary = 1 }"])
def test_a_new_comment_is_a_version_that_leaves_the_work_and_its_rollout_alone(mode, update):
    simulation = cluster(node("a"), mode=mode)
    for image in "12":
        simulation.submit(web(job=update, image=image))
    before, stable = work(simulation), simulation.snapshot.jobs[WEB].stable
    simulation.submit(web("why", job=update, image="2"))
    job = simulation.snapshot.jobs[WEB]
    assert (job.version, job.stable, job.source.text[:5]) == (2, stable, "# why")
    assert work(simulation) == before


def test_a_rollout_that_a_comment_met_still_succeeds():
    simulation = cluster(node("a"), mode="reported")
    simulation.submit(web())
    simulation.submit(web("why"))
    report(simulation, "running")
    assert simulation.snapshot.deployments[WEB].status == "successful"
    assert simulation.snapshot.stable_jobs[WEB].version == 1


def test_other_line_endings_are_no_new_text():
    simulation = cluster(node("a"))
    simulation.submit(web())
    simulation.submit(read_job(job_source(web().source.text.replace("\n", "\r\n"))).job)
    assert simulation.snapshot.jobs[WEB].version == 0


@pytest.mark.parametrize("type", ["batch", "sysbatch"])
def test_finished_work_does_not_run_again_for_a_comment_or_for_its_present_count(type):
    simulation = finished("1", type=type)
    before, job = work(simulation), simulation.snapshot.jobs[WEB]
    simulation.submit(read_job(job_source(f"# why\n{job.source.text}")).job)
    simulation.apply(jobs.scale(simulation.snapshot, WEB, job.groups[0].name, 1, simulation.now))
    simulation.run()
    assert (simulation.snapshot.jobs[WEB].version, work(simulation)) == (2, before)


def test_a_revert_to_an_equal_version_makes_none():
    first = finished("1").snapshot.jobs[WEB]
    simulation = finished("1", "2", "1")
    before = work(simulation)
    simulation.apply(jobs.revert(simulation.snapshot, first, simulation.now))
    simulation.run()
    assert (simulation.snapshot.jobs[WEB].version, work(simulation)) == (2, before)
