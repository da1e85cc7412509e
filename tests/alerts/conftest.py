import pytest

from schedweb.control.models import Delivery
from schedweb.control.services.alerts.watch import cluster_watch
from tests.alerting import stored_channel
from tests.builders import group, job, node
from tests.control.conftest import Driver


class Night(Driver):
    """A cluster with a channel that waits for a minute, and a clock that the test moves."""

    def __init__(self, cluster, work, clock):
        super().__init__(cluster, work)
        self._clock, self._read = clock, 0
        self.channel = stored_channel(cluster, "on-call", after=60)

    def passes(self, seconds, step=30):
        """Look now, and then at each step. Give the messages that are new."""
        cluster_watch(self.row)
        for _ in range(seconds // step):
            self._clock.advance(step)
            cluster_watch(self.row)
        rows = list(Delivery.objects.filter(channel=self.channel).order_by("pk"))
        new, self._read = rows[self._read :], len(rows)
        return [row.message for row in new]

    def titles(self, seconds, step=30):
        return [message.title for message in self.passes(seconds, step)]

    def overload(self, name="web", **fields):
        """Two of the three fit."""
        self.run(job(name, group(count=3, memory=4000), **fields))


@pytest.fixture
def night_of(work, clock, monkeypatch):
    monkeypatch.setattr("schedweb.control.dispatch.send", lambda *_: None)
    return lambda cluster: Night(cluster, work, clock)


@pytest.fixture
def night(night_of, cluster):
    made = night_of(cluster)
    made.add(node("a", meta={"rack": "r1"}))
    return made
