"""The editor's live plan stays quick on 10,000 nodes, also while heavy what-ifs run."""

import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from benchmarks import fleet
from benchmarks.limits.trial import Trial
from benchmarks.served import API, PAGES, Served, seconds

PLANS = 25
WHAT_IFS = 4  # at once, which is as many as one user may ask
PAUSE_SECONDS = 0.1  # between two plans


def run(trial: Trial) -> None:
    served, nodes = trial.serve(), trial.size(10_000)
    served.import_nodes(nodes)
    for text in fleet.background(nodes)[: trial.size(fleet.BACKGROUND_JOBS)]:
        served.run(text)
    browser = served.browser()

    def plan(number: int) -> None:
        form = {"text": fleet.job_text("typed", 10, 500 + number, 512)}
        answer = browser.post(f"{PAGES}editor/", data=form, headers={"Accept": "application/json"})
        assert "10 of 10 placed" in answer.json()["status"], answer.json()["findings"]

    def milliseconds() -> float:
        taken = []
        for number in range(PLANS):
            taken.append(seconds(lambda: plan(number)))  # noqa: B023
            time.sleep(PAUSE_SECONDS * trial.scale)
        return 1000 * statistics.median(taken)

    trial.note("the first plan, which reads the cluster", seconds(lambda: plan(0)), "s")
    before = trial.cpu_seconds()
    trial.note("the median plan, alone", milliseconds(), "ms")
    trial.at_most("its cpu", 1000 * (trial.cpu_seconds() - before) / PLANS, 50, "ms")
    with _what_ifs_running(served, nodes) as statuses:
        busy = milliseconds()
    trial.expect(f"{len(statuses)} what-ifs ran meanwhile", 200 in statuses)
    trial.at_most("the median plan during them", busy, 50, "ms")


@contextmanager
def _what_ifs_running(served: Served, nodes: int) -> Iterator[list[int]]:
    """The editor's own user asks for them, which is the worst case."""
    changes = [{"kind": "submit", "hcl": fleet.job_text("huge", nodes, 100, 100)}]
    done, answered, statuses = threading.Event(), threading.Event(), list[int]()

    def ask() -> None:
        with httpx.Client(headers=served.api.headers, timeout=120, trust_env=False) as client:
            while not done.is_set():
                url = f"{served.server.url}{API}what-if/"
                statuses.append(client.post(url, json={"changes": changes}).status_code)
                answered.set()

    threads = [threading.Thread(target=ask) for _ in range(WHAT_IFS)]
    for thread in threads:
        thread.start()
    try:
        answered.wait(120)
        yield statuses
    finally:
        done.set()
        for thread in threads:
            thread.join()
