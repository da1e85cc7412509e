"""Scripts that are interrupted, or find the cluster changed; and one with hostile names."""

import json
import signal
import subprocess
from collections.abc import Iterator

from conformance import machines
from conformance.runbooks.stage import Stage
from conformance.runbooks.trials import APART, planned_waves
from conformance.shadow.jobs import NO_ROLLOUT, Job
from schedweb.advice.fixes.search import find_fixes
from schedweb.advice.runbooks.fixes import fix_runbook
from schedweb.advice.runbooks.progress import follow
from schedweb.advice.runbooks.script import script
from schedweb.advice.waves.question import Maintenance
from schedweb.domain.job import JobKey

ODD_NODE = "a 'b' $(exit 9) `exit 9` \"é\" *"
ODD_JOB = "web';exit;$PATH/é"
ODD_TEXT = "it's $(exit 9) \\n"


def mishaps(stage: Stage) -> Iterator[tuple[str, bool, str]]:
    """Each check's name, whether it held, and what the script printed."""
    stage.post("namespace/prod", {"Name": "prod"})
    names = (ODD_NODE, "b", "c", "cordoned")
    stage.nomad.add_nodes(machines.expand([{"name": n, "datacenter": "main"} for n in names]))
    _set_eligibility(stage, "cordoned", "ineligible")
    stage.run(Job(ODD_JOB, count=2, extra=NO_ROLLOUT + APART))
    yield from _of_waves(stage)
    yield from _of_a_fix(stage)


def _of_waves(stage: Stage) -> Iterator[tuple[str, bool, str]]:
    _, runbook = planned_waves(stage.read()[1], Maintenance(nodes=(ODD_NODE, "b", "cordoned")))
    text, before = script(runbook), stage.node_states()

    _set_eligibility(stage, "c", "ineligible")
    changed, run = stage.node_states(), stage.run_script(text)
    is_untouched = stage.node_states() == changed and not run.patched
    yield "a changed cluster", run.status == 1 and is_untouched, run.output
    _set_eligibility(stage, "c", "eligible")

    def interrupt(process: subprocess.Popen[bytes]) -> None:
        if any(is_draining for _, is_draining in stage.node_states().values()):
            process.send_signal(signal.SIGHUP)

    run = stage.run_script(text, interrupt, plays_machines=False)
    is_undone = stage.node_states() == before and stage.counts()[ODD_JOB] == 2
    yield "a hang-up during a drain", run.status == 1 and is_undone, run.output
    earlier = run.patched  # a first wave with no work may be over before its drain is seen

    run = stage.run_script(text, patch="false")
    yield "a patch that fails", run.status == 1 and stage.node_states() == before, run.output

    run = stage.run_script(text)
    patched = {name for wave in earlier + run.patched for name in wave}
    is_patched = patched == {ODD_NODE, "b", "cordoned"}
    yield "odd names", is_patched and not run.status and stage.node_states() == before, run.output
    actual, baseline = stage.read()
    progress = follow(runbook, actual, baseline.now, baseline)
    yield "following it", progress.finished, progress.summary
    run = stage.run_script(text)
    yield "a second run", not (run.status or run.patched), run.output


def _of_a_fix(stage: Stage) -> Iterator[tuple[str, bool, str]]:
    big = stage.jobs["big"] = Job("big", memory=9000, extra=NO_ROLLOUT + "meta { note = var.note }")
    hcl, variables = 'variable "note" {}\n' + big.hcl, {"note": ODD_TEXT}
    parsing = {"JobHCL": hcl, "Variables": f"note = {json.dumps(ODD_TEXT)}", "Canonicalize": True}
    submission = {"Source": hcl, "Format": "hcl2", "VariableFlags": variables}
    body = {"Job": stage.post("jobs/parse", parsing), "Submission": submission}
    stage.post("jobs?namespace=prod", body)
    stage.settle()
    actual, baseline = stage.read()
    job = actual.job(JobKey("prod", "big"))
    found = find_fixes(baseline, job, is_stored=True)
    change = next(fix.change for fix in found.fixes if fix.kind == "memory")
    runbook = fix_runbook(actual, job, found, change)

    run = stage.run_script(script(runbook))
    (group,) = stage.get("job/big?namespace=prod")["TaskGroups"]
    yield "a fix", stage.counts()["big"] == 1 and group["Meta"] == variables, run.output
    actual, baseline = stage.read()
    progress = follow(runbook, actual, baseline.now, baseline)
    yield "following the fix", progress.finished and not run.status, progress.summary
    run = stage.run_script(script(runbook))
    yield "a fix for an older version", run.status == 1 and "has changed" in run.output, run.output


def _set_eligibility(stage: Stage, name: str, eligibility: str) -> None:
    stage.post(f"node/{machines.node_id(name)}/eligibility", {"Eligibility": eligibility})
