"""Changes tried on a copy of the cluster."""

from django.urls import reverse
from msgspec import Struct, defstruct
from msgspec.structs import asdict, fields
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.advice.what_if.outcome import WhatIfOutcome
from schedweb.api.answers import filled
from schedweb.api.openapi import documented
from schedweb.api.routes.what_if_changes import WhatIfQuestion
from schedweb.api.views import ClusterView
from schedweb.control import limits, models
from schedweb.control.access import Ability
from schedweb.control.selectors.journal import cluster_as_of
from schedweb.control.selectors.what_ifs import what_if_get, what_if_outcome, what_ifs_of
from schedweb.control.services import what_ifs


class WhatIf(Struct):
    """`url` is its page. `outdated` says that the cluster has changed since it was asked.

    `at` is the past moment that it was asked of, if any.
    """

    id: str
    url: str
    title: str
    summary: str
    safe: bool
    asked_at: float
    at: float | None
    asked_by: str | None
    outdated: bool


WhatIfAnswer = defstruct(
    "WhatIfAnswer",
    list({f.name: f.type for struct in (WhatIf, WhatIfOutcome) for f in fields(struct)}.items()),
    namespace={"__doc__": WhatIfOutcome.__doc__},
)


class WhatIfView(ClusterView):
    writing = Ability.READ

    def brief(self, row: models.WhatIf) -> WhatIf:
        return filled(
            WhatIf,
            row,
            id=row.what_if_id,
            url=reverse("what-if-answer", args=[self.cluster.name, row.what_if_id]),
            asked_by=row.user.username if row.user else None,
            outdated=row.at is None and self.cluster.index > row.index,
        )

    def answer(self, row: models.WhatIf) -> Response:
        return Response(asdict(self.brief(row)) | asdict(what_if_outcome(row)))


class WhatIfList(WhatIfView):
    body_limit = limits.JOB_BODY

    @documented("what_if_list", list[WhatIf])
    def get(self, request: Request) -> Response:
        """List the what-ifs that were asked, newest first."""
        return self.page(what_ifs_of(self.cluster), self.brief)

    @documented("what_if_ask", WhatIfAnswer, body=WhatIfQuestion, budgeted=True)
    def post(self, request: Request) -> Response:
        """Make changes to a copy of the cluster, and follow their effects to the end.

        The cluster is not changed. The answer is kept, so that it can be shown to others.
        """
        given = WhatIfQuestion.read(request.data)
        cluster = cluster_as_of(self.cluster, given.get("at"))
        return self.answer(
            what_ifs.what_if_ask(cluster=cluster, user=self.user, steps=given["changes"])
        )


class WhatIfDetail(WhatIfView):
    @documented("what_if_get", WhatIfAnswer)
    def get(self, request: Request, id: str) -> Response:
        """Read a what-if's answer, as it was given."""
        return self.answer(what_if_get(self.cluster, id))

    @documented("what_if_delete", status=204)
    def delete(self, request: Request, id: str) -> Response:
        """Delete a what-if.

        Anyone may delete their own, and an operator anyone's.
        """
        what_ifs.what_if_delete(**self.caller, row=what_if_get(self.cluster, id))
        return Response(status=204)


class WhatIfRepeat(WhatIfView):
    @documented("what_if_repeat", WhatIfAnswer, budgeted=True)
    def post(self, request: Request, id: str) -> Response:
        """Ask a what-if again, of today's cluster.

        The answer is a new what-if.
        """
        earlier = what_if_get(self.cluster, id)
        return self.answer(what_ifs.what_if_repeat(**self.caller, earlier=earlier))
