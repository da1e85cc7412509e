"""The API's group follows the domain's."""

from schedweb.domain.job import Group
from tests.api.calling import Api
from tests.builders import group, job
from tests.control.conftest import drive, main  # noqa: F401


def test_a_group_has_every_field_but_its_fingerprint(main, api_of, operator):  # noqa: F811
    main.run(job("web", group(scaling=(1, 5), migrate_max_parallel=3)))
    (shown,) = Api(api_of(operator)).get("jobs/web/")["groups"]
    assert set(shown) == {*Group.__struct_fields__, "distinct_hosts"} - {"fingerprint"}
    assert (shown["scaling"], shown["migrate_max_parallel"]) == ([1, 5], 3)
