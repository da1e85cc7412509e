"""Figures for a batch of job rows, by their primary keys, in one query each."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Count, F

from schedweb.control.models import Job

# No foreign key ties a row to its job, so these join through the cluster and compare names.


def allocation_counts(pks: Sequence[int]) -> dict[int, dict[tuple[str, str], int]]:
    """By group and status. Those of an earlier job of the same name are left out."""
    rows = Job.objects.filter(
        pk__in=pks,
        cluster__allocation__job_id=F("job_id"),
        cluster__allocation__namespace=F("namespace"),
        cluster__allocation__create_index__gte=F("create_index"),
    ).values_list("pk", "cluster__allocation__group", "cluster__allocation__status")
    counts: dict[int, dict[tuple[str, str], int]] = defaultdict(dict)
    for pk, group, status, count in rows.annotate(count=Count("*")):
        counts[pk][group, status] = count
    return counts


def newest_version_indexes(pks: Sequence[int]) -> dict[int, int]:
    """The index of the write that made each job's newest version."""
    rows = Job.objects.filter(
        pk__in=pks,
        cluster__jobversion__job_id=F("job_id"),
        cluster__jobversion__namespace=F("namespace"),
        cluster__jobversion__version=F("version"),
    )
    return dict(rows.values_list("pk", "cluster__jobversion__create_index"))
