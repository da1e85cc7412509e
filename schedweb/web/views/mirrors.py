"""Adding a mirror of a Nomad cluster, and watching it read."""

import os

from django.http.response import HttpResponseBase
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters

from schedweb.control.access import Ability
from schedweb.control.actions.clusters import RefreshMirror
from schedweb.control.forms import originals
from schedweb.control.forms.mirrors import EditMirrorForm, NewMirrorForm
from schedweb.control.models import Cluster, Mirror
from schedweb.control.selectors.shortfalls import short_evaluations
from schedweb.control.services import mirrors, runbooks
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import NotFound
from schedweb.web.actions import Done, Prompt, ask, perform, posted
from schedweb.web.pages import Request, cluster_page, show, site_page

_SHORT_JOBS_SHOWN = 50
_RUNBOOKS_SHOWN = 10
_EFFECTS = (
    "schedweb reads Nomad's nodes, jobs, allocations and scheduler settings as they change, and "
    "explains every job that is short. It only ever reads.",
)


@sensitive_post_parameters("token", "http_auth")
@site_page(Ability.ADMINISTER)
def mirror_new(request: Request) -> HttpResponseBase:
    def create(form: NewMirrorForm) -> Done:
        name = form.create(request.user).cluster.name
        return Done(f'Added the mirror "{name}".', reverse("mirror", args=[name]))

    prompt = Prompt(
        "Mirror a Nomad cluster",
        "Mirror it",
        reverse("clusters"),
        _EFFECTS,
        template="mirrors/form.html",
    )
    form = NewMirrorForm(posted(request), initial={"address": os.environ.get("NOMAD_ADDR", "")})
    return ask(request, prompt, form, create)


@sensitive_post_parameters("token", "http_auth")
@cluster_page(Ability.ADMINISTER)
def mirror_edit(request: Request, cluster: Cluster) -> HttpResponseBase:
    back, known = reverse("mirror", args=[cluster.name]), _mirror_of(cluster)
    had_token = known is not None and known.has_token

    def save(form: EditMirrorForm) -> Done:
        saved = form.save(request.user, cluster)
        forgotten = " Its token is forgotten." if had_token and not saved.has_token else ""
        return Done(f"Saved. Nomad will be read afresh.{forgotten}", back)

    form = EditMirrorForm(posted(request), initial=dict(originals.of_mirror(cluster).values))
    prompt = Prompt("Connection to Nomad", "Save", back, template="mirrors/form.html")
    return ask(request, prompt, form, save, editing=originals.of_mirror)


@cluster_page()
def mirror_status(request: Request, cluster: Cluster) -> HttpResponseBase:
    short = short_evaluations(cluster)
    context = {
        "mirror": _mirror_of(cluster),
        "caveat": mirrors.CAVEAT,
        "snapshot": snapshot_of(cluster),
        "short": short[:_SHORT_JOBS_SHOWN],
        "more": len(short[_SHORT_JOBS_SHOWN:]),
        **_runbooks(request, cluster),
    }
    return show(request, "mirrors/status.html", context)


@cluster_page(Ability.OPERATE)
def mirror_refresh(request: Request, cluster: Cluster) -> HttpResponseBase:
    return perform(request, RefreshMirror(cluster), reverse("mirror", args=[cluster.name]))


def _runbooks(request: Request, cluster: Cluster) -> dict[str, object]:
    others = list(runbooks.runbooks_of(cluster=cluster, user=request.user)[:_RUNBOOKS_SHOWN])
    if not others or others[0].finished_at:
        return {"others": others}
    newest = others.pop(0)
    progress = runbooks.runbook_follow(cluster=cluster, user=request.user, row=newest)
    return {"followed": newest, "progress": progress, "others": others}


def _mirror_of(cluster: Cluster) -> Mirror | None:
    """None for a mirror that has no address yet."""
    if not cluster.is_mirror:
        raise NotFound(f'"{cluster.name}" is not a mirror.')
    return Mirror.objects.filter(cluster=cluster).first()
