"""On random clusters, every account of a job agrees with the others and with the cluster."""

import html
import os
import re

import pytest
from django.urls import reverse

from schedweb.control.selectors.evaluations import evaluation_latest
from schedweb.control.services.clusters import cluster_update
from schedweb.control.write.transaction import cluster_write
from schedweb.engine.lifecycle import jobs
from tests.builders import job
from tests.engine.chance import TYPES, Chance
from tests.web.reading import funnel_of, rows_of, text_of

SEEDS = int(os.environ.get("SEEDS", "8"))  # set it higher for a longer search
TROUBLES = ("stuck", "failed", "evicted", "degraded")


class Stored:
    """A stored cluster, as `Chance` expects a simulation to be."""

    def __init__(self, driver, clock):
        self.driver, self.clock = driver, clock

    @property
    def snapshot(self):
        return self.driver.snapshot

    @property
    def now(self):
        return self.clock.now

    def apply(self, change):
        with cluster_write(self.driver.row, None) as write:
            write.apply(change)

    def advance(self, seconds):
        self.clock.advance(seconds)
        self.driver.work()


def play(chance, stored):
    stored.driver.add(*(chance.node(f"n{at}") for at in range(chance.randint(2, 7))))
    sweep = job("g", chance.group(count=1, scored=False), type="sysbatch")
    for each in chance.sample([*map(chance.job, TYPES), sweep], len(TYPES) + 1):
        stored.apply(jobs.submit(stored.snapshot, each, stored.now))
        stored.advance(1)
    for _ in range(chance.randint(0, 25)):
        chance.event(stored)


def check_funnel_and_table(client, api, page_url, nodes_url, group):
    """Return the funnel's numbers and the API's rows."""
    which = {"group": group}
    rows = api.get(nodes_url, which).json()["results"]
    page = client.get(page_url, which)
    counts = funnel_of(page)
    assert counts == sorted(counts, reverse=True)
    assert counts[0] == len(rows)
    assert counts[-1] == sum(not row["failures"] for row in rows)

    table = page.text[page.text.index('id="nodes"') :]
    crosses = {
        name[1]: row.count('class="failed"')
        for row in table.split("<tr")
        if (name := re.search(r'<td class="name"><a [^>]*>([^<]*)', row))
    }
    assert crosses == {row["node"]: len(row["failures"]) for row in rows}
    steps = re.findall(r'<a href="[^"]*step=(\d+)#nodes"', page.text)
    for step, before, after in zip(steps, counts, counts[1:], strict=False):
        assert len(api.get(nodes_url, which | {"step": step}).json()["results"]) == before - after
    return counts, rows


def check_today(client, api, snapshot, each, shown):
    page_url = reverse("job-why-not", args=["main", each.key])
    nodes_url = f"/api/v1/clusters/main/jobs/{each.id}/nodes/"
    for group in each.groups:
        counts, rows = check_funnel_and_table(client, api, page_url, nodes_url, group.name)
        assert counts[0] == len(snapshot.nodes)
        if each.is_system and not each.stopped:
            own = shown["counts"][group.name]
            drained = sum(
                a.is_drained_batch and a.is_current and a.node_id in snapshot.nodes.row
                for a in snapshot.allocations_of(each.key).values()
                if a.group == group.name
            )
            ran = own["failed"] + drained if each.is_batch else 0
            assert sum(row["covered"] for row in rows) == own["placed"] + ran


def check_last_decision(client, api, evaluation):
    url = f"/api/v1/clusters/main/evaluations/{evaluation.evaluation_id}/"
    page_url = reverse("evaluation", args=["main", evaluation.evaluation_id])
    document = api.get(url).json()
    for group in document["groups"]:
        if group["funnel"]:
            counts, _ = check_funnel_and_table(client, api, page_url, f"{url}nodes/", group["name"])
            assert counts == [document["nodes"], *(step["remaining"] for step in group["funnel"])]
            assert sum(reason["count"] for reason in group["reasons"]) == counts[0] - counts[-1]


def check_overview(overview, queue, snapshot, each, shown):
    item = re.search(rf'<li>(?:(?!<li>).)*aria-label="Why\? {each.id}"', overview.text, re.DOTALL)
    assert bool(item) == (shown["condition"] in TROUBLES)
    if not item:
        assert shown["placed"] == shown["wanted"] or shown["condition"] == "deploying"
        return
    words = " ".join(html.unescape(re.sub(r"<[^>]*>", "", item[0])).split())
    assert words.startswith(shown["condition"])
    assert f"{shown['placed']} of {shown['wanted']} " in words or not shown["wanted"]
    assert re.search(r"· for \w+ \w.*\.", words), "It gives no cause."
    if "As of" not in words:
        assert set(re.findall(r"nearest: (\w+)", words)) <= set(snapshot.nodes.row)
        if each.id in queue:
            assert set(re.findall(r"\d+/(\d+) nodes", queue[each.id])) <= {str(len(snapshot.nodes))}


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.slow
def test_funnels_tables_the_overview_and_the_api_agree(
    seed, main, clock, client, api_of, operator, settings
):
    settings.PLANNING_BUDGET_SECONDS = 10_000
    main.call(cluster_update, settings={"mode": "reported" if seed % 3 == 2 else "simulated"})
    play(Chance(seed), Stored(main, clock))
    api, snapshot = api_of(operator), main.snapshot
    overview = client.get("/c/main/")
    listed = {row["job"]: row for row in rows_of(client.get("/c/main/jobs/?export=jobs"))}
    waiting = api.get("/api/v1/clusters/main/queue/").json()["results"]
    queue = {entry["name"]: entry["why"] for entry in waiting}
    ready = int(snapshot.nodes.ready.sum())
    assert f"Nodes ready{ready} of {len(snapshot.nodes)}" in text_of(overview)

    for each in snapshot.jobs.values():
        shown = api.get(f"/api/v1/clusters/main/jobs/{each.id}/").json()
        row = listed[each.id]
        assert (row["status"], int(row["placed"]), int(row["wanted"])) == (
            shown["condition"],
            shown["placed"],
            shown["wanted"],
        )
        check_overview(overview, queue, snapshot, each, shown)
        if len(snapshot.nodes):
            check_today(client, api, snapshot, each, shown)
        check_last_decision(client, api, evaluation_latest(main.row, each.key))
