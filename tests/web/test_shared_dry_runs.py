"""The dry runs that no budget pays for are not repeated for each view."""

from unittest.mock import Mock

from schedweb.control.selectors import shortfalls
from tests.builders import group, job, node
from tests.web.reading import text_of


def test_views_share_a_dry_run_until_the_cluster_or_time_moves_on(clock, main, client, monkeypatch):
    main.add(node("a"))
    main.run(job("big", group(memory=900_000)))
    evaluate = Mock(wraps=shortfalls.evaluate)
    monkeypatch.setattr(shortfalls, "evaluate", evaluate)

    def runs_after_views():
        for path in ("", "queue/", ""):
            assert "870.91 GiB short" in text_of(client.get(f"/c/main/{path}"))
        return evaluate.call_count

    assert runs_after_views() == 1
    main.add(node("b"))
    assert runs_after_views() == 2
    clock.now += shortfalls.CACHED_SECONDS
    assert runs_after_views() == 3
