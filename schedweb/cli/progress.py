"""Showing how far the reading of a live Nomad has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn


@contextmanager
def reading_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Bars on a terminal; elsewhere a line for each step. Both go to standard error."""
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn())
    tasks: dict[str, TaskID] = {}
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:

        def report(what: str, done: int, total: int) -> None:
            if what not in tasks:
                tasks[what] = bars.add_task(f"Reading {what}", total=None)
                if not console.is_terminal:
                    console.print(f"Reading {what}...")
            bars.update(tasks[what], completed=done, total=total or None)

        yield report
