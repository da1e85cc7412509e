import pytest

from schedweb.control.models import Cluster
from schedweb.control.selectors.evaluations import evaluation_get, evaluations_of
from schedweb.control.services.jobs import job_submit
from schedweb.control.services.nodes import nodes_register
from schedweb.control.store.snapshots import snapshot_of
from tests.builders import key


class Driver:
    """Short words for what these tests do to a cluster all the time."""

    def __init__(self, cluster, work):
        self._pk, self.work = cluster.pk, work

    @property
    def row(self):
        return Cluster.objects.get(pk=self._pk)

    @property
    def snapshot(self):
        return snapshot_of(self.row)

    def call(self, service, **arguments):
        return service(cluster=self.row, **{"user": None} | arguments)

    def add(self, *nodes):
        return self.call(nodes_register, machines=nodes)

    def submit(self, job):
        return self.call(job_submit, job=job).evaluation_id

    def run(self, job):
        """Submit, work the queue, and give the evaluation."""
        evaluation_id = self.submit(job)
        self.work()
        return self.evaluation(evaluation_id)

    def evaluation(self, evaluation_id):
        return evaluation_get(self.row, evaluation_id)

    def evaluations(self, job_id=None, **filters):
        """Oldest first."""
        return list(evaluations_of(self.row, job_id and key(job_id)).filter(**filters).reverse())

    def live(self, job_id):
        return [a for a in self.snapshot.allocations_of(key(job_id)).values() if a.live]

    def placed_on(self, job_id):
        return sorted(allocation.node_id for allocation in self.live(job_id))


@pytest.fixture
def drive(work):
    return lambda cluster: Driver(cluster, work)


@pytest.fixture
def main(cluster, drive):
    return drive(cluster)


@pytest.fixture
def metal(reported, drive):
    return drive(reported)
