"""Leaving out the rows of an earlier job or reservation that had the same name."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from schedweb.control.models import Allocation, Evaluation, Job, Reservation
from schedweb.domain.job import JobKey

_RESERVATIONS = JobKey.of_reservation("").namespace


def current_allocations(rows: QuerySet[Allocation]) -> QuerySet[Allocation]:
    """Leave out those of a purged job whose name another job has taken."""
    return rows.exclude(_name_taken_after("create_index"))


def current_evaluations(rows: QuerySet[Evaluation]) -> QuerySet[Evaluation]:
    """Likewise. One that was still pending when the name was reused belongs to the new job."""
    return rows.exclude(_name_taken_after("modify_index"))


def _name_taken_after(index: str) -> Q:
    later = Q(cluster=OuterRef("cluster"), create_index__gt=OuterRef(index))
    job = Job.objects.filter(later, namespace=OuterRef("namespace"), job_id=OuterRef("job_id"))
    reservation = Reservation.objects.filter(later, name=OuterRef("job_id"))
    return Q(Exists(job)) | Q(Exists(reservation), namespace=_RESERVATIONS)
