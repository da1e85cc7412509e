"""Opening the what-if page with changes filled in."""

from collections.abc import Sequence
from urllib.parse import urlencode

import msgspec
from django.urls import reverse

from schedweb.advice.what_if.changes import Step
from schedweb.control.models import Cluster
from schedweb.domain.errors import Refused


def what_if_url(cluster: Cluster, steps: Sequence[Step]) -> str:
    query = urlencode({"changes": msgspec.json.encode(steps)})
    return f"{reverse('what-if', args=[cluster.name])}?{query}"


def steps_in_url(text: str) -> list[Step]:
    try:
        return msgspec.json.decode(text.encode(errors="replace"), type=list[Step])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refused(f"The changes in this link cannot be read: {error}.") from None
