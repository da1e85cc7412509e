import pytest

from schedweb.jobspec import JobRefused, read_document
from tests.jobspec.helpers import hcl, refusal


def repeated(block, times, content=""):
    return f'dynamic "{block}" {{for_each = range({times}); content {{{content}}}}}'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (" " * 2**20 + hcl(), "1 MB"),
        ('{"ID": "' + "a" * 2**20 + '"}', "1 MB"),
        ('{"Meta": ' + "[" * 100_000, "64 levels"),
        ("[" + "{}," * 100_001, "200,000 tokens"),
        ('{"Priority": ' + "9" * 5000 + "}", "digits"),
        (hcl(group=repeated("service", 101, repeated("check", 100))), "10,000 blocks"),
        (
            hcl(
                top=f'locals {{big = "{"x" * 10**5}"}}',
                task=repeated("template", 90, "data = local.big"),
            ),
            "limit",
        ),
        (hcl(job=repeated("constraint", 101, "regexp = constraint.value")), "100 different"),
        (hcl(job=f'id = "{"x" * 256}"'), "255 characters"),
    ],
    ids=range(9),
)
def test_a_limit_is_named(text, words):
    assert words in str(refusal(text))


def test_deep_data_is_refused_without_overflowing():
    deep = []
    for _ in range(5000):
        deep = [deep]
    with pytest.raises(JobRefused, match="64 levels"):
        read_document({"TaskGroups": [{"Tasks": [{"Config": {"a": deep}}]}]})


def test_a_flood_of_errors_is_cut_short():
    errors = refusal(hcl(group=";".join(f"wrong{number} = 1" for number in range(500)))).errors
    assert (len(errors), errors[0].line) == (101, 3)
    assert "more errors" in errors[-1].text
