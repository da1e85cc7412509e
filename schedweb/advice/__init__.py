"""Questions answered by deciding again on a fork, which is a copy of the cluster.

`what_if/` makes changes and reports their effects, `fixes/` finds what would make a job fit,
`resilience/` loses each failure domain in turn, `capacity/` counts room and nodes, `moves/` plans
moves, `waves/` plans maintenance, `gate/` judges a set of job files, `origins/` finds what made a
job short, and `checks/` compares a job with the nodes. A `baseline` is the fork that a question
starts from; see `Fork.at_rest`.
"""
