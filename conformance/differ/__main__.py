"""Give Nomad and schedweb the same random clusters and jobs, and compare where they fit.

Each case has a datacenter of its own, so all cases share one server on each side. A system
job runs there, and the nodes that it lands on are compared. That leaves both sides in the
same state, on which a one-group service job is planned and the number placed is compared.
Case K of a seed is always the same: `--first K --cases 1` repeats it.
"""

import argparse
import json
import sys
import time

from conformance import machines, servers
from conformance.differ.cases import Case, CaseGenerator
from conformance.machines import Json
from conformance.servers import Refused, Server


def outcome(server: Server, case: Case) -> Json:
    """Play a case and return the facts that no choice of node can alter."""
    server.add_nodes(machines.expand(case.nodes))
    system, service = server.parse(case.system), server.parse(case.service)
    evaluation = server.request("POST", "/v1/jobs", {"Job": system})["EvalID"]
    deadline = time.monotonic() + 30
    while server.request("GET", f"/v1/evaluation/{evaluation}")["Status"] == "pending":
        if time.monotonic() > deadline:
            raise TimeoutError("the system job was not evaluated")
        time.sleep(0.02)
    names = {machines.node_id(node["name"]): node["name"] for node in case.nodes}
    allocations = server.request("GET", f"/v1/job/{system['ID']}/allocations")

    plan = server.request("POST", f"/v1/job/{service['ID']}/plan", {"Job": service})
    server.request("DELETE", f"/v1/job/{system['ID']}")  # or it stays blocked and slows later cases
    failures = (plan["FailedTGAllocs"] or {}).values()
    wanted = plan["Annotations"]["DesiredTGUpdates"]["app"]["Place"]
    return {
        "system job on": sorted(names[allocation["NodeID"]] for allocation in allocations),
        "service placed": wanted - sum(failure["CoalescedFailures"] + 1 for failure in failures),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.differ", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="number of the first case")
    parser.add_argument("--against", choices=["nomad", "schedweb"], default="schedweb")
    options = parser.parse_args()

    agreed = 0
    second = servers.nomad() if options.against == "nomad" else servers.schedweb()
    with servers.nomad() as reference, second as other:
        for number in range(options.first, options.first + options.cases):
            case = CaseGenerator(f"{options.seed}/{number}").case(f"case{number}")
            expected = outcome(reference, case)
            try:
                actual = outcome(other, case)
            except (Refused, TimeoutError, KeyError) as error:
                actual = {"error": repr(error)}
            if actual == expected:
                agreed += 1
                continue
            print(f"DIFFER --seed {options.seed} --first {number} --cases 1")
            print(f"expected {expected}", f"actual   {actual}", sep="\n")
            print(*map(json.dumps, case.nodes), case.system, case.service, sep="\n", end="\n\n")
    print(f"{agreed} of {options.cases} cases agree")
    return 0 if 0 < agreed == options.cases else 1


if __name__ == "__main__":
    sys.exit(main())
