import pytest

from schedweb.web.converters import NameConverter
from schedweb.web.templating import filters


@pytest.mark.parametrize(
    ("value", "rule", "written"),
    [(3584, "memory", "3.5 GiB"), (1070, "memory", "1,070 MiB"), (1500, "cpu", "1.5 GHz")],
)
def test_a_rules_amount_is_exact_in_the_pages_units(value, rule, written):
    assert filters.amount(value, rule) == written


@pytest.mark.parametrize(
    ("age", "words"), [(2, "just now"), (3599, "59m ago"), (-90_000, "in 1d"), (-7199, "in 2h")]
)
def test_a_time_is_relative_with_the_exact_one_on_hover(clock, age, words):
    clock.advance(age)
    assert f'title="2027-01-15 08:00:00 UTC">{words}<' in filters.ago(clock.now - age)


@pytest.mark.parametrize("name", ["web", "a/b", ".", "..", "~2F", "%2F", "é ?#"])
def test_any_name_is_one_step_of_a_path(name):
    step = NameConverter().to_url(name)
    assert step.strip(".") and not set(step) & set("/%?# ")  # noqa: PT018
    assert NameConverter().to_python(step) == name
