"""Who may do what, and where. Pages, both APIs, the admin and the services all ask here."""

from enum import Enum

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet

from schedweb.control.models import Cluster, Role, User
from schedweb.control.models.scoping import NEEDS_WHOLE_CLUSTER
from schedweb.control.models.users import EVERY_CLUSTER, Grant
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.job import JobKey
from schedweb.domain.scope import Scope, matches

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


class NeedsWholeCluster(Forbidden):
    def __init__(self) -> None:
        super().__init__(NEEDS_WHOLE_CLUSTER)


class NotInScope(Refused):
    """A refusal, so that forms show it beside what was typed."""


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
# A team's viewer reads its jobs whole. A cluster's viewer cannot, as that would be every team's.
IN_NAMESPACE: dict[str, frozenset[Ability]] = {
    Role.VIEWER: frozenset({Ability.READ, Ability.READ_SOURCES}),
    Role.OPERATOR: frozenset({Ability.READ, Ability.READ_SOURCES, Ability.OPERATE}),
}


def role_covers(role: str, other: str) -> bool:
    return ABILITIES[role] >= ABILITIES[other]


def highest_role(user: User) -> str:
    """The most that they are anywhere, which is the most that a token of theirs can be."""
    if user.role == Role.MACHINE:
        return user.role
    roles = (user.role, *(grant.role for grant in user.grants))
    return max(roles, key=lambda role: len(ABILITIES[role]))


def acting_role(user: User) -> str:
    """Their token's role, unless they have since been lowered beneath it everywhere."""
    highest = highest_role(user)
    return highest if role_covers(user.token_role or highest, highest) else user.token_role


def can(user: Visitor, ability: Ability, cluster: Cluster | None = None) -> bool:
    """In all of a cluster that was `opened` for them, or with None in all of some cluster.

    For one namespace, ask `can_in`.
    """
    if not isinstance(user, User) or not user.is_active or (cluster and cluster.scope):
        return False
    if ability is Ability.ADMINISTER:
        return user.is_staff
    if user.token_namespaces and ability is not Ability.READ:
        return False
    granted = _whole_grants(user, cluster)
    if any(_allows(user, grant.role, ability) for grant in granted):
        return True
    # With no such grant it was opened for their own role, so the database need not be asked.
    return _allows(user, user.role, ability) and (
        cluster is None or not granted or _role_holds_in(user, cluster)
    )


def can_in(user: Visitor, ability: Ability, cluster: Cluster, namespace: str | None = None) -> bool:
    """In a cluster that was `opened` for them: in that namespace, or with None in all of it."""
    if can(user, ability, cluster):
        return True
    if namespace is None:
        return ability is Ability.READ and cluster.scope is not None
    return namespace in _scope(user, ability, cluster)


def can_somewhere(user: Visitor, ability: Ability, cluster: Cluster | None = None) -> bool:
    """Enough to be offered a form or to send a body. The service then asks about the namespace."""
    return can(user, ability, cluster) or bool(_scope(user, ability, cluster).granted)


def can_throughout(user: Visitor, ability: Ability, cluster: Cluster) -> bool:
    """In all that they see of a cluster that was `opened` for them."""
    return can(user, ability, cluster) or cluster.scope == _scope(user, ability, cluster)


def can_see_sources(user: Visitor, cluster: Cluster, namespace: str | None) -> bool:
    return can_in(user, Ability.READ_SOURCES, cluster, namespace)


def can_see(user: Visitor, cluster: Cluster) -> bool:
    """Whether they may read this row of the cluster, with the scope that it has."""
    if not isinstance(user, User) or not user.is_active:
        return False
    if cluster.scope is None:
        return _has_whole(user, cluster)
    return _has_whole(user, cluster) or cluster.scope == _scope(user, Ability.READ, cluster)


def opened(user: Visitor, cluster: Cluster) -> Cluster | None:
    """Give a freshly read row the user's scope, if they have one. None if they may not see it."""
    if not isinstance(user, User) or not user.is_active:
        return None
    if _has_whole(user, cluster):
        cluster.scope = None
        return cluster
    cluster.scope = _scope(user, Ability.READ, cluster)
    return cluster if cluster.scope.granted else None


def visible_clusters(user: Visitor) -> QuerySet[Cluster]:
    """Those in which they have any role. To read what is in one, pass it through `opened`."""
    if not isinstance(user, User) or not user.is_active:
        return Cluster.objects.none()
    return _clusters(user, _grants(user, Ability.READ) + _whole_grants(user), by_role=True)


def whole_clusters(user: User, ability: Ability) -> QuerySet[Cluster]:
    """Those in all of which the user has that ability, whatever their token."""
    grants = [grant for grant in _whole_grants(user) if ability in ABILITIES[grant.role]]
    return _clusters(user, grants, by_role=ability in ABILITIES[user.role])


def require(
    user: Visitor | None,
    ability: Ability,
    cluster: Cluster | None = None,
    namespace: str | None = None,
) -> None:
    """Raise `Forbidden`, or `NotFound` for a cluster that the user must not know of.

    With no `namespace`, anything but reading takes a role in the whole cluster.
    """
    if user is None:
        return
    if cluster is not None and not can_see(user, cluster):
        raise NoSuchCluster(cluster.name)
    if can_in(user, ability, cluster, namespace) if cluster else can(user, ability):
        return
    if not can_somewhere(user, ability, cluster):
        raise Forbidden(f"You may not {ability.value}.")
    if namespace is None or namespace.startswith("/"):
        raise NeedsWholeCluster
    raise Forbidden(f'You may not {ability.value} in the namespace "{namespace}".')


def require_somewhere(user: Visitor, ability: Ability, cluster: Cluster | None = None) -> None:
    if not can_somewhere(user, ability, cluster):
        raise Forbidden(f"You may not {ability.value}.")


def require_job(cluster: Cluster, key: JobKey) -> None:
    """Answer for a job beyond the reader's scope as for one that does not exist."""
    if not (cluster.shows(key.namespace) or key.is_reservation):
        raise NotFound(f'There is no job "{key.id}" in namespace "{key.namespace}".')


def require_namespace(cluster: Cluster, namespace: str) -> None:
    """For a job that the reader hands in. An answer that left its namespace out would be wrong."""
    if not cluster.shows(namespace):
        raise NotInScope(
            f'You have no role in the namespace "{namespace}", only in {cluster.scope}.'
        )


def require_whole(cluster: Cluster) -> None:
    """For what cannot be shown in part."""
    if cluster.scope is not None:
        raise NeedsWholeCluster


def require_node(user: Actor, cluster: Cluster, node_id: str) -> None:
    """Raise `Forbidden` if the request came with a token that is bound to other nodes."""
    bound = user.token_nodes if user else None
    if bound is not None and not any(each.is_node(cluster, node_id) for each in bound):
        raise Forbidden(f'This token is not bound to the node "{node_id}" of "{cluster.name}".')


def _clusters(user: User, grants: list[Grant], *, by_role: bool) -> QuerySet[Cluster]:
    """Where those grants hold, and perhaps the user's own role."""
    names = {grant.cluster for grant in grants}
    if EVERY_CLUSTER in names or (by_role and not user.is_limited):
        return Cluster.objects.all()
    names.update(user.clusters.values_list("name", flat=True) if by_role else ())
    forks = [fork.pk for fork in user.forks.all() if names.intersection(fork.names_for(user.pk))]
    return Cluster.objects.filter(Q(name__in=names) | Q(pk__in=forks))


def _allows(user: User, role: str, ability: Ability) -> bool:
    return ability in ABILITIES[role] and ability in ABILITIES[user.token_role or role]


def _has_whole(user: User, cluster: Cluster) -> bool:
    holds = _whole_grants(user, cluster) or _role_holds_in(user, cluster)
    return bool(holds) and not user.token_namespaces


def _role_holds_in(user: User, cluster: Cluster) -> bool:
    return not user.is_limited or user.clusters.filter(name__in=cluster.names_for(user.pk)).exists()


def _held(user: User, cluster: Cluster | None) -> list[Grant]:
    """Their grants that hold in that cluster, or with None in any."""
    if not user.grants or user.role == Role.MACHINE:
        return []
    names = cluster and (EVERY_CLUSTER, *cluster.names_for(user.pk))
    return [grant for grant in user.grants if not names or grant.cluster in names]


def _whole_grants(user: User, cluster: Cluster | None = None) -> list[Grant]:
    return [grant for grant in _held(user, cluster) if grant.namespace is None]


def _grants(user: User, ability: Ability, cluster: Cluster | None = None) -> list[Grant]:
    """Those in namespaces that allow it, as far as the token does."""
    most = Role.OPERATOR if user.token_role in ("", Role.ADMIN) else user.token_role
    if ability not in IN_NAMESPACE.get(most, ()):
        return []
    return [g for g in _held(user, cluster) if g.namespace and ability in IN_NAMESPACE[g.role]]


def _scope(user: Visitor, ability: Ability, cluster: Cluster | None) -> Scope:
    """Where grants allow it, or a wider role does through a token for some namespaces."""
    if not isinstance(user, User) or not user.is_active:
        return Scope(())
    if user.token_namespaces and ability in IN_NAMESPACE[Role.OPERATOR]:
        roles = [grant.role for grant in _whole_grants(user, cluster)]
        roles += [user.role] if cluster is None or _role_holds_in(user, cluster) else []
        if any(_allows(user, role, ability) for role in roles):
            return Scope(user.token_namespaces)
    here = (grant.namespace or "" for grant in _grants(user, ability, cluster))
    granted, within = tuple(sorted(set(here))), user.token_namespaces
    # A token that narrows nothing has its user's very scope, so that they share stored what-ifs.
    return Scope(granted, () if all(matches(each, within) for each in granted) else within)
