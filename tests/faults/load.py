"""The load run: `python -m tests.faults.load`. Twenty clients at once, on each database."""

import argparse
import random
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.faults import verdict
from tests.faults.browser import sign_in
from tests.faults.clients import Client, Promises
from tests.faults.clusters import add_cluster, job_text, path
from tests.faults.database import database_of
from tests.faults.forms import FORMS, installed, report

CLIENTS = 20
CLUSTERS = ("north", "south")
NODES = [f"n{number}" for number in range(2 * CLIENTS)]
API_LISTS = ("jobs/", "nodes/", "allocations/", "evaluations/", "events/", "queue/")
NOMAD_LISTS = ("jobs", "nodes", "allocations", "evaluations")
PAGES = ("", "jobs/", "nodes/", "evaluations/", "queue/")
RACES = 10
PLAN_TRIES = 12


def run(form, rounds):
    with installed(form) as (site, token, processes):
        web, promises, statuses = processes[0], Promises(), []
        api, browser = site.enter_context(web.client(token)), site.enter_context(sign_in(web))
        api.timeout = 120
        for client in (api, browser):
            client.event_hooks["response"].append(lambda a: statuses.append(a.status_code))
        for cluster in CLUSTERS:
            add_cluster(api, cluster, nodes=NODES)
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(lambda n: _work(n, rounds, api, browser, promises), range(CLIENTS)))
        problems = verdict.at_rest(site, database_of(site), promises)
        problems += [f"{route} got no answer, or a 503" for route in promises.unanswered]
        print(f"{form}: {len(statuses):,} requests, by status: {dict(Counter(statuses))}")

        colleague = site.enter_context(web.client(site.token("colleague", "operator")))
        problems += _submit_the_same_job(api, colleague)
        for process in processes:
            problems += [line for line in process.output.splitlines() if " ERROR " in line]
    return [f"{form}: {problem}" for problem in problems]


def _work(number, rounds, api, browser, promises):
    """Each round changes something, plans a job, and reads through both APIs and a page."""
    chance, cluster = random.Random(number), CLUSTERS[number % len(CLUSTERS)]
    client = Client(api, promises, cluster, f"c{number}x", 0, [NODES[number]])
    for round in range(rounds):
        client.act()
        idea = job_text(f"idea-{number}-{round}", count=chance.randrange(1, 30), cpu=700)
        _plan(api, cluster, idea).raise_for_status()
        api.get(path(cluster, chance.choice(API_LISTS))).raise_for_status()
        api.get(f"/v1/{chance.choice(NOMAD_LISTS)}?region={cluster}").raise_for_status()
        browser.get(f"/c/{cluster}/{chance.choice(PAGES)}").raise_for_status()


def _plan(api, cluster, hcl):
    """The clients are more than may plan at once, so one that is told to wait does."""
    for _ in range(PLAN_TRIES):
        answer = api.post(path(cluster, "plan/"), json={"hcl": hcl})
        if answer.status_code != 429:
            break
        time.sleep(int(answer.headers["Retry-After"]))
    return answer


def _submit_the_same_job(*people):
    """Both get a version, in order. If both name the version that they saw, one gets a conflict."""
    together, route = threading.Barrier(len(people)), path(CLUSTERS[0], "jobs/")

    def race(mark, **options):
        def submit(number):
            body = {"hcl": job_text("shared", f"{mark}-{number}"), **options}
            together.wait(120)
            answer = people[number].post(route, json=body)
            return answer.status_code, answer.json().get("version")

        with ThreadPoolExecutor(len(people)) as pool:
            return sorted(pool.map(submit, range(len(people))))

    for first in range(0, 3 * RACES, 3):
        answers = race(first) + race(first + 2, expected_version=first + 1)
        if answers != [(202, first), (202, first + 1), (202, first + 2), (409, None)]:
            yield f"two people who submitted the same job got {answers}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=25, help="of five requests, for each client")
    rounds = parser.parse_args().rounds
    return report([problem for form in FORMS for problem in run(form, rounds)])


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its servers end with it
    sys.exit(main())
