"""Stored what-ifs, and how much of each a user may see."""

from django.db.models import QuerySet

from schedweb.advice.what_if.changes import Step, SubmitJob
from schedweb.control import access
from schedweb.control.models import Cluster, User, WhatIf
from schedweb.control.selectors.rows import row_get


def what_if_get(cluster: Cluster, what_if_id: str) -> WhatIf:
    missing = f'There is no what-if "{what_if_id}". Only each user\'s latest are kept.'
    return row_get(WhatIf, cluster, missing, what_if_id=what_if_id)


def what_ifs_of(cluster: Cluster) -> QuerySet[WhatIf]:
    """Newest first."""
    rows = WhatIf.objects.filter(cluster=cluster).select_related("user").order_by("-pk")
    return rows.defer("packed_steps", "packed_outcome")


def what_if_steps(user: User, row: WhatIf) -> list[Step] | None:
    """None if they hold the text of a job that is not this user's to read."""
    is_author = row.user_id == user.pk and not row.borrowed
    has_text = any(isinstance(step, SubmitJob) for step in row.steps)
    return row.steps if is_author or not has_text or access.can_see_sources(user) else None
