"""The base views. A handler reads a serializer, calls a service, and answers with a Struct."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, TypedDict, TypeVar, cast

from django.db.models import Model, QuerySet
from django_filters import FilterSet
from rest_framework.exceptions import MethodNotAllowed, NotAuthenticated
from rest_framework.generics import GenericAPIView
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.by_namespace import BY_NAMESPACE
from schedweb.control import access, limits
from schedweb.control.access import Ability
from schedweb.control.models import Cluster, User
from schedweb.control.selectors.clusters import cluster_get
from schedweb.domain.errors import Refused
from schedweb.formats.repeats import Repeated

T = TypeVar("T")
M = TypeVar("M", bound=Model)


class Caller(TypedDict):
    cluster: Cluster
    user: User


class ApiView(GenericAPIView[Any]):
    """Lets in only those who have the ability that the method needs, before any body is read."""

    reading: ClassVar[Ability | None] = Ability.READ  # None lets in every user
    writing: ClassVar[Ability | None] = Ability.OPERATE
    body_limit: ClassVar[int] = limits.SMALL_BODY
    filterset_class: ClassVar[type[FilterSet] | None] = None
    http_method_names = ["get", "head", "post", "put", "patch", "delete"]

    user: User

    def get_queryset(self) -> QuerySet[Any]:
        """Only the OpenAPI document asks, to learn what the filters are about."""
        model = self.filterset_class._meta.model if self.filterset_class else Cluster
        return cast(QuerySet[Any], model._default_manager.none())

    def check_permissions(self, request: Request) -> None:
        if not isinstance(request.user, User):
            raise NotAuthenticated
        if request.method not in self.allowed_methods:
            raise MethodNotAllowed(str(request.method))
        self.user = request.user
        ability = self._ability(request)
        if ability and self._is_by_namespace(request):
            access.require_somewhere(self.user, ability)
        elif ability:
            access.require(self.user, ability)
        limits.check_body(request, self.body_limit)

    def _ability(self, request: Request) -> Ability | None:
        return self.reading if request.method in SAFE_METHODS else self.writing

    def _is_by_namespace(self, request: Request) -> bool:
        return bool(request.resolver_match and request.resolver_match.url_name in BY_NAMESPACE)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        for name, values in request.query_params.lists():
            if len(set(values)) > 1:
                raise Refused(f"In the URL, {Repeated(name)}")

    def page(
        self, items: Sequence[T] | QuerySet[Any, T], present: Callable[[T], object]
    ) -> Response:
        """Answer with the page of `items` that was asked for, each as `present` shows it."""
        return self.page_at_once(items, lambda chosen: map(present, chosen))

    def page_at_once(
        self,
        items: Sequence[T] | QuerySet[Any, T],
        present: Callable[[list[T]], Iterable[object]],
    ) -> Response:
        """Like `page`, for results that one query can complete together."""
        if isinstance(items, QuerySet):
            items = self.filter_queryset(items)
        chosen = cast(list[T], self.paginate_queryset(items))
        return self.get_paginated_response(list(present(chosen)))


class ClusterView(ApiView):
    """A view below `clusters/<cluster>/`. Its handlers get the rest of the path's arguments."""

    cluster: Cluster

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.cluster = cluster_get(self.user, self.kwargs.pop("cluster"))
        ability = self._ability(request)
        if not self._is_by_namespace(request):
            access.require_whole(self.cluster)
            if ability and not access.can(self.user, ability, self.cluster):
                access.require(self.user, ability, self.cluster)
        elif ability:
            access.require_somewhere(self.user, ability, self.cluster)

    @property
    def caller(self) -> Caller:
        """The arguments that every service takes."""
        return {"cluster": self.cluster, "user": self.user}

    def rows(self, model: type[M]) -> QuerySet[M]:
        return model._default_manager.filter(cluster=self.cluster)
