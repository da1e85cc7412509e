"""The pages say truly why work is stuck or has stopped."""

import pytest
from msgspec.structs import replace

from schedweb.control.services.nodes import node_drain
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.job import UpdatePolicy, VolumeRequest
from schedweb.engine.state.change import Change
from tests.builders import group, job, key, node
from tests.web.reading import text_of


@pytest.fixture
def read(client):
    return lambda path: text_of(client.get(f"/c/main/jobs/default/{path}"))


@pytest.mark.parametrize("seconds", [0, 601])
def test_a_node_on_an_older_system_version_says_what_the_newest_lacks(clock, main, read, seconds):
    """Before the deployment's deadline, and after."""
    main.add(node("small", memory=1000), node("large"))
    for memory in (300, 1500):
        main.run(job("agent", group(memory=memory, update=UpdatePolicy(1)), type="system"))
    clock.advance(seconds)
    main.work()
    assert "1 short of memory small An older version keeps running on 1" in read("agent/")
    answer = read("agent/nodes/?node=small")
    assert "small cannot take agent.app" in answer
    assert "500 MiB short" in answer
    assert "large has agent.app" in read("agent/nodes/?node=large")


def test_each_node_says_whether_a_sticky_volume_is_there(main, read):
    main.add(node("a", volumes={"disk": False}))
    main.run(job("db", group(volumes=(VolumeRequest("data", "disk", sticky=True),))))
    main.add(node("b", volumes={"disk": False}))
    main.call(node_drain, node_id="a", deadline=0)
    main.work()
    assert "sticky volume disk here" in read("db/nodes/?node=a")
    assert "sticky volume disk elsewhere" in read("db/nodes/?node=b")


def test_drained_work_is_not_complete_though_nomad_calls_its_job_dead(main, read):
    main.add(node("a"))
    main.run(job("report", type="batch"))
    main.call(node_drain, node_id="a", deadline=0)
    main.work()
    with cluster_write(main.row, None) as write:
        write.apply(Change.of(replace(write.snapshot.job(key("report")), finished=True)))
    page = read("report/")
    assert "0 of 1" in page
    assert "stopped by a drain" in page
