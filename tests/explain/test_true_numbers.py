"""The numbers in a shortage's sentences are true. A page rounds only where that cannot mislead."""

import random
import re
from fractions import Fraction

import pytest

from schedweb.domain.job import VolumeRequest
from schedweb.domain.units import Units
from schedweb.engine.operations.decide import check_all_nodes
from schedweb.engine.state.change import Change
from schedweb.explain.funnel import funnel
from schedweb.explain.headline import headline
from schedweb.explain.misses import misses
from schedweb.explain.verdicts import NodeVerdicts, first_failure_notes
from schedweb.explain.why_not import why_not
from tests.builders import NOW, cluster, constraint, group, job, node
from tests.explain.scenes import decided, reserve

SCALES = {"": 1, "MB": 1, "MiB": 1, "GiB": 1024, "TiB": 1024**2, "MHz": 1, "GHz": 1000}


def numbers_in(text):
    found = re.findall(r"([0-9][0-9,.]*) ([MGT]i?B|[MG]Hz|)", text)
    return [Fraction(number.replace(",", "")) * SCALES[unit] for number, unit in found]


def about(number, units):
    return pytest.approx(number, rel=0.005) if units is Units.PAGE and number >= 10_000 else number


def some_amount(generator):
    """Mostly on or just beside a round number, where rounding would mislead."""
    step = generator.choice([1, 250, 256, 1000, 1024, 1024**2])
    return 100 + generator.randrange(step) * generator.randrange(2) + step * generator.randrange(9)


@pytest.mark.parametrize("units", Units)
@pytest.mark.parametrize("resource", ["cpu", "memory", "disk"])
@pytest.mark.slow
def test_every_number_in_a_shortage_is_true(resource, units):
    generator = random.Random(resource)
    for _ in range(60):
        free = generator.choice([some_amount(generator), 4070, 1024, 3584])
        short = generator.choice([some_amount(generator), 1, 26, 1070, 2048])
        simulation = cluster(node("n", **{resource: free}))
        record, failed = decided(simulation, job("web", group(**{resource: free + short})))

        answer = why_not(record, failed, "n", units)
        (verdict,) = answer.verdict.failures
        assert numbers_in(verdict.message) == numbers_in(answer.text)
        assert numbers_in(verdict.message) == [about(n, units) for n in (short, free, free + short)]
        assert numbers_in(verdict.message)[1] < numbers_in(verdict.message)[2]
        (step,) = funnel(record, failed, units=units)
        assert numbers_in(step.label) == [about(free + short, units)]
        assert numbers_in(step.note) == numbers_in(headline(record, units)) == [about(short, units)]
        assert numbers_in(misses(record, failed, units)[0].text) == [about(short, units)]


@pytest.mark.parametrize(
    ("number", "beside", "text"),
    [
        (1070, 0, "1,070 MiB"),
        (891_808, 0, "870.91 GiB"),
        (16_383, 0, "16,383 MiB"),
        (19_999, 20_000, "19,999 MiB"),
        (20_000, 300, "19.53 GiB"),
        (2 * 1024**2 - 2000, 0, "2,046.05 GiB"),
    ],
)
def test_a_page_rounds_a_long_amount_unless_that_would_mislead(number, beside, text):
    assert Units.PAGE.write(number, "MB", beside) == text


@pytest.mark.parametrize(
    ("units", "message"),
    [
        (Units.PAGE, "26 MiB short of memory: 4,070 MiB free, 4 GiB wanted"),
        (Units.JOB_FILE, "26 MB short of memory: 4,070 MB free, 4,096 wanted"),
    ],
)
def test_each_surface_has_its_units(units, message):
    record, failed = decided(cluster(node("n", memory=4070)), job("web", group(memory=4096)))
    assert NodeVerdicts(record, failed, units=units)[0].failures[0].message == message


def test_an_overcommitted_node_is_not_said_to_have_nothing_free_and_lack_more_than_is_wanted():
    simulation = cluster(node("n", memory=1000))
    simulation.submit(job("resident", group(memory=1000)))
    shrunk = simulation.snapshot.apply(Change.of(node("n", memory=900)))
    record = check_all_nodes(shrunk, job("web"), NOW)
    (verdict,) = NodeVerdicts(record, record.groups[0])[0].failures
    assert verdict.message == "400 MB short of memory: 100 MB overcommitted, 300 wanted"


def test_a_users_own_value_is_never_converted():
    asked = job("web", group(constraints=(constraint("meta.size", "=", "a 2,048 MB disk"),)))
    record, failed = decided(cluster(node("n")), asked)
    assert '"a 2,048 MB disk"' in why_not(record, failed, "n", Units.PAGE).text


def test_a_short_note_names_the_reservation_that_has_the_room():
    simulation = cluster(node("n", memory=1200))
    reserve(simulation)
    _, failed = decided(simulation, job("web"))
    note = "short of memory; room is held by reservation spare"
    assert first_failure_notes(failed) == {0: ("shortage", note)}


@pytest.mark.parametrize(("count", "index"), [(1, 0), (2, 1)])
def test_why_not_says_which_index_it_judged(count, index):
    simulation = cluster(node("a", volumes={"data[0]": False}), node("b"))
    volumes = (VolumeRequest("data", source="data", per_alloc=True),)
    record, judged = decided(simulation, job("db", group(count=count, volumes=volumes)))
    assert f"The verdicts are for app[{index}];" in why_not(record, judged, "b").text
