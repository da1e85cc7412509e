"""A dispatch or launch that is retried with its token starts no second child."""

import pytest

from schedweb.control import models
from tests.api.nomad.conftest import NomadApi

PARENTS = {
    "encode": 'type = "batch"\nparameterized { meta_optional = ["film"] }',
    "resize": 'type = "batch"\nparameterized {}',
    "nightly": 'type = "batch"\nperiodic { crons = ["@yearly"] }',
}


@pytest.fixture(autouse=True)
def parents(api):
    api.add_nodes()
    for id, text in PARENTS.items():
        api.submit(id, job=text)


@pytest.fixture
def nomad(operator):
    return NomadApi(operator)


def children():
    return models.Job.objects.exclude(parent_id="").count()


@pytest.mark.parametrize("path", ["jobs/encode/dispatch/", "jobs/nightly/launch/"])
def test_a_retry_answers_with_the_first_child(api, path):
    first = api.post(path, {"idempotency_token": "a"}, 202)
    again = api.post(f"{path}?idempotency_token=a", {}, 202)
    assert (again["job"], again["evaluation"], children()) == (first["job"], None, 1)
    for body in ({"idempotency_token": "b"}, {}, {}):
        api.post(path, body, 202)
    assert children() == 4
    api.refusal(f"{path}?idempotency_token=a", {"idempotency_token": "b"})


def test_a_token_belongs_to_one_parent(api):
    for parent in ("encode", "resize"):
        api.post(f"jobs/{parent}/dispatch/", {"idempotency_token": "a"}, 202)
    assert children() == 2


@pytest.mark.parametrize("other", [{"meta": {"film": "b"}}, {"payload": "x"}, {"meta": {}}])
def test_a_token_that_is_used_for_other_work_is_refused(api, other):
    body = {"idempotency_token": "a", "meta": {"film": "a"}}
    api.post("jobs/encode/dispatch/", body, 202)
    refusal = api.refusal("jobs/encode/dispatch/", body | other, 409)
    assert "Nothing was dispatched" in refusal["message"]


def test_v1_answers_a_retry_as_nomad_does(nomad):
    def dispatch(**meta):
        return nomad.put("job/encode/dispatch?idempotency_token=k", {"Meta": meta})

    first = dispatch(film="a")
    child = first["DispatchedJobID"]
    assert first["EvalID"]
    assert dispatch(film="a") == dispatch(film="b") == first | {"EvalID": "", "EvalCreateIndex": 0}
    nomad.delete(f"job/{child}")
    stopped = dispatch()
    assert (stopped["DispatchedJobID"], stopped["JobCreateIndex"]) == (child, first["Index"])
    nomad.delete(f"job/{child}?purge=true")
    assert dispatch()["DispatchedJobID"] != child


def test_v1_answers_a_retried_launch_with_the_childs_evaluation(nomad, work):
    first, again = (nomad.put("job/nightly/periodic/force?idempotency_token=k") for _ in "12")
    work()
    later = nomad.put("job/nightly/periodic/force?idempotency_token=k")
    assert (again["EvalID"], later["EvalID"], children()) == (first["EvalID"], first["EvalID"], 1)
