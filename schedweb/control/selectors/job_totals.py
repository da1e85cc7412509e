"""Figures for a batch of job rows, by their primary keys, in one query each."""

from collections import defaultdict
from collections.abc import Sequence

from schedweb.control.store import sql

_OF_JOB = "ON x.cluster_id = j.cluster_id AND x.job_id = j.job_id AND x.namespace = j.namespace"
_ALLOCATIONS = f"""
    SELECT j.id, x."group", x.status, COUNT(*)
    FROM control_job j JOIN control_allocation x {_OF_JOB}
    WHERE j.id IN ({{}}) AND x.create_index >= j.create_index GROUP BY j.id, x."group", x.status
"""
_VERSION_INDEXES = f"""
    SELECT j.id, x.create_index FROM control_job j JOIN control_jobversion x {_OF_JOB}
    WHERE j.id IN ({{}}) AND x.version = j.version
"""


def allocation_counts(pks: Sequence[int]) -> dict[int, dict[tuple[str, str], int]]:
    """By group and status. Those of an earlier job of the same name are left out."""
    counts: dict[int, dict[tuple[str, str], int]] = defaultdict(dict)
    for pk, group, status, count in sql.fetch(_ALLOCATIONS.format(sql.marks(pks)), *pks):
        counts[pk][group, status] = count
    return counts


def newest_version_indexes(pks: Sequence[int]) -> dict[int, int]:
    """The index of the write that made each job's newest version."""
    return dict(sql.fetch(_VERSION_INDEXES.format(sql.marks(pks)), *pks))
