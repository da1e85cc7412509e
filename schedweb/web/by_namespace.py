"""The pages of a cluster on which a role in some namespaces counts. All others refuse it.

List a page here only if all that it shows comes through the cluster's scope, and all that it
changes is checked by namespace. The walk in `tests/access` then looks in it for others' names.
"""

BY_NAMESPACE = frozenset(
    {
        *("overview", "search", "queue", "events", "origins", "compare", "cluster-fork"),
        *("jobs", "job", "job-allocations", "job-evaluations", "job-events", "job-why"),
        *("job-why-not", "job-source", "job-versions"),
        *("job-new", "job-edit", "editor-names", "editor-values"),
        *("job-revert", "job-revert-preview", "job-scale", "job-scale-preview"),
        *("job-stop", "job-start", "job-purge", "job-evaluate", "job-launch", "job-dispatch"),
        *("deployment-promote", "deployment-pause", "deployment-fail"),
        *("evaluations", "evaluation", "evaluation-fixes", "evaluation-why-not"),
        "evaluation-placement",
        *("allocations", "allocation", "allocation-stop"),
        "namespace",
        *("volumes", "volume", "volume-remove"),
        *("alerts", "silence-new", "silence-end"),
        *("what-if", "what-if-answer", "what-if-repeat", "what-if-delete"),
        *("capacity", "moves", "make-room", "rebalance"),
    }
)
