"""Users whom an OpenID Connect provider vouches for, with the roles that their groups give."""

import hashlib
import re
from collections.abc import Collection, Mapping
from itertools import count
from typing import Any

from django.conf import settings
from django.db import transaction

from schedweb.control.access import Forbidden
from schedweb.control.models import Role, User
from schedweb.control.models.users import EVERY_CLUSTER
from schedweb.control.services import users
from schedweb.control.services.grants import grants_set, read_grant
from schedweb.control.services.tokens import tokens_revoke
from schedweb.control.store.history import audit

_RANKS = (Role.VIEWER, Role.OPERATOR, Role.ADMIN)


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
            _set_roles(account, texts)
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


def _set_roles(account: User, texts: Collection[str]) -> None:
    """The highest role that holds in every cluster is their own, and the others are grants."""
    plain = {text.removesuffix(f"@{EVERY_CLUSTER}") for text in texts}
    everywhere = [role for role in _RANKS if role in plain]
    role, is_limited = everywhere[-1] if everywhere else Role.VIEWER, not everywhere
    if (account.role, account.is_limited) != (role, is_limited) or account.clusters.exists():
        users.user_update(
            user=None,
            account=account,
            role=role,
            is_limited=is_limited,
            clusters=[],
            keep_an_admin=False,
        )
        account.refresh_from_db()
    grants_set(user=None, account=account, grants=map(read_grant, plain.difference(_RANKS)))
