"""The pages say truly why an allocation cannot go to a node while a rollout is stuck."""

import pytest

from schedweb.control.services.nodes import node_drain
from schedweb.domain.job import UpdatePolicy, Volume
from tests.builders import group, job, node
from tests.web.reading import text_of


@pytest.fixture
def read(client):
    return lambda path: text_of(client.get(f"/c/main/jobs/default/{path}"))


def test_a_node_that_keeps_an_older_system_version_says_what_the_newest_lacks(main, read):
    main.add(node("small", memory=1000), node("large"))
    for memory in (300, 1500):
        main.run(job("agent", group(memory=memory, update=UpdatePolicy(1)), type="system"))
    answer = read("agent/nodes/?node=small")
    assert "small cannot take agent.app" in answer
    assert "500 MiB short" in answer
    assert "large has agent.app" in read("agent/nodes/?node=large")


def test_each_node_says_whether_a_sticky_volume_is_there(main, read):
    main.add(node("a", volumes={"disk": False}))
    main.run(job("db", group(volumes=(Volume("data", "disk", sticky=True),))))
    main.add(node("b", volumes={"disk": False}))
    main.call(node_drain, node_id="a", deadline=0)
    main.work()
    assert "sticky volume disk here" in read("db/nodes/?node=a")
    assert "sticky volume disk elsewhere" in read("db/nodes/?node=b")
