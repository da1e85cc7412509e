import pytest

from schedweb.jobspec import JobRefused, job_source, parse_job, read_document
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
        (hcl(group=repeated("service", 251, repeated("check", 100))), "500,000 steps"),
        ('{"Spreads": [' + "{}," * 25_000 + "{}]}", "25,000 blocks"),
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
    ids=range(10),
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


@pytest.mark.parametrize(
    ("place", "setting", "most"),
    [
        ("task", "resources {cpu = @}", 10**12),
        ("task", "resources {memory = @}", 10**12),
        ("task", "resources {memory_max = @}", 10**12),
        ("task", "resources {cores = @}", 100_000),
        ("task", 'resources {device "gpu" {count = @}}', 100_000),
        ("group", "ephemeral_disk {size = @}", 10**12),
    ],
)
def test_a_size_that_no_machine_has_is_refused(place, setting, most):
    def text(size):
        return hcl(**{place: setting.replace("@", str(size))})

    assert not parse_job(job_source(text(most)), validate=True).errors
    (error,) = refusal(text(2**63 - 1)).errors
    assert f"{most:,}, not" in error.text


def test_such_a_size_in_a_job_that_nomad_holds_is_cut_to_the_limit():
    document = parse_job(job_source(hcl(task=f"resources {{cpu = {2**63 - 1}}}"))).document
    job, warnings = read_document(document, lenient=True)
    assert (job.groups[0].tasks[0].cpu, len(warnings)) == (10**12, 1)
