"""Every route of the site, by every method, as every kind of caller."""

import re

import pytest

from tests.access.teams import team_user
from tests.access.walking import METHODS, Caller, Entry, admin_urls, all_routes
from tests.world import IN_ANNEX, IN_SOURCES, NOMAD_TOKEN, build_world

CALLERS = ["anonymous", "machine", "viewer", "operator", "limited", "admin"]
UNSEEN = {
    "anonymous": [IN_SOURCES, IN_ANNEX, "annex"],
    "machine": [IN_ANNEX],
    "viewer": [IN_SOURCES, "aHVudGVyMg"],  # the payload, in base64
    "limited": [IN_ANNEX, "annex"],
}
_QUESTIONS = {"whatif", "sweep"}
_SIGNING_IN = ("/sign-in/", "/sign-out/", "/admin/login/")


@pytest.fixture
def caller_named(db):
    world = build_world()
    return lambda name: Caller(name, world)


def test_the_table_knows_every_route(caller_named):
    entries = [*caller_named("admin").table, *(Entry("GET", url) for url in admin_urls())]
    unknown = set(all_routes()) - {entry.route for entry in entries}
    assert not unknown, "Say in routes.txt who may use these."


@pytest.mark.parametrize("name", CALLERS)
@pytest.mark.slow
def test_a_caller_can_do_what_the_table_says_and_no_more(caller_named, name):
    caller = caller_named(name)
    faults = [
        f"{entry.method} {entry.url} ({answer.status}): {fault}"
        for entry, answer, judge in _walk(caller)
        for fault in (*judge(entry, answer, name), *_leaks(answer, name))
    ]
    assert not faults, "\n".join(faults)


@pytest.mark.slow
def test_a_higher_role_in_another_cluster_gives_a_viewer_nothing_here(db):
    world = build_world()
    caller = Caller("viewer", world, team_user("viewer", "viewer@*", "admin@annex"))
    faults = []
    for entry in caller.table:
        judge, answer = _allowed if "viewer" in entry.callers else _refused, caller.send(entry)
        found = (*judge(entry, answer, "viewer"), *_leaks(answer, "viewer"))
        faults += [f"{entry.method} {entry.url} ({answer.status}): {fault}" for fault in found]
    assert not faults, "\n".join(faults)


@pytest.mark.slow
def test_a_cluster_that_one_may_not_see_is_like_one_that_is_not_there(caller_named, clock):
    caller = caller_named("limited")

    def ask(entry, cluster):
        url = re.sub("/(main|lab|live)/", f"/{cluster}/", entry.url)
        url += f"{'&' if '?' in url else '?'}region={cluster}" * url.startswith("/v1/")
        answer = caller.send(entry._replace(url=url))
        return answer._replace(text=re.sub(rf"{cluster}|\w{{64}}", "", answer.text))

    for entry in caller.table:
        if re.search("/(main|lab|live)/|^/v1/(?!regions)", entry.url):
            assert ask(entry, "annex") == ask(entry, "nowhere"), entry


@pytest.mark.slow
def test_another_site_cannot_use_a_browsers_session(caller_named):
    caller = caller_named("admin")
    for entry in [*caller.table, *(Entry("POST", url) for url in admin_urls())]:
        if entry.method != "GET":
            answer = caller.send(entry, as_other_site=True)
            assert (answer.status, answer.changed) == (403, set()), entry


def _walk(caller):
    """The table's requests, then each route by the methods that the table does not name."""
    routes = {}
    for entry in caller.table:
        routes.setdefault(entry.route, {}).setdefault(entry.method, entry)
        yield entry, caller.send(entry), _allowed if caller.name in entry.callers else _refused
    for named in routes.values():
        example = named.get("GET") or next(iter(named.values()))
        reads = "GET" in named and caller.name in example.callers
        for method in METHODS:
            if method not in named and not (method == "HEAD" and reads):
                entry = example._replace(method=method)
                yield entry, caller.send(entry), _ignored if reads else _refused
    for url in admin_urls() if caller.name != "admin" else ():  # tests/control/admin is the admin
        for method in ("GET", "POST"):
            yield Entry(method, url), caller.send(Entry(method, url)), _refused


def _allowed(entry, answer, name):
    if entry.url.startswith(_SIGNING_IN):
        return
    if answer.refused or answer.status >= 400:
        yield "should work"
    if answer.changed and entry.method == "GET":
        yield f"changed {answer.changed}"
    only_asks = answer.changed <= _QUESTIONS and not re.search(
        "DELETE|/(delete|cancel)/", str(entry)
    )
    if answer.changed and not only_asks and answer.audited != [name]:
        yield f"changed {answer.changed}, and the audit trail does not say who did"


def _refused(entry, answer, name):
    absent = answer.status == 404 and not entry.callers
    if answer.changed or not (answer.refused or absent or answer.status == 405):
        yield f"should be refused, and changed {answer.changed or 'nothing'}"


def _ignored(entry, answer, name):
    """A page that takes no form may answer a POST as it would a GET."""
    if entry.is_api or answer.changed or answer.status not in (200, 302):
        yield from _refused(entry, answer, name)


def _leaks(answer, name):
    unseen = [*UNSEEN.get(name, ()), NOMAD_TOKEN]
    return [f"shows {secret}" for secret in unseen if secret in answer.text]
