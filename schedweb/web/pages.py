"""What every page does: check the role, find the cluster, and render inside the layout."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django_htmx.middleware import HtmxDetails

from schedweb.control import access, clock, questions
from schedweb.control.access import Ability
from schedweb.control.models import Cluster, User
from schedweb.control.refusals import headers_of, status_of
from schedweb.control.selectors.clusters import cluster_get
from schedweb.control.selectors.health import scheduling_delay
from schedweb.control.selectors.journal import Surroundings, cluster_at, surroundings
from schedweb.domain.errors import Refused
from schedweb.explain.words import instant
from schedweb.formats.moments import read_moment
from schedweb.web import moments
from schedweb.web.by_namespace import BY_NAMESPACE
from schedweb.web.navigation import Link, cluster_links
from schedweb.web.tables import TablePage

P = ParamSpec("P")
View = Callable[..., HttpResponseBase]

ANY_NAMESPACE = "*"  # for a page whose form chooses one
STALE_SECONDS = 30  # an unchanged live page is still redrawn this often, for its relative times


class Request(HttpRequest):
    """A request with the attributes that middleware and `site_page` add."""

    user: User
    htmx: HtmxDetails
    layout: "Layout"


@dataclass
class Layout:
    """What the layout shows around a page. Each part is read only if a template asks for it."""

    request: HttpRequest
    cluster: Cluster | None = None
    namespace: str | None = None  # of the job, allocation or volume that the page is about
    offers_past: bool = False  # whether the page can show another moment

    @cached_property
    def can(self) -> dict[str, bool]:
        """Each ability by name, and "change": to operate, in a cluster that can be changed."""
        abilities = {each.name.lower(): self._can(each) for each in Ability}
        is_read_only = self.cluster is not None and (self.cluster.is_mirror or self.cluster.past)
        return abilities | {"change": abilities["operate"] and not is_read_only}

    def _can(self, ability: Ability) -> bool:
        user, cluster = self.request.user, self.cluster
        if cluster is None or ability is Ability.READ:
            return access.can(user, ability)
        if self.namespace == ANY_NAMESPACE:
            return access.can_somewhere(user, ability, cluster)
        return access.can_in(user, ability, cluster, self.namespace)

    @property
    def can_fork(self) -> bool:
        return access.can_somewhere(self.request.user, Ability.OPERATE, self.cluster)

    @property
    def can_submit(self) -> bool:
        """Whether they may run a job in some namespace."""
        cluster = self.cluster
        return cluster is not None and not (cluster.is_mirror or cluster.past) and self.can_fork

    @cached_property
    def delay(self) -> float | None:
        return scheduling_delay(self.cluster) if self.cluster and not self.cluster.past else None

    @cached_property
    def moment(self) -> Surroundings | None:
        return surroundings(self.cluster) if self.cluster and self.cluster.past else None

    @property
    def is_incomplete(self) -> bool:
        """Whether the page shows a mirror in which some of Nomad is missing or out of date."""
        mirror = (
            getattr(self.cluster, "mirror", None)
            if self.cluster and self.cluster.is_mirror
            else None
        )
        if mirror is None:
            return False
        is_stale = self.moment.unread_since is not None if self.moment else mirror.is_failing
        return bool(mirror.warnings or is_stale)  # what it may not read today, it may never have

    @cached_property
    def present_url(self) -> str:
        return moments.without_moment(self.request)

    @property
    def parameters(self) -> list[tuple[str, str]]:
        """Those of the URL, but for the moment."""
        query = self.request.GET
        return [(name, query.get(name, "")) for name in query if name != moments.PARAMETER]

    @property
    def clusters(self) -> QuerySet[Cluster]:
        return access.visible_clusters(self.request.user)

    @property
    def links(self) -> list[Link]:
        return cluster_links(self.cluster, self.request.path) if self.cluster else []

    @property
    def stamp(self) -> str:
        """Changes whenever a live page might have. A poll that sends the same one gets 204."""
        cluster = self.cluster
        mirror = getattr(cluster, "mirror", None) if cluster and cluster.is_mirror else None
        state = f"{cluster.index if cluster else 0}-{mirror.stamp if mirror else ''}"
        return f"{state}-{self.delay is not None}-{clock.now() // STALE_SECONDS:.0f}"


def site_page(
    ability: Ability = Ability.READ,
) -> Callable[[Callable[Concatenate[Request, P], HttpResponseBase]], View]:
    """Guard a view by role, and answer whatever it is refused with an error page."""

    def decorate(view: Callable[Concatenate[Request, P], HttpResponseBase]) -> View:
        @wraps(view)
        def guarded(request: Request, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
            request.layout = Layout(request)
            try:
                access.require(request.user, ability)
                questions.warm_up()
                return view(request, *args, **kwargs)
            except Refused as refusal:
                return with_retry(problem(request, status_of(refusal), str(refusal)), refusal)

        return guarded

    return decorate


def cluster_page(
    ability: Ability = Ability.READ, *, past: bool = False
) -> Callable[[Callable[Concatenate[Request, Cluster, P], HttpResponseBase]], View]:
    """As `site_page`, for a view that takes the cluster which its URL names.

    With `past`, `?at=` gives it the cluster as it was then, and it must not read the present.
    """

    def decorate(view: Callable[Concatenate[Request, Cluster, P], HttpResponseBase]) -> View:
        @wraps(view)
        def in_cluster(
            request: Request, /, cluster: str, *args: P.args, **kwargs: P.kwargs
        ) -> HttpResponseBase:
            row = request.layout.cluster = cluster_get(request.user, cluster)
            _admit(request, row, ability, kwargs)
            request.layout.offers_past = past
            if text := request.GET.get(moments.PARAMETER):
                if not past:
                    return _to_the_present(request, read_moment(text))
                row = request.layout.cluster = cluster_at(row, read_moment(text))
                with moments.showing(row):
                    return view(request, row, *args, **kwargs)
            seen = request.headers.get("Schedweb-Seen")
            if seen and seen == request.layout.stamp:
                return HttpResponse(status=204)
            return view(request, row, *args, **kwargs)

        guarded = site_page()(in_cluster)
        guarded.shows_past = past  # type: ignore[attr-defined]
        return guarded

    return decorate


def _admit(request: Request, cluster: Cluster, ability: Ability, path: Mapping[str, Any]) -> None:
    """A role in some namespaces counts only on the pages that `BY_NAMESPACE` lists."""
    if not (request.resolver_match and request.resolver_match.url_name in BY_NAMESPACE):
        access.require_whole(cluster)
        if not access.can(request.user, ability, cluster):
            access.require(request.user, ability, cluster)
        return
    access.require_somewhere(request.user, ability, cluster)
    request.layout.namespace = path.get("namespace")
    if key := path.get("key"):
        access.require_job(cluster, key)
        request.layout.namespace = key.namespace
        if not access.can_in(request.user, ability, cluster, key.namespace):
            access.require(request.user, ability, cluster, key.namespace)


def _to_the_present(request: Request, at: float) -> HttpResponseBase:
    """For a link from a past moment to a page that has only the present."""
    if request.method not in ("GET", "HEAD"):
        raise Refused("The past is read-only. Fork that moment to make changes.")
    if request.htmx:  # it would become a part of the past page
        raise Refused("This cannot be shown as of a past moment.")
    then = instant(min(at, clock.now()))
    messages.warning(request, f"You have left {then}: this page shows only the present.")
    return HttpResponseRedirect(moments.without_moment(request))


def show(
    request: HttpRequest, template: str, context: Mapping[str, object], status: int = 200
) -> HttpResponseBase:
    """Render a page, or for `?export=NAME` send the table of that name in `context` as CSV."""
    for value in context.values():
        if isinstance(value, TablePage) and value.is_exported:
            return value.as_csv()
    layout: Layout = getattr(request, "layout", None) or Layout(request)
    shared = {"layout": layout, "cluster": layout.cluster, "can": layout.can}
    html = render_to_string(template, shared | dict(context), request)
    response = HttpResponse(moments.keep_moment(html, layout.cluster), status=status)
    add_never_cache_headers(response)  # the same URL gives htmx a fragment
    return response


def problem(request: HttpRequest, status: int, message: str) -> HttpResponseBase:
    return show(request, "errors/problem.html", {"status": status, "message": message}, status)


def with_retry(page: HttpResponseBase, refusal: Refused) -> HttpResponseBase:
    """Say when to try again, if the refusal knows."""
    for name, value in headers_of(refusal).items():
        page[name] = value
    return page


def whole_number(request: HttpRequest, name: str) -> int | None:
    """A parameter of the URL. One that is not a number counts as absent."""
    text = request.GET.get(name, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None
