from schedweb.domain.job import Port
from schedweb.explain.misses import kept_out, misses
from tests.builders import cluster, group, job, node
from tests.explain.scenes import api, decided, mixed_cluster, reserve


def test_the_nearest_come_first_with_their_shortfalls():
    assert [miss.text for miss in misses(*decided(mixed_cluster(), api()))] == [
        "web-3 lacks 512 MB of memory. It is too small even when empty.",
        "web-2 lacks 2,096 MB of memory. It is too small even when empty.",
        "web-1 lacks 3,192 MB of memory. In use by api.web (4,096 MB of memory).",
    ]


def test_it_names_those_who_hold_much_of_what_is_short():
    simulation = cluster(node("a"))
    simulation.submit(job("db", group(count=2, memory=2000)))
    simulation.submit(job("cruncher", group(cpu=3000, memory=10)))
    reserve(simulation, memory=3000)
    record, app = decided(simulation, job("web", group(memory=2000)))
    (miss,) = misses(record, app)
    assert miss.text == (
        "a lacks 818 MB of memory. In use by 2 allocations of db.app (4,000 MB of memory) "
        "and reservation spare (3,000 MB of memory)."
    )
    assert [(h.job, h.reservation) for h in miss.holders] == [("db", ""), ("", "spare")]
    assert kept_out(record, app)[0].text.endswith("on a until it is used or released.")


def test_holders_are_not_blamed_when_the_node_is_too_small_anyway():
    simulation = cluster(node("a"))
    simulation.submit(job("db"))
    (miss,) = misses(*decided(simulation, job("web", group(memory=20_000))))
    assert miss.text.endswith("It would not fit even without db.app (300 MB of memory).")


def test_a_static_port_names_who_has_it():
    simulation, http = cluster(node("a")), (Port("http", static=80),)
    simulation.submit(job("proxy", group(ports=http)))
    (miss,) = misses(*decided(simulation, job("web", group(ports=http))))
    assert miss.text == "a: port 80 is taken by proxy.app."


def test_a_node_at_its_cap_names_everyone_there():
    simulation = cluster(node("a", max_allocs=1))
    simulation.submit(job("db"))
    (miss,) = misses(*decided(simulation, job()))
    assert miss.text == "a: it has as many allocations as it allows. In use by db.app."
