import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schedweb.domain.errors import Refused
from schedweb.formats.nomad.filters import read_filter, required_values

JOB = {
    "ID": "web-1",
    "ParentID": "",
    "Priority": 50,
    "Stop": False,
    "Periodic": None,
    "Datacenters": ("east", "west"),
    "Meta": {"team.name": "shop", "tier": "a b"},
    "TaskGroups": [{"Name": "app", "Count": 2}, {"Name": "idle", "Count": 0}],
}


@pytest.mark.parametrize(
    ("expression", "holds"),
    [
        ('ID == "web-1"', True),
        ("ID != `web-1`", False),
        ("Priority == 50 and Stop == false", True),
        ('ParentID == "" and Periodic is not nil', False),
        ("ParentID is empty and Meta is not empty", True),
        ('"east" in Datacenters', True),
        ('"eas" in Datacenters', False),
        ('"tier" not in Meta', False),
        ('ID contains "eb"', True),
        ('ID not matches "^web-[0-9]+$"', False),
        ('Meta["team.name"] == "shop" and "/Meta/tier" == "a b"', True),
        ('Meta.owner == "x"', False),
        ('Meta.owner != "x"', True),
        ('TaskGroups.1.Name == "idle"', True),
        ("any TaskGroups as group { group.Count == 0 }", True),
        ("all TaskGroups as group { group.Count == 0 }", False),
        ("Stop == false or Stop == true and Priority == 1", True),
        ("(Stop == false or Stop == true) and Priority == 1", False),
        ("not Stop == true and not (Priority == 1)", True),
    ],
)
def test_expressions(expression, holds):
    assert read_filter(expression)(JOB) is holds


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("Priority > 5", 'has > where it needs "=="'),
        ('ID == "web', "needs a field or a value"),
        ("(ID == a", 'ends where it needs "\\)"'),
        ("ID == a b", "has b where"),
        ('ID matches "("', "bad regular expression"),
        ('ID == "\\q"', "bad escape"),
        ('ID matches "\\ud800"', "bad escape"),
        ("Colour == red", "The fields are: ID, ParentID"),
        ("(" * 100, "nested"),
        ("ID == " + "a" * 5000, "longer than"),
        ("any Meta as a { any Meta as b { any Meta as c { a == b } } }", "nested"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals_name_their_cause(expression, cause):
    with pytest.raises(Refused, match=cause):
        read_filter(expression)(JOB)


WORDS = 'ID Meta TaskGroups == != in not is nil matches any as and ( ) [ ] { } . " ` "a" 1'


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=7))
def test_any_run_of_words_is_answered_or_refused(words):
    try:
        answer = read_filter(" ".join(words))(JOB)
    except Refused:
        return
    assert isinstance(answer, bool)


@pytest.mark.parametrize(
    ("expression", "required"),
    [
        ('A == "x" and B == 2 and C != "z" and Meta.k == v', {"A": "x", "B": "2"}),
        ('A == "x" and (B == 1 or B == 2)', {"A": "x"}),
        ('A == "x" and B == 1 or C == 2 and D == 3', {}),
        ('not A == "x" and any L as i { i == 1 }', {}),
    ],
)
def test_only_what_every_match_must_have_is_required(expression, required):
    assert required_values(expression) == required
