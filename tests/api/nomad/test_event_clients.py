"""Real clients follow the event stream of a real `schedweb serve`."""

import json
import subprocess
from contextlib import ExitStack
from urllib.parse import urlsplit

import nomad
import pytest

from schedweb.api.nomad.calls import MAX_STREAMS
from tests.api.calling import job_file
from tests.nomad_server import ENVIRONMENT, nomad_program
from tests.servers import Site
from tests.support import eventually

pytestmark = pytest.mark.process


def test_clients_come_and_go_and_the_server_stops_under_them(tmp_path):
    program = nomad_program()
    with Site(tmp_path) as site:
        token, web = site.token(), site.serve()
        http = site.enter_context(web.client(token))
        http.post("/api/v1/clusters/", json={"name": "east"}).raise_for_status()
        route = "/v1/event/stream?region=east&topic=Job&index=1"

        def status():
            with http.stream("GET", route) as response:
                return response.status_code

        with ExitStack() as streams:
            for _ in range(MAX_STREAMS):
                streams.enter_context(http.stream("GET", route)).raise_for_status()
            assert status() == 429
            assert http.get("/v1/jobs?region=east").json() == []
        eventually(lambda: status() == 200)

        mirror = {"name": "copy", "address": web.url, "token": token, "region": "east"}
        http.post("/api/v1/mirrors/", json=mirror | {"interval": 3600}).raise_for_status()
        eventually(lambda: http.get("/api/v1/clusters/copy/mirror/").json()["follows_events"])
        environment = ENVIRONMENT | {"NOMAD_ADDR": web.url, "NOMAD_TOKEN": token}
        command = subprocess.Popen(
            [program, "operator", "api", route], env=environment, stdout=subprocess.PIPE
        )
        site.enter_context(command)
        site.callback(command.kill)
        client = nomad.Nomad("127.0.0.1", port=urlsplit(web.url).port, token=token, region="east")
        reader, done, received = client.event.stream.get_stream(index=1, topic="Job:web")
        reader.start()
        site.callback(done.set)

        client.jobs.register_job({"Job": client.jobs.parse(job_file())})

        assert received.get(timeout=30)["Events"][0]["Payload"]["Job"]["ID"] == "web"
        printed = next(filter(None, map(json.loads, command.stdout)))
        assert printed["Events"][0]["Type"] == "JobRegistered"
        eventually(lambda: http.get("/v1/jobs?region=copy").json())
        done.set()
        reader.join()
        assert web.stop() == 0
        assert command.wait(30) == 0
        assert "Traceback" not in web.output
