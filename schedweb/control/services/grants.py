"""Giving a user roles in namespaces, and in clusters beside their own role."""

import re
from collections.abc import Iterable

import msgspec
from django.db import transaction

from schedweb.control import access
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster, Role, User
from schedweb.control.models.users import EVERY_CLUSTER, Grant
from schedweb.control.store.history import audit
from schedweb.domain.errors import Refused
from schedweb.domain.scope import PATTERN

MAX_GRANTS = 200
MAX_WILDCARDS = 2  # each one multiplies the time that the database takes to match a name
_CLUSTER = re.compile(r"[^\s/*]{1,63}")


def read_grant(text: str) -> Grant:
    """Read "ROLE@CLUSTER", or "[CLUSTER/]NAMESPACE=ROLE", which with no cluster holds in all."""
    place, equals, role = text.partition("=")
    if not equals and "@" in text:
        role, _, cluster = text.partition("@")
        return _checked(Grant(cluster.strip(), None, role.strip()))
    if not equals:
        raise Refused(
            f'Write "{text}" as CLUSTER/NAMESPACE=ROLE or ROLE@CLUSTER,'
            " such as prod/ml-*=operator or operator@prod."
        )
    cluster, slash, namespace = place.strip().rpartition("/")
    return _checked(Grant(cluster if slash else EVERY_CLUSTER, namespace, role.strip()))


def check_pattern(pattern: str) -> str:
    if not PATTERN.fullmatch(pattern) or pattern.count("*") > MAX_WILDCARDS:
        raise Refused(
            f'"{pattern}" cannot name a namespace. Use up to 128 letters, digits and "-",'
            f' and up to {MAX_WILDCARDS} of "*", which stands for any text.'
        )
    return pattern


@transaction.atomic
def grants_set(*, user: Actor, account: User, grants: Iterable[Grant]) -> None:
    """Replace all of the account's grants. If they are the same, nothing is stored or audited."""
    access.require(user, Ability.ADMINISTER)
    wanted = sorted(set(map(_checked, grants)), key=str)
    if len(wanted) > MAX_GRANTS:
        raise Refused(f"A user has at most {MAX_GRANTS} further roles. Use a glob.")
    stored = User.objects.select_for_update().get(pk=account.pk)
    if wanted and stored.role == Role.MACHINE:
        raise Refused("A machine acts for nodes, so it has no further roles.")
    account.grant_data = msgspec.json.encode(wanted).decode() if wanted else ""
    if account.grant_data != stored.grant_data:
        account.save(update_fields=["grant_data"])
        audit(user, "user.grants", account.username, ", ".join(map(str, wanted)) or "none")


def grants_drop(cluster_name: str) -> None:
    """For a cluster that is deleted: a later one of that name must not inherit its readers."""
    for account in User.objects.exclude(grant_data="").select_for_update().order_by("pk"):
        kept = [grant for grant in account.grants if grant.cluster != cluster_name]
        grants_set(user=None, account=account, grants=kept)
    for fork in Cluster.objects.filter(forked_from__contains=cluster_name):
        sources = (name for name in fork.forked_from.split() if name != cluster_name)
        Cluster.objects.filter(pk=fork.pk).update(forked_from=" ".join(sources))


def _checked(grant: Grant) -> Grant:
    if grant.namespace is None:
        if grant.role not in (Role.VIEWER, Role.OPERATOR, Role.ADMIN):
            raise Refused(f'A role in a cluster is viewer, operator or admin, not "{grant.role}".')
    elif grant.role not in access.IN_NAMESPACE:
        raise Refused(f'A role in a namespace is viewer or operator, not "{grant.role}".')
    if grant.cluster != EVERY_CLUSTER and not _CLUSTER.fullmatch(grant.cluster):
        raise Refused(f'"{grant.cluster}" cannot name a cluster. Give one name, or "*" for all.')
    if grant.namespace is not None:
        check_pattern(grant.namespace)
    return grant
