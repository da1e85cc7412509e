from tests.builders import node
from tests.engine.test_lifecycle import running, versions, web
from tests.engine.test_rollouts import add, down


def test_what_served_gets_scarce_room_before_a_canary_does():
    simulation = running(web(count=1), node("a"))
    simulation.submit(web("2", count=1, canary=1))
    add(simulation, node("small", memory=400))
    down(simulation, "a")
    assert versions(simulation) == {0: 1}
    add(simulation, node("b"))
    assert versions(simulation) == {0: 1, 1: 1}
