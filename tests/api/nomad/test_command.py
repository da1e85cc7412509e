"""The real `nomad` command against a live server."""

import os
import re
import subprocess

import pytest

from schedweb.control.services.nodes import nodes_import, nodes_register
from schedweb.formats.inventory import node_id, read_inventory
from tests.api.calling import job_file
from tests.api.nomad.samples import BATCH, CANARY, PARAMETERIZED, PERIODIC, machines, on_tier
from tests.nomad_server import ENVIRONMENT, nomad_program
from tests.storage import INVENTORY, JOB


@pytest.fixture
def nomad(live_server, cluster, admin, nomad_of, work):
    """Run a command, check its exit code, work the queue, and give what it printed."""
    program = nomad_program()
    nodes_register(cluster=cluster, user=None, machines=machines())
    environment = ENVIRONMENT | {
        "PATH": os.defpath,
        "NOMAD_ADDR": live_server.url,
        "NOMAD_TOKEN": nomad_of(admin).token,
    }

    def run(command, text=None, *, code=0, **more):
        done = subprocess.run(
            [program, *command.split()],
            input=text,
            env=environment | more,
            capture_output=True,
            text=True,
            timeout=25,  # less than a blocking query may take, so that a missed wake-up fails
        )
        printed = done.stdout + done.stderr
        assert done.returncode == code, printed
        work()
        return re.sub(" +", " ", printed)

    return run


def first_id(table):
    return re.search(r"^[0-9a-f]{8}\b", table, re.MULTILINE)[0]


def test_validate_is_answered_by_the_server(nomad):
    assert nomad("job validate -", job_file()).strip() == "Job validation successful"
    # Only schedweb knows this key, so the command's own fallback would let it pass.
    wrong = job_file(job='meta { schedweb_gang = "maybe" }')
    assert "schedweb_gang" in nomad("job validate -", wrong, code=1)


def test_plan_prints_the_real_reasons(nomad):
    printed = nomad("job plan -", job_file(count=5, memory=4000, group=on_tier("web")), code=1)

    assert '+ Task Group: "app" (5 create)' in printed
    assert "failed to place 1 allocation" in printed
    assert 'Constraint "${meta.tier} = web": 1 nodes excluded by filter' in printed
    assert 'Dimension "memory" exhausted on 2 nodes' in printed
    assert "web.app: 4 of 5 placed. 0/3 nodes are available: 2 short of memory" in printed


def test_a_job_is_planned_run_changed_and_stopped(nomad):
    nomad("job run -detach -", job_file(count=2))
    assert "(2 ignore)" in nomad("job plan -", job_file(count=2))

    changed = job_file(count=2, image="app:2")
    plan = nomad("job plan -", changed, code=1)
    assert 'Task: "main" (forces create/destroy update)' in plan
    index = re.search(r"Job Modify Index: (\d+)", plan)[1]
    nomad(f"job run -detach -check-index {index} -", changed)
    stale = nomad(f"job run -detach -check-index {index} -", job_file(), code=1)
    assert "conflicting job modify index" in stale
    assert "Job not updated" in stale

    nomad("job scale -detach web 3")
    nomad("job revert -detach web 0")
    history = nomad("job history -p web")
    assert '+/- Count: "2" => "3"' in history
    assert '+/- image: "app:2" => "app:1"' in history

    nomad("job stop -detach web")
    assert "dead (stopped)" in nomad("job status")


def test_a_job_is_shown(nomad):
    text = job_file(count=5, memory=4000, group=on_tier("web"))
    nomad("job run -detach -", text)

    status = nomad("job status we")
    assert "app 1 0 4 0 0 0 0" in status
    assert "Placement Failure" in status
    assert nomad("job allocs web").count("run running") == 4
    assert '"MemoryMB": 4000' in nomad("job inspect web")
    assert nomad("job inspect -hcl web").strip() == re.sub(" +", " ", text).strip()

    allocation = nomad(f"alloc status -verbose {first_id(status.partition('Allocations')[2])}")
    assert "Evaluated Nodes = 3" in allocation
    assert "binpack" in allocation

    evaluation = nomad(f"eval status {first_id(nomad('eval list -status complete'))}")
    assert 'Dimension "memory" exhausted on 2 nodes' in evaluation
    assert "waiting for additional capacity" in evaluation


def test_children_are_launched_and_listed(nomad):
    nomad("job run -", job_file("nightly", job=PERIODIC))
    nomad("job run -", job_file("invoice", job=PARAMETERIZED))

    nomad("job periodic force -detach night")
    nomad("job dispatch -detach -meta customer=acme inv")

    assert re.search(r"nightly/periodic-\d+ running", nomad("job status nightly"))
    assert re.search(r"invoice/dispatch-\S+ running", nomad("job status invoice"))


def test_a_dispatch_is_retried_with_its_token(nomad):
    nomad("job run -", job_file("invoice", job=PARAMETERIZED))
    dispatch = "job dispatch -idempotency-token k -meta customer=acme"

    first, again = nomad(f"{dispatch} -detach invoice"), nomad(f"{dispatch} invoice")

    assert again.splitlines() == first.splitlines()[:1]


def test_canaries_are_promoted(nomad):
    nomad("job run -detach -", job_file(count=2, group=CANARY))
    nomad("job run -detach -", job_file(count=2, group=CANARY, image="app:2"))
    listed = nomad("deployment list")
    assert "requires manual promotion" in listed

    nomad("job promote -detach web")

    assert "app true 2 1 2 2 0" in nomad(f"deployment status {first_id(listed)}")


def test_nodes_are_shown_and_closed(nomad):
    nomad("job run -detach -", job_file(group=on_tier("db")))
    nomad("node eligibility -disable aaaa")

    assert "aaaaaaaa default dc1 a <none> false ineligible ready" in nomad("node status")
    assert "cccccccc-0000" in nomad("node status -verbose")
    assert "100/4000 MHz 256 MiB/8.0 GiB" in nomad("node status ccc")
    assert re.search("^default ", nomad("node pool list"), re.MULTILINE)


def test_the_scheduler_is_configured(nomad):
    nomad("operator scheduler set-config -scheduler-algorithm spread -preempt-batch-scheduler=true")

    printed = nomad("operator scheduler get-config")

    assert "Scheduler Algorithm = spread" in printed
    assert "Preemption Batch Scheduler = true" in printed


def test_the_monitors_follow_the_work_to_its_end(nomad, worker):
    assert "Deployment completed successfully" in nomad("job run -", job_file(count=3))
    assert "Drain complete for node aaaaaaaa" in nomad("node drain -enable -yes aaaa")
    too_big = job_file("report", memory=9000, job=BATCH)
    assert "failed to place all allocations" in nomad("job run -", too_big, code=2)


def test_errors_are_readable(nomad):
    assert "does not serve /v1/vars" in nomad("var list", code=1)
    assert "Permission denied" in nomad("job plan -", job_file(), code=255, NOMAD_TOKEN="wrong")
    assert 'no cluster named "mars"' in nomad("job status", code=1, NOMAD_REGION="mars")


def test_volume_and_plugin_status(nomad, cluster):
    nodes_import(cluster=cluster, user=None, inventory=read_inventory((INVENTORY % 2).encode()))
    nomad("job run -detach -", JOB % 2)
    listed = nomad("volume status")
    assert "data[0] data[0] default ebs true single-node-writer" in listed
    assert "Name = scratch" in nomad(f"volume status -type host {first_id(listed)}")
    one = nomad("volume status -verbose data[1]")
    assert "Nodes Healthy = 3" in one
    assert "zone=b" in one
    assert "main 0 run running" in one
    assert "Nodes Expected = 3" in nomad("plugin status -verbose ebs")
    assert "ebs" in nomad("plugin status")
    assert "CSI Drivers = ebs" in nomad(f"node status -verbose {node_id('store-02')}")
