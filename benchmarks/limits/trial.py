"""What a row is given: its size, an installation of its own, and ways to state its bounds."""

import os
from contextlib import suppress
from pathlib import Path

from benchmarks.served import Served
from schedweb.cli.startup import start_django
from tests.servers import Process, Site


class Trial:
    """One run of one row, in a process of its own. Whatever it starts ends with it."""

    def __init__(self, site: Site, scale: float, postgres: bool, timed: bool) -> None:
        self.site, self.scale, self.postgres, self.timed = site, scale, postgres, timed
        self.processes: list[Process] = []  # the web server first, then any worker
        self.database: Process | None = None
        self.checked = self.missed = 0

    def size(self, full: int) -> int:
        return max(round(full * self.scale), 1)

    def serve(self, **settings: str) -> Served:
        """Start `schedweb serve`, and on PostgreSQL a worker too."""
        self._install(settings)
        served = Served(self.site)
        self.processes = [served.server, *([self.site.worker()] if self.postgres else [])]
        return served

    def start_django(self, **settings: str) -> None:
        """Use the database from this process. Import `schedweb.control` only after this."""
        self._install(settings)
        os.environ.update(self.site.environment)
        start_django()

    def note(self, what: str, value: float, unit: str = "") -> None:
        """Show a figure that has no bound."""
        print(f"  {'':6} {what}: {_amount(value, unit)}", flush=True)

    def at_most(self, what: str, value: float, bound: float, unit: str = "") -> None:
        figure = f"{what}: {_amount(value, unit)} (at most {_amount(bound, unit)})"
        if unit in ("s", "ms") and not self.timed:
            self.checked += 1
            self.note(what, value, unit)
        else:
            self.expect(figure, value <= bound)

    def expect(self, what: str, holds: bool) -> None:
        self.checked, self.missed = self.checked + 1, self.missed + (not holds)
        print(f"  {'ok' if holds else 'FAILED':6} {what}", flush=True)

    def cpu_seconds(self) -> float:
        """Used so far by the server, any worker, and the processes that they have started."""
        ticks = sum(sum(map(int, fields[11:15])) for _, fields in self._running())
        return ticks / os.sysconf("SC_CLK_TCK")

    def megabytes(self, field: str = "VmHWM") -> float:
        """The peak memory of the largest of those processes; with `VmRSS`, its present one."""
        statuses = ((folder / "status").read_text() for folder, _ in self._running())
        return max(int(s.split(f"{field}:")[1].split()[0]) for s in statuses if field in s) / 1024

    def forget_peaks(self) -> None:
        """Have `megabytes` count from now."""
        for folder, _ in self._running():
            (folder / "clear_refs").write_text("5")

    def _install(self, settings: dict[str, str]) -> None:
        self.site.environment |= settings
        if self.postgres and not self.site.environment["DATABASE_URL"]:
            self.database = self.site.use_postgres(durable=True)
            self.site.use_redis()

    def _running(self) -> list[tuple[Path, list[str]]]:
        """Each one's folder in /proc, with the fields of its `stat` that follow its name."""
        sessions, found = {process.popen.pid for process in self.processes}, []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):  # it has just ended
                fields = stat.read_text().rpartition(")")[2].split()
                if int(fields[3]) in sessions:
                    found.append((stat.parent, fields))
        return found


def _amount(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number} {unit}".rstrip()
