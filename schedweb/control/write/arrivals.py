"""Lets a worker that has run out of work hear at once of more that its own process has queued."""

import threading

_arrival = threading.Condition()
_cluster_ids: set[int] = set()  # with work queued since a worker last asked


def announce(cluster_id: int) -> None:
    with _arrival:
        _cluster_ids.add(cluster_id)
        _arrival.notify_all()


def only_for(cluster_id: int, seconds: float) -> bool:
    """Wait that long at most for work. Say whether some came, and none for any other cluster."""
    with _arrival:
        _arrival.wait_for(lambda: _cluster_ids, seconds)
        is_only = _cluster_ids == {cluster_id}
        _cluster_ids.clear()
    return is_only
