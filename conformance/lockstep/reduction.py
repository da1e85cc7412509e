"""Shortens a history for as long as it still diverges."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate

from conformance.lockstep.divergence import Divergence
from conformance.lockstep.histories import Event, History
from conformance.lockstep.jobs import Update

Edit = Callable[[History], History]
Trial = Callable[[list[History]], list[Divergence | None]]  # plays them side by side


def reduced(divergence: Divergence, trial: Trial) -> Divergence:
    """Try each edit alone, then those that worked together, until none works."""
    while True:
        history = _as_far_as(divergence)
        edits = [edit for edit in _edits(history) if edit(history) != history]
        alone = trial([edit(history) for edit in edits])
        working = [edit for edit, found in zip(edits, alone, strict=True) if found]
        if not working:
            return divergence
        combined = list(accumulate(working, lambda so_far, edit: edit(so_far), initial=history))
        divergence = min(filter(None, trial(combined[2:]) + alone), key=lambda d: len(d.played))


def _as_far_as(divergence: Divergence) -> History:
    history = divergence.history
    return replace(history, events=history.events[: divergence.played[-1].event + 1])


def _edits(history: History) -> Iterator[Edit]:
    yield from (partial(_without, event) for event in history.events[1:])
    yield from (_one_group, _default_updates, _prompt_machines)


def _without(event: Event, history: History) -> History:
    return replace(history, events=tuple(e for e in history.events if e[:2] != event[:2]))


def _one_group(history: History) -> History:
    return replace(history, job=replace(history.job, groups=history.job.groups[:1]))


def _default_updates(history: History) -> History:
    groups = tuple(replace(group, update=Update()) for group in history.job.groups)
    return replace(history, job=replace(history.job, groups=groups))


def _prompt_machines(history: History) -> History:
    return replace(history, events=tuple(event._replace(starts=True) for event in history.events))
