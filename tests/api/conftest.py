import pytest

from tests.api.calling import Api


@pytest.fixture
def api(api_of, admin, cluster):
    return Api(api_of(admin))


@pytest.fixture
def metal(api_of, admin, reported):
    return Api(api_of(admin), reported.name)


@pytest.fixture
def as_viewer(api_of, viewer, cluster):
    return Api(api_of(viewer))
