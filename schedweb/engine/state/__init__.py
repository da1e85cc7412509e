"""A cluster at one moment, and the changes that lead from one moment to the next.

`kinds` declares what a cluster holds, `Snapshot` holds it, and `Change` is one step. The other
modules are the snapshot's parts: its nodes and allocations as columns, and each node's occupancy.
"""
