"""The routes of a cluster on which a role in some namespaces counts. All others refuse it.

The rule for listing one is that of `web/by_namespace.py`.
"""

BY_NAMESPACE = frozenset(
    {
        *("cluster", "cluster-fork", "namespaces", "queue", "events", "history"),
        *("jobs", "job", "job-source", "job-diff", "job-versions", "job-version"),
        *("job-cause", "job-nodes", "job-why-not"),
        *("job-stop", "job-scale", "job-evaluate", "job-dispatch", "job-launch", "job-revert"),
        *("deployments", "deployment", "deployment-promote", "deployment-pause", "deployment-fail"),
        *("evaluations", "evaluation", "evaluation-fixes", "evaluation-nodes"),
        "evaluation-why-not",
        *("allocations", "allocation", "allocation-stop"),
        *("volumes", "volume"),
        *("alerts", "silences", "silence"),
        *("plan", "plan-fixes", "gate", "what-ifs", "what-if", "what-if-repeat"),
        *("capacity-headroom", "make-room", "rebalance"),
    }
)
