"""Writes a divergence as a scenario that expects what Nomad did."""

import json
from collections import Counter

from conformance.lockstep.divergence import Divergence
from conformance.lockstep.histories import first_nodes
from conformance.lockstep.outcome import JOB, Outcome
from conformance.machines import Json


def scenario_file(divergence: Divergence, about: str) -> str:
    lines = [f"about = {_toml(about)}", f"nodes = {_toml(first_nodes(divergence.history))}"]
    agreed = [(played.step, played.outcome) for played in divergence.played[:-1]]
    for step, outcome in [*agreed, (divergence.step, divergence.theirs)]:
        entries = step | ({"refused": ""} if outcome.refused else {})
        if step.get("machines") is not False:  # those are not compared
            entries |= _expectations(outcome)
        lines += ["", "[[steps]]", *(f"{key} = {_toml(value)}" for key, value in entries.items())]
    lines += [f"# Nomad:    {divergence.theirs}", f"# schedweb: {divergence.ours}"]
    return "\n".join(lines) + "\n"


def _expectations(outcome: Outcome) -> Json:
    job = {"version": outcome.version, "deployment": outcome.deployment, "live": len(outcome.live)}
    expectations: Json = {f"expect.{JOB}": job}
    for group in sorted({allocation.group for allocation in outcome.live}):
        own = [allocation for allocation in outcome.live if allocation.group == group]
        counts = {
            "version": Counter(allocation.version for allocation in own),
            "client_status": Counter(allocation.client_status for allocation in own),
        }
        expectations[f'expect."{JOB}.{group}"'] = {"by": counts}
    return expectations


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, str) and "\n" in value:
        return f"'''\n{value}'''"
    return json.dumps(value)
