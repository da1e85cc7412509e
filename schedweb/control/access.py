"""Who may do what, and where. Pages, both APIs, the admin and the services all ask here."""

from enum import Enum

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet

from schedweb.control.models import Cluster, Role, User
from schedweb.domain.errors import NotFound

Visitor = User | AnonymousUser
Actor = User | None  # None is schedweb itself, or whoever has its command line


class Ability(Enum):
    """The value completes the sentence "You may not ..."."""

    READ = "read clusters"  # with dry runs and advice, which change nothing
    READ_SOURCES = "read job sources"  # text, variables, env, templates and payloads
    READ_WORK = "read a node's work"
    REPORT = "report the status of nodes and allocations"
    OPERATE = "change jobs, nodes or reservations"
    CONFIGURE = "change a cluster's settings"
    ADMINISTER = "manage users, or add and remove clusters"


class Forbidden(PermissionDenied):
    """The user's role does not allow it."""


class NoSuchCluster(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(f'There is no cluster named "{name}".')


_VIEWER = frozenset({Ability.READ, Ability.READ_WORK})
_MACHINE = frozenset({Ability.REPORT, Ability.READ_WORK})
ABILITIES: dict[str, frozenset[Ability]] = {
    Role.MACHINE: _MACHINE,
    Role.VIEWER: _VIEWER,
    Role.OPERATOR: _VIEWER | _MACHINE | {Ability.READ_SOURCES, Ability.OPERATE},
    Role.ADMIN: frozenset(Ability),
}


def role_covers(role: str, other: str) -> bool:
    return ABILITIES[role] >= ABILITIES[other]


def can(user: Visitor, ability: Ability) -> bool:
    if not isinstance(user, User) or not user.is_active:
        return False
    if ability is Ability.ADMINISTER:
        return user.is_staff
    return ability in ABILITIES[user.role] and ability in ABILITIES[user.token_role or user.role]


def can_see(user: Visitor, cluster: Cluster) -> bool:
    if not isinstance(user, User) or not user.is_active:
        return False
    return not user.is_limited or user.clusters.filter(pk=cluster.pk).exists()


def can_see_sources(user: Visitor) -> bool:
    return can(user, Ability.READ_SOURCES)


def visible_clusters(user: Visitor) -> QuerySet[Cluster]:
    if not isinstance(user, User) or not user.is_active:
        return Cluster.objects.none()
    return user.clusters.all() if user.is_limited else Cluster.objects.all()


def require(user: Visitor | None, ability: Ability, cluster: Cluster | None = None) -> None:
    """Raise `Forbidden`, or `NotFound` for a cluster that the user must not know of."""
    if user is None:
        return
    if cluster is not None and not can_see(user, cluster):
        raise NoSuchCluster(cluster.name)
    if not can(user, ability):
        raise Forbidden(f"You may not {ability.value}.")


def require_node(user: Actor, cluster: Cluster, node_id: str) -> None:
    """Raise `Forbidden` if the request came with a token that is bound to other nodes."""
    bound = user.token_nodes if user else None
    if bound is not None and not any(each.is_node(cluster, node_id) for each in bound):
        raise Forbidden(f'This token is not bound to the node "{node_id}" of "{cluster.name}".')
