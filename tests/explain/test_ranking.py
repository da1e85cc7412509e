import pytest

from schedweb.domain.errors import NotFound
from schedweb.domain.job import Affinity
from schedweb.engine.operations.decide import check_all_nodes
from schedweb.engine.placement.scores import contributions
from schedweb.explain.ranking import Candidate, Part, candidates, lead, why_here
from schedweb.explain.why_not import why_not
from tests.builders import NOW, cluster, group, job, node
from tests.explain.scenes import api, decided, mixed_cluster

LIKES_SSD = (Affinity("${meta.disk}", "=", "ssd", weight=100),)


def three_nodes():
    return cluster(node("big", memory=32_768), node("fast", meta={"disk": "ssd"}), node("plain"))


def test_candidates_are_ranked_and_their_shares_add_up():
    ranked = candidates(*decided(three_nodes(), job(affinities=LIKES_SSD)))
    assert [(c.rank, c.node, c.placed) for c in ranked] == [
        (1, "fast", 1),
        (2, "plain", 0),
        (3, "big", 0),
    ]
    for candidate in ranked:
        assert sum(part.share for part in candidate.parts) == pytest.approx(candidate.score)
        assert all(part.meaning for part in candidate.parts)


def test_why_here_names_the_runner_up_and_the_part_that_decided():
    placement = why_here(*decided(three_nodes(), job(affinities=LIKES_SSD)), 0)
    assert (placement.allocation, placement.runner_up.node) == ("web.app[0]", "plain")
    assert placement.text == "fast beat plain by 0.54 to 0.04, on node-affinity (1.00 to 0.00)."


def test_close_scores_get_the_digits_that_tell_them_apart():
    simulation = cluster(node("a", memory=8200), node("b"))
    assert why_here(*decided(simulation, job()), 0).text == (
        "b beat a by 0.07600 to 0.07596, on binpack."
    )


def test_a_penalty_of_nothing_has_no_sign():
    (only,) = candidates(*decided(cluster(node("a")), job()))
    penalty = next(part for part in only.parts if part.name == "job-anti-affinity")
    assert (str(penalty.value), str(penalty.share)) == ("0.0", "0.0")


def test_a_tie_says_what_broke_it():
    assert why_here(*decided(cluster(node("a"), node("b")), job()), 0).text == (
        "a and b tied at 0.08; a comes first by name."
    )


def test_placements_that_had_no_rival():
    assert (
        why_here(*decided(cluster(node("a")), job()), 0).text == "a was the only node that fitted."
    )
    system = decided(cluster(node("a")), job(type="system"))
    assert why_here(*system, 0).text.startswith("A system job runs on every node")


def test_why_not_gives_every_failure_with_wanted_against_actual():
    answer = why_not(*decided(mixed_cluster(), api()), "west-1")
    assert answer.outcome == "unfit"
    assert answer.text == (
        "west-1 cannot take api.web. It is in datacenter west, not east. "
        "It is 3,096 MB short of memory: 1,000 MB free, 4,096 wanted."
    )
    assert [(f.wanted, f.actual) for f in answer.verdict.failures] == [
        ("east", "west"),
        (4096, 1000),
    ]


def test_why_not_gives_the_rank_and_the_score_that_it_lost_on():
    answer = why_not(*decided(three_nodes(), job(affinities=LIKES_SSD)), "big")
    assert (answer.outcome, answer.best.node) == ("outranked", "fast")
    assert answer.text.startswith(
        "big fits, and ranks 3 of 3. fast beats it by 0.54 to 0.02, mostly on node-affinity"
    )


def test_a_chosen_node_says_why_it_took_no_more():
    answer = why_not(*decided(mixed_cluster(), api()), "web-1")
    assert answer.outcome == "chosen"
    assert answer.text.startswith(
        "web-1 was chosen for 1 allocation of api.web. It takes no more: it is 3,192 MB short"
    )


def test_why_not_answers_for_today_from_a_survey():
    record = check_all_nodes(cluster(node("a"), node("b")).snapshot, job(), NOW)
    assert why_not(record, record.groups[0], "a").text.startswith("a is first in line")
    assert "It ties with a at 0.08" in why_not(record, record.groups[0], "b").text


def test_a_node_that_has_a_system_job_fails_nothing():
    simulation, agent = cluster(node("a")), job("agent", group(memory=8000), type="system")
    simulation.submit(agent)
    record = check_all_nodes(simulation.snapshot, agent, NOW)
    answer = why_not(record, record.groups[0], "a")
    assert (answer.text, answer.verdict.failures) == ("a has agent.app.", [])


def test_an_evaluation_that_needed_no_node_judged_none():
    simulation = cluster(node("a"))
    simulation.submit(job())
    assert why_not(*decided(simulation, job()), "a").outcome == "unjudged"


def test_a_node_that_the_record_did_not_see_is_not_found():
    with pytest.raises(NotFound, match="no node 'later'"):
        why_not(*decided(three_nodes(), job()), "later")


def scored(*values):
    terms = ("binpack", "job-anti-affinity", "allocation-spread")
    shares = contributions(terms, values)
    parts = [Part(*each, "") for each in zip(terms, values, shares, strict=True)]
    return Candidate("n", "n", None, sum(shares), parts)


@pytest.mark.parametrize(
    ("winner", "loser", "cause"),
    [
        ((0.99, 0, 0.3), (0.8, -0.002, -0.2), "mostly on allocation-spread (0.30 to -0.20)"),
        ((0.99, 0, 0), (0.9, -0.01, 0), "mostly on job-anti-affinity (0.00 to -0.01)"),
        ((0.99, -0.1, 0), (0.5, -0.2, 0), "mostly on binpack (0.99 to 0.50)"),
    ],
)
def test_a_lead_is_put_down_to_the_part_that_would_most_help_the_loser(winner, loser, cause):
    assert lead(scored(*winner), scored(*loser)).endswith(cause)
