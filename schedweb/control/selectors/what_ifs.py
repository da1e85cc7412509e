"""Stored what-ifs, and how much of each a user may see."""

import zlib

import msgspec
from django.db.models import QuerySet

from schedweb.advice.what_if.changes import Step, SubmitJob
from schedweb.advice.what_if.outcome import WhatIfOutcome
from schedweb.control import access
from schedweb.control.models import Cluster, User, WhatIf
from schedweb.control.store.history import storable
from schedweb.domain.errors import NotFound


def what_if_get(cluster: Cluster, what_if_id: str) -> WhatIf:
    if row := WhatIf.objects.filter(cluster=cluster, what_if_id=storable(what_if_id)).first():
        return row
    raise NotFound(f'There is no what-if "{what_if_id}". Only each user\'s latest are kept.')


def what_ifs_of(cluster: Cluster) -> QuerySet[WhatIf]:
    """Newest first."""
    rows = WhatIf.objects.filter(cluster=cluster).select_related("user").order_by("-pk")
    return rows.defer("packed_steps", "packed_outcome")


def what_if_outcome(row: WhatIf) -> WhatIfOutcome:
    return msgspec.json.decode(zlib.decompress(row.packed_outcome), type=WhatIfOutcome)


def what_if_steps(row: WhatIf) -> list[Step]:
    """Show them only to a user for whom `what_if_is_open`."""
    return msgspec.json.decode(zlib.decompress(row.packed_steps), type=list[Step])


def what_if_is_open(user: User, row: WhatIf) -> bool:
    """Not if its changes hold the text of a job that is not this user's to read."""
    if access.can_see_sources(user) or (row.user_id == user.pk and not row.borrowed):
        return True
    return not any(isinstance(step, SubmitJob) for step in what_if_steps(row))
