"""API tokens. Only a digest is kept, so a token is shown once, when it is made."""

import hashlib
import secrets
from contextlib import suppress
from typing import NamedTuple

from django.db import OperationalError, transaction

from schedweb.control import access, clock
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Role, Token, User
from schedweb.control.store import sql
from schedweb.control.store.history import audit, storable
from schedweb.domain.errors import Refused

PREFIX = "sw_"  # lets secret scanners know one
MAX_NAME_LENGTH = 100
_USER_FIELDS = ("id", "username", "role", "is_active", "is_limited")
_LOOK_UP = f"""
    SELECT t.id, t.role, t.expires_at, t.last_used_at,
        {", ".join(f"u.{name}" for name in _USER_FIELDS)}
    FROM control_token t JOIN control_user u ON u.id = t.user_id
    WHERE t.digest = %s AND t.revoked_at IS NULL AND (t.expires_at IS NULL OR t.expires_at > %s)
        AND u.is_active
"""


class NewToken(NamedTuple):
    token: Token
    secret: str


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest_of(secret: str) -> str:
    """A fast hash is enough: with 256 random bits there is nothing to guess."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@transaction.atomic
def token_create(
    *, user: Actor, account: User, role: str = "", name: str = "", expires_at: float | None = None
) -> NewToken:
    """A token has its account's role, or a lesser one. Only admins make tokens for others."""
    _require_own(user, account)
    most = (user.token_role if user else "") or account.role
    role = role or (most if access.role_covers(account.role, most) else account.role)
    if role not in Role.values:
        raise Refused(f"The role must be one of {', '.join(Role.values)}.")
    if not (access.role_covers(account.role, role) and access.role_covers(most, role)):
        raise Refused(f"A token with the role {role} would allow more than its maker may do.")
    expires_at = _expiry(expires_at, user.token_expires_at if user else None)
    if len(name) > MAX_NAME_LENGTH:
        raise Refused(f"A token's name has at most {MAX_NAME_LENGTH} characters.")
    secret = PREFIX + new_secret()
    token = account.tokens.create(
        name=storable(name),
        role=role,
        prefix=secret[: len(PREFIX) + 6],
        digest=digest_of(secret),
        created_at=clock.now(),
        expires_at=expires_at,
    )
    audit(user, "token.create", account.username, f"{token.prefix}, {role}")
    return NewToken(token, secret)


@transaction.atomic
def token_revoke(*, user: Actor, token: Token) -> None:
    _require_own(user, token.user)
    if token.revoked_at is None:
        token.revoked_at = clock.now()
        token.save(update_fields=["revoked_at"])
        audit(user, "token.revoke", token.user.username, token.prefix)


def token_authenticate(secret: str) -> User | None:
    """The user whose good token this is, able to do no more than the token's role allows."""
    now = clock.now()
    found = sql.fetch(_LOOK_UP, digest_of(secret), now)
    if not found:
        return None
    token_id, role, expires_at, last_used_at, *fields = found[0]
    if last_used_at is None or now - last_used_at > 60:
        with suppress(OperationalError):  # a full disk must not keep people from reading
            Token.objects.filter(pk=token_id).update(last_used_at=now)
    user = User.from_db("default", _USER_FIELDS, fields)
    user.token_role, user.token_expires_at = role, expires_at
    return user


def _expiry(asked: float | None, makers: float | None) -> float | None:
    """A token that could make a longer-lived one would never really expire."""
    if asked is None:
        return makers
    if not asked > clock.now():
        raise Refused("The token would already have expired.")
    if makers is not None and asked > makers:
        raise Refused("The new token would outlive the one that makes it.")
    return asked


def _require_own(user: Actor, account: User) -> None:
    own = user == account and user is not None and access.can(user, Ability.READ)
    if not own:
        access.require(user, Ability.ADMINISTER)
