"""Which processes are running, and who started them."""

from contextlib import suppress
from pathlib import Path


def children_of(process):
    """The ids of the running processes that a `tests.servers.Process` has started."""
    pids = (int(folder.name) for folder in Path("/proc").glob("[0-9]*"))
    return [pid for pid in pids if _running_parent_of(pid) == process.popen.pid]


def is_running(pid):
    return _running_parent_of(pid) is not None


def _running_parent_of(pid):
    """None once it has ended, even if nobody has waited for it yet."""
    with suppress(OSError):
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return None if state == "Z" else int(parent)
