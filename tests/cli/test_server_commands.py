"""`token`, `link`, `check`, and the ways in which `serve` and `worker` refuse to start."""

import socket
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from schedweb.cli.main import app
from schedweb.cli.token import RoleName
from schedweb.control import models
from schedweb.control.services.jobs import job_submit
from schedweb.control.services.nodes import nodes_register
from schedweb.control.services.tokens import token_authenticate
from schedweb.control.services.users import sign_in_link_use
from tests.builders import job, node


@pytest.fixture
def run(db, monkeypatch):
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")  # the commands overwrite it
    monkeypatch.setattr("django.setup", lambda **_: None)  # done already
    return lambda *arguments: CliRunner().invoke(app, arguments)


def test_the_command_knows_its_version():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"schedweb {version('schedweb')}\n"


def test_the_command_offers_every_role():
    assert sorted(RoleName) == sorted(models.Role.values)


def test_token_makes_the_user_and_prints_only_the_token(run, cluster):
    done = run("token", "ci", "--role", "operator", "--cluster", "main", "--days", "30")
    user = token_authenticate(done.stdout.removesuffix("\n"))
    assert (user.username, user.role, list(user.clusters.all())) == ("ci", "operator", [cluster])
    assert models.Token.objects.get().expires_at is not None


def test_a_lesser_token_leaves_the_user_alone_and_a_greater_one_says_what_it_did(run, operator):
    lesser = token_authenticate(run("token", "operator", "--role", "viewer").stdout.strip())
    assert (lesser.role, lesser.token_role) == ("operator", "viewer")
    greater = run("token", "operator", "--role", "admin")
    assert token_authenticate(greater.stdout.strip()).is_staff
    assert "now has the role admin" in greater.stderr


def test_a_machine_token_needs_its_nodes_or_the_word_for_all(run, cluster):
    nodes_register(cluster=cluster, user=None, machines=[node("a"), node("b")])
    command = ("token", "agent", "--role", "machine", "--cluster", "main")
    refused = run(*command)
    assert (refused.exit_code, "--all-nodes" in refused.stderr) == (2, True)
    assert not models.User.objects.exists()
    for options in (("--node", "a"), ("--node", "a", "--node", "b"), ("--all-nodes",)):
        assert run(*command, *options).exit_code == 0
    made = models.Token.objects.order_by("pk")
    assert [token.reach for token in made] == ["main/a", "main/a, main/b", "all nodes"]


def test_link_prints_a_link_that_signs_in(run, admin):
    printed = run("link", "--url", "http://localhost:9000/").stdout.strip()
    assert sign_in_link_use(printed.removeprefix("http://localhost:9000/sign-in/")[:-1]) == admin


def test_check_exits_with_1_when_work_is_stuck(run, clock, cluster):
    job_submit(cluster=cluster, user=None, job=job("web"))
    assert run("check").exit_code == 0
    clock.advance(60)
    done = run("check", "--cluster", "main")
    assert (done.exit_code, "still pending" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (("token", "nobody"), "Give --role"),
        (("link", "nobody"), "no user"),
        (("check", "--cluster", "nowhere"), "no cluster named"),
        (("serve", "--bind", "8000"), "HOST:PORT"),
        (("worker",), "needs REDIS_URL"),
    ],
)
def test_a_command_that_cannot_go_on_says_why(run, arguments, hint):
    done = run(*arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert hint in done.stderr


def test_serve_says_when_its_port_is_taken(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run("serve", "--bind", f"127.0.0.1:{taken.getsockname()[1]}")
    assert (done.exit_code, "Choose another address" in done.stderr) == (2, True)
