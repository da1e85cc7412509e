"""The fixes on an evaluation's page, which fetches them once it is shown."""

from django.http.response import HttpResponseBase

from schedweb.advice.fixes.fix import Fixes
from schedweb.control.limits import TooCostly, TooMany
from schedweb.control.models import Cluster
from schedweb.control.selectors.evaluations import evaluation_get
from schedweb.control.services.fixes import evaluation_fixes
from schedweb.control.store.snapshots import snapshot_of
from schedweb.web.editor.draft import Draft
from schedweb.web.pages import Request, cluster_page, show


@cluster_page()
def of_evaluation(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    evaluation = evaluation_get(cluster, id)
    # Read before the search, so that the editor notices whatever is submitted from here on.
    job = snapshot_of(cluster).jobs.get(evaluation.key)
    seen = Draft.of_job(job).seen_field if job else ""
    try:
        found = evaluation_fixes(cluster=cluster, user=request.user, evaluation=evaluation)
    except (TooMany, TooCostly) as refusal:
        found = Fixes([], complete=False, note=str(refusal))
    context = {"found": found, "evaluation": evaluation, "seen": seen}
    return show(request, "advice/fixes.html", context)
