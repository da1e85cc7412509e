from schedweb.domain.job import Constraint
from schedweb.engine.operations.decide import check_all_nodes
from schedweb.explain.funnel import coverage, funnel, reasons
from tests.builders import NOW, cluster, constraint, job, node
from tests.explain.scenes import api, decided, mixed_cluster


def test_each_step_says_what_remains_and_what_the_others_had():
    steps = funnel(*decided(mixed_cluster(), api()))
    assert [(step.remaining, step.label, step.note) for step in steps] == [
        (6, "in datacenter east", ""),
        (3, 'with ${meta.tier} = "web"', "others have: db (2), not set (1)"),
        (0, "with 4,096 MB free", "nearest: web-3, 512 MB short"),
    ]


def test_every_step_can_be_had_with_the_nodes_that_pass_it_alone():
    steps = {s.rule: s for s in funnel(*decided(mixed_cluster(), api()), every=True)}
    assert (steps["constraint"].passing, steps["constraint"].remaining) == (4, 3)
    assert (steps["driver"].passing, steps["driver"].dropped) == (7, 0)


def test_a_key_that_no_node_has_is_called_out():
    misspelt = job(constraints=(constraint("meta.teir", "=", "web"),))
    assert funnel(*decided(mixed_cluster(), misspelt))[-1].note == "no node has ${meta.teir}"


def test_an_attribute_written_as_plain_text_is_called_out():
    bare = job(constraints=(Constraint("meta.tier", "=", "web"),))
    assert funnel(*decided(mixed_cluster(), bare))[-1].note.startswith('"meta.tier" is plain text')


def test_a_constraint_that_the_author_never_wrote_says_where_it_came_from():
    implied = Constraint("${attr.vault.version}", "is_set", line=7, implied_by="vault")
    (reason,) = reasons(*decided(mixed_cluster(), job(constraints=(implied,))))
    assert reason.text == "7 fail ${attr.vault.version} is_set (implied by vault on line 7)"


def test_a_driver_is_missing_or_unhealthy():
    simulation = cluster(node("a", drivers={}), node("b", drivers={"docker": False}))
    assert (
        funnel(*decided(simulation, job()))[0].note == "on others it is: missing (1), unhealthy (1)"
    )


def test_a_datacenter_that_nobody_is_in_shows_those_that_exist():
    (step,) = funnel(*decided(mixed_cluster(), job(datacenters=("eats",))))
    assert step.note == "others have: east (6), west (1)"


def test_many_values_are_cut_short():
    nodes = [node(f"n{n}", meta={"rack": f"r{n}"}) for n in range(10)]
    (step,) = funnel(
        *decided(cluster(*nodes), job(constraints=(constraint("meta.rack", "=", "x"),)))
    )
    assert step.note == "others have: r0 (1), r1 (1), r2 (1), r3 (1), 6 more"


def test_reasons_name_their_nodes():
    found = reasons(*decided(mixed_cluster(), api()))
    assert [reason.nodes for reason in found] == [
        ["bare-1", "db-1", "db-2"],
        ["web-1", "web-2", "web-3"],
        ["west-1"],
    ]


def test_coverage_accounts_for_every_node_now_and_before_it_runs():
    simulation, agent = cluster(node("a"), node("b"), node("c", eligible=False)), job(type="system")
    before = check_all_nodes(simulation.snapshot, agent, NOW)
    assert [reason.text for reason in coverage(before, before.groups[0]).missing] == [
        "1 not ready",
        "2 suitable but without it for now",
    ]
    after = coverage(*decided(simulation, agent))
    assert (after.covered, after.total, [r.nodes for r in after.missing]) == (2, 3, [["c"]])


def test_only_system_jobs_have_coverage():
    assert coverage(*decided(mixed_cluster(), api())) is None
