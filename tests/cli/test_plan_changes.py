import pytest

from tests.api.calling import job_file
from tests.cli.test_plan import documents, plan


@pytest.fixture
def versions(tmp_path):
    """Plan a job of 5, and then that text as its next version."""

    def planned(text, *options):
        old, new = tmp_path / "old.hcl", tmp_path / "new.hcl"
        old.write_text(job_file(count=5))
        new.write_text(text)
        return plan(old, new, *options)

    return planned


def test_renaming_the_only_group_says_first_what_it_stops(versions):
    renamed = job_file(count=5).replace('"app"', '"new"')
    output = versions(renamed).stdout

    assert output.index("It stops 5 running allocations of app.") < output.index("web.new: 5 of 5")
    assert documents(versions(renamed, "--json"))[1]["impact"]["stops"] == 5


def test_a_change_that_may_be_a_secret_shows_only_when_asked_for(versions):
    text = job_file(count=5, memory=300, image="hunter2")
    usual, asked = versions(text).stdout, versions(text, "--diff").stdout

    assert 'group "app" / task "main" / resources / memory: 256 -> 300' in usual
    assert "hunter2" not in usual + versions(text, "--json").stdout
    assert "config / image: app:1 -> hunter2" in asked
    assert '+      config { image = "hunter2" }' in asked
