"""Where moves might help, a plan of them, and applying it."""

import msgspec
from django import forms
from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.advice.moves.proposals import Proposal
from schedweb.advice.moves.rebalance import SpreadPlan
from schedweb.advice.moves.room import RoomPlan
from schedweb.control.access import Ability
from schedweb.control.models import Cluster
from schedweb.control.selectors.moves import unbalanced_jobs, waiting_jobs
from schedweb.control.services import moves
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.explain.words import count
from schedweb.web.actions import Done, act
from schedweb.web.loading_page import takes_a_while
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.questions import Context, answered
from schedweb.web.templating.links import subject_url


class RebalanceForm(forms.Form):
    attribute = forms.CharField(max_length=200, required=False)


@cluster_page()
def move_list(request: Request, cluster: Cluster) -> HttpResponseBase:
    snapshot = snapshot_of(cluster)
    context = {"waiting": waiting_jobs(snapshot), "unbalanced": unbalanced_jobs(snapshot)}
    return show(request, "moves/list.html", context)


@cluster_page()
@takes_a_while("Make room")
def make_room(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    request.layout.namespace = None  # applying moves takes the whole cluster
    plan = moves.moves_make_room(cluster=cluster, user=request.user, key=key)
    return show(request, "moves/room.html", _of_plan(key, plan))


@cluster_page()
@takes_a_while("Rebalance")
def rebalance(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    request.layout.namespace = None
    job, form = snapshot_of(cluster).job(key), RebalanceForm(request.GET)

    def answer() -> Context:
        asked = form.cleaned_data
        return _of_plan(
            key, moves.moves_rebalance(cluster=cluster, user=request.user, key=key, **asked)
        )

    return answered(request, "moves/rebalance.html", form, answer, {"key": job.key})


@cluster_page(Ability.OPERATE)
def apply(request: Request, cluster: Cluster) -> HttpResponseBase:
    def make_the_moves() -> Done:
        proposal = proposal_in(request)
        moves.moves_apply(cluster=cluster, user=request.user, proposal=proposal)
        done = f"Moved {count(len(proposal.moves), 'allocation')}."
        if cluster.mode == "reported":
            started = count(len(proposal.moves), "move")
            done = f"Began {started}. Each old allocation stops once its successor runs."
        return Done(done, subject_url(cluster.name, proposal.key))

    return act(request, reverse("moves", args=[cluster.name]), make_the_moves)


def _of_plan(key: JobKey, plan: RoomPlan | SpreadPlan) -> dict[str, object]:
    return {"key": key, "plan": plan, "proposal": msgspec.json.encode(plan.proposal).decode()}


def proposal_in(request: Request) -> Proposal:
    try:
        return msgspec.json.decode(request.POST.get("proposal", ""), type=Proposal)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refused(f"The plan cannot be read: {error}.") from None
