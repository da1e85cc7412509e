"""What the pages say of work that is on some nodes, and cannot get onto the others."""

import pytest

from schedweb.domain.job import UpdatePolicy
from tests.builders import distinct_hosts, group, job, node
from tests.web.reading import text_of


@pytest.mark.parametrize(
    "wanted",
    [
        job("app", group(memory=5000), type="system"),
        job("app", group(count=2, memory=3500, constraints=(distinct_hosts(),))),
    ],
    ids=["system", "distinct hosts"],
)
def test_no_moves_are_offered_if_the_only_node_left_is_too_small(main, client, wanted):
    main.add(node("large", memory=16000), node("small", memory=3000))
    main.run(job("other", group(memory=500)))
    evaluation = main.run(wanted)
    assert (
        "is free in total"
        not in client.get(f"/c/main/evaluations/{evaluation.evaluation_id}/").text
    )
    assert "is large enough, even when empty" in text_of(client.get("/c/main/moves/"))


def test_a_node_that_runs_only_the_old_version_is_not_said_to_have_the_job(main, client):
    main.add(node("a", memory=16000), node("b", memory=16000), node("small", memory=3000))
    update = UpdatePolicy(canary=30)
    main.run(job("app", group(memory=500, update=update), type="system"))
    main.run(job("app", group(memory=5000, image="2", update=update), type="system"))
    page = text_of(client.get("/c/main/jobs/default/app/nodes/"))
    for each in main.live("app"):
        assert f"{each.node_id} {'has it' if each.version else 'older version'}" in page
    assert page.count("older version") == 2
