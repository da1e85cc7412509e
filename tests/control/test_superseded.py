import pytest

from schedweb.control import models
from schedweb.control.services.retention import DAY, prune_everything
from schedweb.domain.job import Periodic, UpdatePolicy
from tests.builders import group, job, node


@pytest.mark.parametrize(
    "fields",
    [{"type": "batch", "periodic": Periodic(("@yearly",))}, {}],
    ids=["periodic", "updated in place"],
)
def test_what_is_replaced_ages_from_then_and_not_from_its_making(clock, main, fields):
    def submit(version):
        main.submit(version)
        main.work()

    def kept():
        prune_everything()
        rows = (models.JobVersion, models.Deployment)
        return [model.objects.filter(version=0).count() for model in rows]

    main.add(node("a"))
    submit(job("web", group(update=UpdatePolicy()), **fields))
    clock.advance(8 * DAY)
    before = kept()
    submit(job("web", group(update=UpdatePolicy()), priority=60, **fields))
    clock.advance(6 * DAY)
    assert kept() == before
    clock.advance(2 * DAY)
    assert kept() == [0, 0]
