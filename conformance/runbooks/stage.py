"""A real Nomad with made-up machines, on which a script is run and watched."""

import os
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from conformance.machines import Json
from conformance.shadow.cluster import Cluster
from schedweb.advice.fork import Fork
from schedweb.engine import Snapshot
from schedweb.formats.sources import load_snapshot
from tests.nomad_server import ENVIRONMENT, nomad_program

SECONDS = 300  # for one script

# It leaves the names in a file, and waits until the watcher has seen the nodes and removed it.
_PATCH = """printf '%s\\n' "$@" >naming && mv naming patching
while [ -e patching ]; do sleep 0.05; done
"""


class Run(NamedTuple):
    status: int
    output: str
    fewest: Counter[str]  # by job, the least that were running at any moment
    patched: list[list[str]]  # the names given to each call of PATCH
    occupied: list[str]  # nodes that still had work when they were patched


class Stage(Cluster):
    """Plays the machines while a script runs, and notes what it does to the work."""

    def read(self) -> tuple[Snapshot, Fork]:
        """The cluster and its baseline, as `--cluster ADDRESS` reads them."""
        environment = {"NOMAD_TOKEN": self.nomad.token}
        snapshot = load_snapshot(self.nomad.url, environment=environment).snapshot
        return snapshot, Fork.at_rest(snapshot, time.time(), is_loaded=True)

    def running(self) -> list[Json]:
        return _running(self.allocations())

    def counts(self) -> Counter[str]:
        return Counter(allocation["JobID"] for allocation in self.running())

    def node_states(self) -> dict[str, tuple[str, bool]]:
        return {n["Name"]: (n["SchedulingEligibility"], n["Drain"]) for n in self.get("nodes")}

    def run_script(
        self,
        text: str,
        meanwhile: Callable[[subprocess.Popen[bytes]], None] | None = None,
        *,
        patch: str = "sh patch.sh",
        plays_machines: bool = True,
    ) -> Run:
        """`meanwhile` is called again and again while it runs, before the machines act."""
        fewest, patched, occupied = self.counts(), [], list[str]()
        with tempfile.TemporaryDirectory() as name:
            folder, deadline = Path(name), time.monotonic() + SECONDS
            process, asking = self._start(folder, text, patch), folder / "patching"
            try:
                while process.poll() is None and time.monotonic() < deadline:
                    if meanwhile:
                        meanwhile(process)
                    seen = self.allocations()  # counted before its replacements are started
                    fewest &= Counter(each["JobID"] for each in _running(seen))
                    self._run_machines(seen if plays_machines else [])
                    if asking.exists():
                        patched.append(asking.read_text().splitlines())
                        occupied += {a["NodeName"] for a in self.running()} & {*patched[-1]}
                        asking.unlink()
                    time.sleep(0.1)
            finally:
                asking.unlink(missing_ok=True)
                process.terminate()
                process.wait()
            self.settle()
            return Run(
                process.returncode, (folder / "output").read_text(), fewest, patched, occupied
            )

    def _start(self, folder: Path, text: str, patch: str) -> subprocess.Popen[bytes]:
        (folder / "runbook.sh").write_text(text)
        (folder / "patch.sh").write_text(_PATCH)
        environment = ENVIRONMENT | {
            "PATH": f"{Path(nomad_program()).parent}{os.pathsep}{os.environ['PATH']}",
            "NOMAD_ADDR": self.nomad.url,
            "NOMAD_TOKEN": self.nomad.token,
            "PATCH": patch,
            "POLL": "0.2",
            "PATIENCE": "20",
        }
        with (folder / "output").open("w") as output:
            return subprocess.Popen(
                ["sh", "runbook.sh"],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )


def _running(allocations: list[Json]) -> list[Json]:
    return [a for a in allocations if (a["DesiredStatus"], a["ClientStatus"]) == ("run", "running")]
