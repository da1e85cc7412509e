from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.worker import turn
from schedweb.engine import PartSize
from tests.builders import group, job, node


def test_an_evaluation_that_runs_out_of_time_is_retried_ever_later(main, clock, settings):
    main.add(node("a"))
    settings.EVALUATION_SECONDS = -1
    main.run(job("web"))
    for failures, delay in enumerate([10, 20, 40, 80, 160, 300, 300], 1):
        assert "ran out of time" in cluster_faults(main.row)[0]
        clock.advance(delay - 1)
        main.work()
        assert len(main.evaluations("web", status="failed")) == failures
        clock.advance(1)
        main.work()
    settings.EVALUATION_SECONDS = 20
    clock.advance(300)
    main.work()
    assert (main.placed_on("web"), cluster_faults(main.row)) == (["a"], [])


def test_a_retry_that_has_made_progress_is_not_put_off_any_longer(
    main, clock, settings, monkeypatch
):
    monkeypatch.setattr(turn, "PART_SIZE", PartSize(placements=4, seconds=60))
    monkeypatch.setattr(turn, "TURN_SECONDS", 0)
    main.add(node("a"))
    settings.EVALUATION_SECONDS = -1
    main.run(job("web", group(count=10)))
    clock.advance(10)
    settings.EVALUATION_SECONDS = 20
    turn.take_turn(main.row.pk)
    settings.EVALUATION_SECONDS = -1
    main.work()
    assert (len(main.live("web")), len(main.evaluations("web", status="failed"))) == (4, 2)
    settings.EVALUATION_SECONDS = 20
    clock.advance(10)
    main.work()
    assert (len(main.live("web")), cluster_faults(main.row)) == (10, [])
