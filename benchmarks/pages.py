"""How long every page and list takes at 10,000 nodes: `python -m benchmarks.pages [--small]`.

Pages are found by following links and lists in the OpenAPI document, so none can be forgotten.
"""

import argparse
import html
import re
import statistics
import tempfile
from collections import Counter, deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks import fleet
from benchmarks.served import API, CLUSTER, PAGES, Failed, Served, seconds
from tests.servers import Site

RUNS = 3  # for each URL, and URLs for each kind of page
_LINK = re.compile(r'href="(/[^"#]*)')
_ONWARD = re.compile(r'content="0; url=([^"]*)')  # a question of advice, announced before it begins
_NAME = re.compile(r"[0-9a-f-]{36}|(?<=/)\d+(?=/)|(?<=/jobs/default/)[^/]+")
_NOT_PAGES = ("/static/", "/admin/", "/api/")


class Timing(NamedTuple):
    median: float
    first: float
    route: str


def fill(served: Served, nodes: int) -> list[str]:
    """Return the evaluations of the jobs with the most to show: on every node, and on none."""
    served.import_nodes(nodes)
    for text in fleet.background(nodes):
        served.run(text)
    held = {"name": "held", "count": 20, "cpu": 1000, "memory": 1024, "owners": [{"job": "*-x"}]}
    served.api.post(f"{API}reservations/", json=held)
    system = fleet.job_text("agent", 1, 100, 128).replace("  group", '  type = "system"\n  group')
    return [served.run(system), served.run(fleet.job_text("stuck", 5, 1000, 600 * fleet.GB))]


def route_of(url: str) -> str:
    path, _, query = url.partition("?")
    names = sorted(httpx.QueryParams(query))
    return _NAME.sub("*", path) + ("?" if names else "") + "&".join(names)


def timed(client: httpx.Client, url: str, runs: int) -> Timing:
    times = [seconds(lambda: client.get(url)) for _ in range(runs)]
    return Timing(statistics.median(times), times[0], route_of(url))


def pages(browser: httpx.Client, evaluations: list[str], runs: int) -> Iterator[Timing]:
    starts = [f"{PAGES}jobs/default/{job}/" for job in ("agent", "stuck")]
    starts += [f"{PAGES}evaluations/{id}/" for id in evaluations]
    queue, visits = deque([*starts, PAGES]), Counter[str]()
    seen = set(queue)
    while queue:
        url = queue.popleft()
        visits[route_of(url)] += 1
        if visits[route_of(url)] > runs:
            continue
        try:
            answer = browser.get(url)
        except Failed as failure:
            if failure.status == 404 and "at" in httpx.URL(url).params:
                continue  # a step back to before its job or node was there
            raise
        if answer.is_redirect:
            continue
        yield timed(browser, url, runs)._replace(first=answer.elapsed.total_seconds())
        links = {html.unescape(link) for link in _LINK.findall(answer.text)} - seen
        seen |= links
        if onward := _ONWARD.search(answer.text):
            question = url.partition("?")[0] + html.unescape(onward[1])
            print(f"{seconds(partial(browser.get, question)):5.1f} s to answer {route_of(url)}")
        # A download has every row, where a page has a screenful.
        queue += sorted(u for u in links if not u.startswith(_NOT_PAGES) and "csv" not in u)


def lists(api: httpx.Client, evaluations: list[str], runs: int) -> Iterator[Timing]:
    paths = api.get("/api/schema/", params={"format": "json"}).json()["paths"]
    node = api.get(f"{API}nodes/").json()["results"][0]["id"]
    for path, methods in paths.items():
        if "limit" not in [each["name"] for each in methods.get("get", {}).get("parameters", [])]:
            continue
        for evaluation, job in zip(evaluations, ("agent", "stuck"), strict=True):
            id = evaluation if "/evaluations/" in path else node
            yield timed(api, path.format(cluster=CLUSTER, job=job, id=id), runs)


def nomad_lists(api: httpx.Client, runs: int) -> Iterator[Timing]:
    """Without `per_page`, these give every row."""
    (first,) = api.get("/v1/allocations?per_page=1").json()
    for route in (
        *("nodes", "evaluations", "jobs", "deployments", "job/agent/allocations", "allocations"),
        "allocations?per_page=100",
        f"allocations?prefix={first['ID'][:8]}",
        f'allocations?filter=JobID == "{first["JobID"]}"',
        f"node/{first['NodeID']}/allocations",
    ):
        yield timed(api, f"/v1/{route}", runs)


def show(title: str, timings: list[Timing], rows: int) -> None:
    slowest = {timing.route: timing for timing in sorted(timings)}
    middle = statistics.median(timing.median for timing in slowest.values())
    print(f"\n{len(slowest)} {title}; the middle one takes {1000 * middle:.0f} ms. The slowest:")
    print(f"{'median':>8}{'first':>8}")
    for median, first, route in sorted(slowest.values(), reverse=True)[:rows]:
        print(f"{1000 * median:8.0f}{1000 * first:8.0f}  {route}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="only to see that it runs")
    parser.add_argument("--rows", type=int, default=12, help="how many of the slowest to show")
    options = parser.parse_args()
    nodes, runs = (30, 1) if options.small else (10_000, RUNS)
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        served = Served(site)
        evaluations = fill(served, nodes)
        print(f"{nodes:,} nodes and {served.count('allocations/'):,} allocations; times in ms")
        show("kinds of page", list(pages(served.browser(), evaluations, runs)), options.rows)
        show("lists of the REST API", list(lists(served.api, evaluations, runs)), options.rows)
        print(f"\nThe server's peak memory was {served.peak_megabytes():.0f} MB.")
        show("lists of Nomad's API", list(nomad_lists(served.api, runs)), options.rows)
        print(f"\nWith those it was {served.peak_megabytes():.0f} MB.")


if __name__ == "__main__":
    main()
