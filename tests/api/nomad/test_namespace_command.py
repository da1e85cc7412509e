"""The real `nomad namespace` command against a live server."""

import subprocess

from schedweb.control.services.namespaces import namespace_apply
from schedweb.domain.namespace import Permitted
from tests.nomad_server import ENVIRONMENT, nomad_program


def test_namespaces_are_listed_and_shown(live_server, cluster, admin, nomad_of):
    fields = {"description": "No containers", "drivers": Permitted(denied=("docker",))}
    namespace_apply(cluster=cluster, user=None, name="locked", fields=fields)
    environment = ENVIRONMENT | {
        "NOMAD_ADDR": live_server.url,
        "NOMAD_TOKEN": nomad_of(admin).token,
    }

    def run(*words):
        command = [nomad_program(), "namespace", *words]
        return " ".join(subprocess.check_output(command, env=environment, text=True).split())

    assert "locked No containers" in run("list")
    assert "Disabled Drivers = docker" in run("status", "lock")
