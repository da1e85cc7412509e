"""A JSON body for each operation that takes one, by the operation's name.

Those that name a job or a node name one of the demo cluster. Without these, the reference would
make up a value for every field, which most operations refuse.
"""

from schedweb.formats.inventory.machine import node_id

_JOB = {
    "hcl": """job "hello" {
  group "web" {
    count = 2

    task "server" {
      driver = "docker"

      config {
        image = "nginx:1.27"
      }
    }
  }
}
"""
}
_NODES = [
    {
        "ID": node_id("spare-01"),
        "Name": "spare-01",
        "Datacenter": "east",
        "Status": "ready",
        "NodeResources": {
            "Cpu": {"CpuShares": 8000},
            "Memory": {"MemoryMB": 16384},
            "Disk": {"DiskMB": 102400},
        },
    }
]
_NOMAD = {"address": "https://nomad.example.com:4646"}
_MOVE = {"job": "storefront", "allocation_id": "FROM-THE-PROPOSAL", "to_id": "FROM-THE-PROPOSAL"}

BODIES: dict[str, object] = {
    "allocation_move": {"node_id": node_id("east-web-01")},
    "allocation_report": {"status": "running"},
    "capacity_forecast": {"grow": 30, "survive": "rack"},
    "capacity_growth": {"like": "east-web-01"},
    "capacity_headroom_of_file": _JOB,
    "capacity_removable": {"datacenter": "west"},
    "channel_create": {"name": "hook", "url": "jsons://hooks.example.com/alerts", "after": "5m"},
    "channel_update": {"namespaces": ["default"]},
    "cluster_create": {"name": "lab", "mode": "simulated"},
    "cluster_fork": {"name": "rehearsal"},
    "cluster_update": {"strategy": "binpack"},
    "daily_sweep_set": {"attributes": ["datacenter"]},
    "deployment_pause": {"paused": True},
    "deployment_promote": {},
    "evaluation_plan": _JOB,
    "gate_ask": {"files": [{"name": "hello.nomad.hcl", **_JOB}], "fail_on": "worse"},
    "job_dispatch": {"meta": {}},
    "job_evaluate": {"force_reschedule": False},
    "job_launch": {},
    "job_scale": {"group": "web", "count": 3},
    "job_submit": _JOB,
    "mirror_configure": _NOMAD,
    "mirror_create": {"name": "production", **_NOMAD},
    "moves_apply": {"job": "api", "places": 2, "moves": [_MOVE]},
    "moves_make_room": {"job": "api"},
    "moves_rebalance": {"job": "queue-workers", "attribute": "datacenter"},
    "namespace_apply": {"name": "tools", "capabilities": {"disabled_task_drivers": ["raw_exec"]}},
    "node_drain": {"deadline": "1h"},
    "node_set_eligibility": {"eligible": True},
    "node_set_status": {"status": "ready"},
    "nodes_import": _NODES,
    "nodes_import_preview": _NODES,
    "plan_fixes": _JOB,
    "reservation_create": {
        "name": "launch-day",
        "count": 2,
        "cpu": 500,
        "memory": 1024,
        "owners": [{"job": "storefront"}],
        "ttl": "24h",
    },
    "runbook_create": {"waves": {"datacenter": "north", "min_running": {"*": "50%"}}},
    "silence_create": {"object": "storefront", "ttl": "2h", "comment": "Moving racks."},
    "sweep_start": {"attribute": "datacenter"},
    "token_create": {"name": "dashboard", "role": "viewer", "ttl": "720h"},
    "version_revert": {"version": 0},
    "waves_plan": {"datacenter": "north", "by": "rack", "max_nodes": 4},
    "what_if_ask": {"changes": [{"kind": "lose", "datacenter": "west"}]},
}
