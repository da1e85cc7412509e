import pytest

from schedweb.web.converters import NameConverter
from schedweb.web.templating import filters


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("with 4,096 MB free", "with 4 GiB free"),
        (
            "512 MB short of memory: 3,584 MB free, 4,096 wanted",
            "512 MiB short of memory: 3.5 GiB free, 4 GiB wanted",
        ),
        ("lacked 1,500 MHz of cpu", "lacked 1.5 GHz of cpu"),
        ("in use by web (4,096 MB of memory)", "in use by web (4 GiB of memory)"),
        ('fail ${meta.size} = "500 MB"', 'fail ${meta.size} = "500 MB"'),
        ("${device.attr.memory} >= 500 MB", "${device.attr.memory} >= 500 MB"),
    ],
)
def test_amounts_are_in_the_pages_units_but_users_values_are_left(text, written):
    assert filters.units(text) == written


def test_an_amount_is_kept_on_one_line_and_the_rest_is_text():
    marked = filters.unbroken_units("<b> lacks 512 MB")
    assert marked == '&lt;b&gt; lacks <span class="nowrap">512 MiB</span>'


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
