"""What keeps one caller from taking the server for themselves."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.test import Client

from schedweb.control import limits, questions
from schedweb.control.models import User
from schedweb.control.questions import ADVICE, PLAN
from schedweb.control.services.users import user_create
from tests.api.calling import Api, job_file
from tests.support import eventually

FORM = "application/x-www-form-urlencoded"


def test_planning_time_runs_out_for_one_user_and_comes_back(
    api_of, viewer, operator, cluster, clock, settings
):
    limits.budget.charge(viewer.pk, settings.PLANNING_BUDGET_SECONDS * 1.1)
    spent, body = Api(api_of(viewer)), {"hcl": job_file()}
    refusal = spent.client.post(f"{spent.root}plan/", body)
    assert refusal.status_code == 429
    spent.get("jobs/")
    Api(api_of(operator)).post("plan/", body)
    clock.advance(int(refusal["Retry-After"]))
    spent.post("plan/", body)


def test_a_page_of_advice_is_refused_as_the_api_would(viewer, client_of, cluster, settings):
    limits.budget.charge(viewer.pk, settings.PLANNING_BUDGET_SECONDS * 1.1)
    page = client_of(viewer).get("/c/main/capacity/growth/")
    assert (page.status_code, "used up your time" in page.text) == (429, True)


@questions.question(PLAN)
def slow_plan(*, user):
    return "answered"


@questions.question(ADVICE)
def slow_advice(*, user):
    return "answered"


@contextmanager
def under_way(users, lane):
    """A question of each of those users is admitted, and gets no answer until the block ends."""
    may_answer, admission = threading.Event(), questions._admissions[lane]

    def answerer(asked_lane, request):
        if threading.current_thread() is not threading.main_thread():
            may_answer.wait()
        return questions.answer(asked_lane, request)

    ask = {PLAN: slow_plan, ADVICE: slow_advice}[lane]
    with questions.answered_by(answerer), ThreadPoolExecutor(len(users)) as threads:
        answers = [threads.submit(ask, user=user) for user in users]
        try:
            eventually(lambda: admission._admitted.total() == len(users))
            yield
        finally:
            may_answer.set()
    assert [answer.result() for answer in answers] == ["answered"] * len(users)


def test_one_user_has_only_so_many_questions_under_way(
    api_of, client_of, viewer, operator, cluster
):
    greedy, other = Api(api_of(viewer)), Api(api_of(operator))
    with under_way([viewer] * ADVICE.for_each_user, ADVICE):
        refusal = greedy.client.post(f"{greedy.root}capacity/growth/", {})
        page = client_of(viewer).get("/c/main/capacity/growth/")
        for answer in (refusal, page):
            assert (answer.status_code, answer["Retry-After"]) == (429, "5")
            assert "You have 4 requests for advice under way" in answer.text
        greedy.post("plan/", {"hcl": job_file()})
        other.post("capacity/growth/", {})
    greedy.post("capacity/growth/", {})


def test_when_the_server_is_busy_with_plans_a_job_can_still_be_submitted(
    api_of, viewer, operator, admin, cluster
):
    api = Api(api_of(admin))
    with under_way([viewer, operator] * PLAN.for_each_user, PLAN):
        assert "server is busy" in api.refusal("plan/", {"hcl": job_file()}, 429)["message"]
        api.submit()


def test_a_plan_that_takes_too_long_is_given_up(api_of, operator, cluster, settings):
    api = Api(api_of(operator))
    api.add_nodes()
    settings.PLAN_SECONDS = -1
    assert "within" in api.refusal("plan/", {"hcl": job_file(count=3)}, 422)["message"]


@pytest.mark.parametrize(
    ("role", "url", "mebibytes"),
    [
        (None, "/sign-in/", 1),
        ("viewer", "/tokens/", 16),
        ("operator", "/c/main/nodes/add/inventory/", 128),
        ("operator", "/api/v1/clusters/main/reservations/", 1),
        ("operator", "/api/v1/clusters/main/jobs/", 16),
        ("operator", "/api/v1/clusters/main/nodes/import/", 128),
    ],
)
def test_a_body_over_its_limit_is_refused_by_its_length_alone(
    client_of, cluster, request, role, url, mebibytes
):
    browser = client_of(request.getfixturevalue(role)) if role else Client()
    length = str(mebibytes * 2**20 + 1)
    refusal = browser.generic("POST", url, "x", FORM, CONTENT_LENGTH=length)
    assert refusal.status_code == 413
    assert f"{mebibytes} MiB at most" in refusal.text


def test_forking_tells_a_limited_user_of_no_other_cluster(api_of, cluster, reported):
    user_create(user=None, username="kim", role="operator", clusters=[cluster])
    fork = Api(api_of(User.objects.get())).post("fork/", {"name": reported.name}, 201)
    assert fork["name"].startswith(f"{reported.name}-")


@pytest.mark.parametrize("url", ["/sign-in/a%00/", "/c/main/jobs/~00/a/why/"])
def test_a_nul_in_an_address_never_reaches_the_database(client_of, admin, cluster, url):
    assert client_of(admin).get(url).status_code == 400


@pytest.mark.parametrize(
    "path",
    ["jobs/default/web/nodes/?node=n0", "jobs/default/web/nodes/", "map/?colour=job:web.app"],
)
def test_a_page_that_judges_all_nodes_is_charged(
    api_of, client_of, operator, viewer, cluster, clock, settings, path
):
    api = Api(api_of(operator))
    api.add_nodes()
    api.submit(job='type = "system"')
    settings.PLANNING_BUDGET_SECONDS = limits.LEAST_CHARGE / 2
    browser = client_of(viewer)
    assert [browser.get(f"/c/main/{path}").status_code for _ in "12"] == [200, 429]
    assert browser.get("/c/main/jobs/default/web/").status_code == 200
