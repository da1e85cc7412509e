"""A review as a whole page, or as the pieces that the editor puts in place."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.http import HttpRequest, JsonResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string

from schedweb.advice.fixes.fix import Fixes
from schedweb.control.models import Cluster
from schedweb.control.selectors.drift import SourceDrift
from schedweb.web.editor import marks
from schedweb.web.editor.draft import STARTERS, Draft, starter_text
from schedweb.web.editor.review import Review
from schedweb.web.editor.uploads import Uploaded
from schedweb.web.moments import keep_moment
from schedweb.web.pages import Request, show


@dataclass(frozen=True)
class Attempt:
    """The result of the button that was pressed."""

    status: int = 200
    uploads: Uploaded = field(default_factory=Uploaded)
    failed_to_run: bool = False
    fixes: Fixes | None = None
    stale: SourceDrift | None = None  # how the job differs from the text that was opened


def wants_json(request: HttpRequest) -> bool:
    return request.headers.get("Accept") == "application/json"


def show_review(
    request: Request, cluster: Cluster, review: Review, attempt: Attempt
) -> HttpResponseBase:
    underlines, count_edits = marks.underlines(review), marks.count_edits(review)
    context = {
        "review": review,
        "attempt": attempt,
        "draft": review.draft,
        "explanation": review.explanation,
        "dry_run": True,
        "editing": request.resolver_match and request.resolver_match.kwargs.get("key"),
        "starters": STARTERS,
        "correctable": {mark["number"] for mark in underlines if mark["correction"]},
        "scaled": list(zip(review.scaled, count_edits, strict=True)),
    }
    answer = {
        "underlines": underlines,
        "tallies": marks.tallies(review),
        "countEdits": count_edits,
        "jobId": review.job.id if review.job else None,
        "index": cluster.index,
    }
    if wants_json(request):
        # Errors in the job are sent with status 200, since the editor shows them as results.
        pieces = _rendered(request, context, *_fresh_pieces(review))
        hidden = {"seen": review.draft.seen_field, "shown": review.draft.shown.field}
        return JsonResponse(answer | pieces | hidden)
    texts = {name: starter_text(name) for name in STARTERS}
    context["start"] = {"answer": answer, "starters": texts}
    return show(request, "editor/page.html", context, attempt.status)


def show_draft(request: Request, draft: Draft, attempt: Attempt) -> JsonResponse:
    """The draft as it is once uploads, or a colleague's changes, are taken in."""
    pieces = _rendered(request, {"draft": draft, "attempt": attempt}, "files", "refusals")
    fields = {"text": draft.text, "varFile": draft.var_file, "values": draft.values}
    return JsonResponse({**pieces, **fields, "seen": draft.seen_field})


def show_fixes(request: Request, found: Fixes) -> JsonResponse:
    pieces = _rendered(request, {"attempt": Attempt(fixes=found), "apply": True}, "fixes")
    edits = [{"text": fix.hcl, "values": fix.variables} for fix in found.fixes]
    return JsonResponse({**pieces, "edits": edits})


def _fresh_pieces(review: Review) -> list[str]:
    """A piece that is left out stays as it is on the page, so a typo does not blank the plan."""
    is_blank = not review.draft.text.strip()
    pieces = ["status", "findings"]
    if review.explanation or is_blank:
        pieces.append("plan")
    if review.declared or review.job or is_blank:
        pieces.append("variables")
    return pieces


def _rendered(request: Request, context: Mapping[str, object], *names: str) -> dict[str, str]:
    cluster = request.layout.cluster
    whole = {"cluster": cluster, "can": request.layout.can, **context}
    pieces = {name: render_to_string(f"editor/{name}.html", whole) for name in names}
    return {name: keep_moment(html, cluster) for name, html in pieces.items()}
