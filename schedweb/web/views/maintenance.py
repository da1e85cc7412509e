"""Planning maintenance waves, and making, reading and following a mirror's runbooks."""

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils.http import content_disposition_header

from schedweb.advice.runbooks.script import opening, script
from schedweb.advice.waves.plan import Outage
from schedweb.advice.waves.question import Maintenance
from schedweb.control.access import Ability
from schedweb.control.actions.clusters import DeleteRunbook
from schedweb.control.models import Cluster
from schedweb.control.selectors.what_ifs import what_if_suggestions
from schedweb.control.services import runbooks, waves
from schedweb.domain.errors import Refused
from schedweb.web.actions import Done, act, perform
from schedweb.web.loading_page import takes_a_while
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.questions import Context, answered
from schedweb.web.views.moves import proposal_in
from schedweb.web.what_if.forms import DerivedForm


class MaintenanceForm(DerivedForm):
    question = Maintenance


@cluster_page()
@takes_a_while("Maintenance waves", only_if_asked=True)
def waves_page(request: Request, cluster: Cluster) -> HttpResponseBase:
    form = MaintenanceForm(request.GET or None)

    def answer() -> Context:
        asked = Maintenance(**form.given())
        plan = waves.waves_plan(cluster=cluster, user=request.user, maintenance=asked)

        def accepting(outage: Outage) -> str:
            query = request.GET.copy()
            query["accept"] = ", ".join([*asked.accept, outage.name])
            return f"?{query.urlencode()}"

        return {"plan": plan, "outages": [(each, accepting(each)) for each in plan.outages]}

    context = {"suggestions": what_if_suggestions(cluster)}
    return answered(request, "resilience/waves.html", form, answer, context)


@cluster_page(Ability.OPERATE)
def runbook_new(request: Request, cluster: Cluster) -> HttpResponseBase:
    """The form has a proposal, or an evaluation and a fix; or the URL has a question of waves."""

    def subject() -> runbooks.Subject:
        if "proposal" in request.POST:
            return proposal_in(request)
        if "change" in request.POST:
            return runbooks.ChosenFix(request.GET.get("evaluation", ""), request.POST["change"])
        if not (form := MaintenanceForm(request.GET)).is_valid():
            raise Refused("The question cannot be read. Plan the waves again.")
        return Maintenance(**form.given())

    def create() -> Done:
        row = runbooks.runbook_create(cluster=cluster, user=request.user, subject=subject())
        url = reverse("runbook", args=[cluster.name, row.runbook_id])
        return Done("Made the runbook. Nothing changes until you run its script.", url)

    back = "mirror" if cluster.is_mirror else "overview"
    return act(request, reverse(back, args=[cluster.name]), create)


@cluster_page()
def runbook_page(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    row = runbooks.runbook_get(cluster=cluster, user=request.user, id=id)
    progress = runbooks.runbook_follow(cluster=cluster, user=request.user, row=row)
    context = {"runbook": row, "progress": progress, "lines": opening(row.plan).splitlines()}
    return show(request, "mirrors/runbook.html", context)


@cluster_page()
def runbook_script(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    plan = runbooks.runbook_get(cluster=cluster, user=request.user, id=id).plan
    saving = content_disposition_header(True, f"{plan.kind}-{plan.id}.sh")
    headers = {"Content-Disposition": saving, "Cache-Control": "no-store"}
    return HttpResponse(script(plan), "text/x-shellscript; charset=utf-8", headers=headers)


@cluster_page(Ability.OPERATE)
def runbook_delete(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    action = DeleteRunbook(runbooks.runbook_get(cluster=cluster, user=request.user, id=id))
    back, then = reverse("runbook", args=[cluster.name, id]), reverse("mirror", args=[cluster.name])
    return perform(request, action, back, then=then)
