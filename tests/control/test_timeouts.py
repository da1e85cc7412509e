from schedweb.control.selectors.invariants import cluster_faults
from tests.builders import job, node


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
