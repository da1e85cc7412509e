"""Users whom an OpenID Connect provider vouches for, with the roles that their groups give."""

import hashlib
import re
from collections.abc import Collection, Mapping
from itertools import count
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from msgspec.structs import replace

from schedweb.control.access import Forbidden
from schedweb.control.models import Cluster, Role, User
from schedweb.control.models.users import EVERY_CLUSTER, Grant
from schedweb.control.services import users
from schedweb.control.services.grants import MAX_GRANTS, grants_set, read_grant
from schedweb.control.services.tokens import tokens_revoke
from schedweb.control.store.history import audit

_RANKS = (Role.VIEWER, Role.OPERATOR, Role.ADMIN)


class _Roles(NamedTuple):
    role: str
    clusters: list[Cluster] | None  # None is all
    grants: list[Grant]


def sign_in(claims: Mapping[str, Any]) -> User:
    """`claims` have been verified. Raises Forbidden, having taken away roles that were lost."""
    groups = claims.get(settings.OIDC_GROUPS_CLAIM)
    groups = groups if isinstance(groups, list) else [groups]
    texts = {text for g in groups if isinstance(g, str) for text in settings.OIDC_ROLES.get(g, ())}
    # Only the subject is known to be unique and lasting. A name or an address may pass to another.
    subject = hashlib.sha256(f"{claims['iss']} {claims['sub']}".encode()).hexdigest()
    with transaction.atomic():
        account = User.objects.select_for_update().filter(sso_subject=subject).first()
        if account is None and texts:
            account = _create(subject, claims)
        if account:
            _set_roles(account, _with_forks(account, _roles(texts)))
        if account and not texts:
            tokens_revoke(None, account.tokens.all())
        elif account and account.is_active:
            audit(account, "user.sign-in", account.username, "by single sign-on")
            return account
    if texts:
        raise Forbidden("Your account here has been deactivated. Ask an admin.")
    raise Forbidden("None of your groups gives a role here. Ask an admin.")


def _create(subject: str, claims: Mapping[str, Any]) -> User:
    """It never takes over an account that exists, whatever name the provider gives."""
    given = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    wanted = re.sub(r"[^\w.@+-]", "-", str(given))[:140]
    names = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
    taken = (users.FIRST_ADMIN,)
    name = next(n for n in names if n not in taken and not User.objects.filter(username=n).exists())
    account = users.user_create(user=None, username=name, role=Role.VIEWER, clusters=[])
    account.sso_subject = subject
    account.save(update_fields=["sso_subject"])
    return account


def _roles(texts: Collection[str]) -> _Roles:
    """A user has one cluster-wide role. A lower one elsewhere holds in every namespace there."""
    grants = [read_grant(text) for text in texts if "=" in text]
    parts = (text.partition("@") for text in texts if "=" not in text)
    wide = [(role, cluster or EVERY_CLUSTER) for role, _, cluster in parts]
    highest = max((Role(role) for role, _ in wide), key=_RANKS.index, default=Role.VIEWER)
    names = {cluster for role, cluster in wide if role == highest}
    if EVERY_CLUSTER in names:
        return _Roles(highest, None, grants)
    # A viewer of a namespace reads its sources, which a cluster's viewer may not.
    lower = (cluster for role, cluster in wide if role == Role.OPERATOR != highest)
    grants += [Grant(cluster, "*", Role.OPERATOR) for cluster in lower]
    return _Roles(highest, list(Cluster.objects.filter(name__in=names)), grants)


def _with_forks(account: User, roles: _Roles) -> _Roles:
    """No group names their own forks, so in each they get what they now have in its source."""
    forks = list(account.forks.all())
    copies = [
        replace(g, cluster=f.name)
        for f in forks
        for g in roles.grants
        if g.cluster == f.forked_from
    ]
    clusters = roles.clusters
    if clusters is not None:
        whole = {cluster.name for cluster in clusters}
        clusters = [*clusters, *(fork for fork in forks if fork.forked_from in whole)]
    room = max(0, MAX_GRANTS - len(roles.grants))  # too many forks must not keep them out
    return _Roles(roles.role, clusters, roles.grants + copies[:room])


def _set_roles(account: User, roles: _Roles) -> None:
    had = set(account.clusters.all()) if account.is_limited else None
    if (account.role, had) != (roles.role, None if roles.clusters is None else set(roles.clusters)):
        users.user_update(
            user=None,
            account=account,
            role=roles.role,
            is_limited=roles.clusters is not None,
            clusters=roles.clusters or [],
            keep_an_admin=False,
        )
        account.refresh_from_db()
    grants_set(user=None, account=account, grants=roles.grants)
