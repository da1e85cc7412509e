"""A decision says once what it does to running work, and promises no more than it can do."""

from schedweb.jobspec import job_source, read_job
from tests.builders import group, job, node
from tests.web.reading import text_of


def text(name="web", group_name="app", count=2, image="app:1", extra=""):
    return f"""job "{name}" {{
      {extra}
      group "{group_name}" {{
        count = {count}
        constraint {{ distinct_hosts = true }}
        task "main" {{
          driver = "docker"
          config {{ image = "{image}" }}
          resources {{ memory = 1000 }}
        }}
      }}
    }}"""


def run(main, **fields):
    return main.run(read_job(job_source(text(**fields))).job)


def plan(client, **fields):
    return client.post("/c/main/editor/", {"text": text(**fields)})


def test_a_lone_groups_evictions_are_said_once(main, client):
    main.add(node("a", memory=1500))
    main.run(job("low", group(memory=1000), priority=10))
    page = plan(client, count=1, extra='type = "system"')
    assert text_of(page).count("victs 1 allocation of lower priority") == 1
    assert "That leaves 1 of low.app with no place." in text_of(page)
    assert "verdict bad" in page.text


def test_a_group_that_is_stopped_is_not_green(main, client):
    main.add(node("a"), node("b"))
    run(main)
    page = plan(client, group_name="new").text
    _, old = page.split('data-group="app"')
    old = old.split("</details>")[0]
    assert "tag warn" in old
    assert "verdict warn" in old


def test_a_rollout_that_finds_no_node_does_not_promise_to_replace(main, client):
    main.add(node("a"), node("b"))
    run(main)
    said = "It replaces 2 running allocations if its rollout can go on."
    assert said in text_of(plan(client, count=3, image="app:2"))
    run(main, count=3, image="app:2")
    page = text_of(client.get("/c/main/jobs/default/web/why/", follow=True))
    assert said in page
    assert "The rollout cannot go on until 1 more has a place" in page
