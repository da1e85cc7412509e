"""API tokens. Only a digest is kept, so a token is shown once, when it is made."""

import hashlib
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec
from django.db import OperationalError, transaction
from django.db.models import Q, QuerySet

from schedweb.control import access, clock
from schedweb.control.access import Ability, Actor, Forbidden
from schedweb.control.models import Node, Role, Token, User
from schedweb.control.models.users import BoundNode
from schedweb.control.services.grants import check_pattern
from schedweb.control.store.database import chunks, unsynced_write
from schedweb.control.store.history import audit, storable
from schedweb.control.store.queries import token_user
from schedweb.domain.errors import Refused
from schedweb.domain.scope import matches

PREFIX = "sw_"  # lets secret scanners know one
MAX_NAME_LENGTH = 100
MAX_NODES = 100
MAX_NAMESPACES = 100

_used: set[str] = set()  # digests, until `tokens_store_uses`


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
    *,
    user: Actor,
    account: User,
    role: str = "",
    name: str = "",
    expires_at: float | None = None,
    nodes: Sequence[str] = (),
    all_nodes: bool = False,
    namespaces: Sequence[str] = (),
) -> NewToken:
    """A token has its account's role, or a lesser one. Only admins make tokens for others.

    A machine token needs `all_nodes`, or `nodes`: names or ids, each perhaps after "CLUSTER/".
    Any other may be confined to `namespaces`, which are names or globs.
    """
    _require_own(user, account)
    highest = access.highest_role(account)
    most = (user.token_role if user else "") or highest
    if namespaces and not role and most == highest == Role.ADMIN:
        role = Role.OPERATOR
    role = role or (most if access.role_covers(highest, most) else highest)
    if role not in Role.values:
        raise Refused(f"The role must be one of {', '.join(Role.values)}.")
    if not (access.role_covers(highest, role) and access.role_covers(most, role)):
        raise Refused(f"A token with the role {role} would allow more than its maker may do.")
    expires_at = _expiry(expires_at, user.token_expires_at if user else None)
    if len(name) > MAX_NAME_LENGTH:
        raise Refused(f"A token's name has at most {MAX_NAME_LENGTH} characters.")
    confined_to = _confine(role, namespaces, user.token_namespaces if user else ())
    bound = _bind(account, role, nodes, all_nodes)
    secret = PREFIX + new_secret()
    token = account.tokens.create(
        name=storable(name),
        role=role,
        prefix=secret[: len(PREFIX) + 6],
        digest=digest_of(secret),
        created_at=clock.now(),
        expires_at=expires_at,
        made_by=_lock_maker(user),
        node_data=msgspec.json.encode(bound).decode() if bound else "",
        namespace_data=" ".join(confined_to),
    )
    detail = ", ".join(filter(None, (token.prefix, role, token.reach)))
    audit(user, "token.create", account.username, detail)
    return NewToken(token, secret)


@transaction.atomic
def token_revoke(*, user: Actor, token: Token) -> None:
    """Revoke a token, the tokens that it made, those that they made, and so on."""
    _require_own(user, token.user)
    if user and user.token_role and not access.role_covers(user.token_role, token.role):
        raise Forbidden(
            f"A token with the role {user.token_role} may not revoke one"
            f" with the role {token.role}, which allows more."
        )
    own = user.token_namespaces if user else ()
    if own and not (token.namespaces and all(matches(each, own) for each in token.namespaces)):
        raise Forbidden("This token may not revoke one that reaches other namespaces.")
    tokens_revoke(user, Token.objects.filter(pk=token.pk))
    token.refresh_from_db(fields=["revoked_at"])


def tokens_revoke(user: Actor, tokens: QuerySet[Token]) -> None:
    """Revoke these and all that they made. The caller checks access and opens the transaction."""
    # Lock each token before reading those that it made, so that none being made is missed.
    while found := list(tokens.filter(revoked_at=None).select_for_update().order_by("pk")):
        for token in found:
            token.revoked_at = clock.now()
            token.save(update_fields=["revoked_at"])
            audit(user, "token.revoke", token.user.username, token.prefix)
        tokens = Token.objects.filter(made_by__in=found)


def tokens_unbind(user: Actor, cluster_name: str) -> None:
    """For a cluster that is deleted: a later one of that name may have nodes with the same ids."""
    bound = Token.objects.filter(node_data__contains=f'"{cluster_name}"', revoked_at=None)
    for token in bound.select_for_update().order_by("pk"):
        if kept := [node for node in token.nodes or () if node.cluster != cluster_name]:
            token.node_data = msgspec.json.encode(kept).decode()
            token.save(update_fields=["node_data"])
        else:
            tokens_revoke(user, Token.objects.filter(pk=token.pk))


def tokens_made_by(token: Token) -> list[Token]:
    """The active tokens that revoking this one would also revoke."""
    found: list[Token] = []
    makers = [token]
    while makers := list(Token.objects.filter(made_by__in=makers).select_related("user")):
        found += makers
    return [each for each in found if each.state == "active"]


def token_authenticate(secret: str) -> User | None:
    """The user of a valid token, limited to what the token's role allows."""
    digest, now = digest_of(secret), clock.now()
    found = token_user(digest, now)
    if not found:
        return None
    user, last_used_at = found
    if last_used_at is None and user.token_role != Role.MACHINE:  # thousands may start at once
        # A full disk must not keep people from reading.
        with suppress(OperationalError), unsynced_write():
            Token.objects.filter(digest=digest).update(last_used_at=now)
    elif last_used_at is None or now - last_used_at > 60:
        _used.add(digest)
    return user


def tokens_store_uses() -> None:
    """In one write, which no request waits for: each of 10,000 machines may have a token."""
    for digests in chunks(_used.pop() for _ in range(len(_used))):
        # Waiting for one that is being revoked could deadlock.
        free = Token.objects.filter(digest__in=digests).select_for_update(skip_locked=True)
        with unsynced_write():
            Token.objects.filter(pk__in=free.values("pk")).update(last_used_at=clock.now())


def _lock_maker(user: Actor) -> Token | None:
    """The token that is making another. The lock keeps a revocation from missing the new one."""
    if user is None or user.token_id is None:
        return None
    maker = Token.objects.select_for_update().filter(pk=user.token_id, revoked_at=None).first()
    if maker is None:
        raise Forbidden("This token was revoked.")
    return maker


def _confine(role: str, asked: Sequence[str], makers: tuple[str, ...]) -> list[str]:
    """The new token's namespaces. They only narrow what its user may do at each request."""
    if len(asked) > MAX_NAMESPACES:
        raise Refused(f"A token names at most {MAX_NAMESPACES} namespaces. Use a glob.")
    patterns = sorted(set(map(check_pattern, asked or makers)))
    if patterns and role not in access.IN_NAMESPACE:
        raise Refused(f"A token for some namespaces is a viewer or an operator, not {role}.")
    if beyond := [each for each in patterns if makers and not matches(each, makers)]:
        raise Refused(f'The token that makes this one does not reach "{beyond[0]}".')
    return patterns


def _bind(account: User, role: str, nodes: Sequence[str], all_nodes: bool) -> list[BoundNode]:
    if nodes and role != Role.MACHINE:
        raise Refused(f"Only a machine token is bound to nodes, and this one's role is {role}.")
    if nodes and all_nodes:
        raise Refused("Name the token's nodes or choose all nodes, not both.")
    if role == Role.MACHINE and not access.can(account, Ability.REPORT):
        raise Refused("A machine token takes a role in the whole cluster.")
    if role == Role.MACHINE and not (nodes or all_nodes):
        raise Refused(
            "A machine token reads its nodes' work, secrets included."
            " Name its nodes, or choose all nodes."
        )
    if len(nodes) > MAX_NODES:
        raise Refused(f"A token is bound to at most {MAX_NODES} nodes.")
    return list(dict.fromkeys(_find_node(account, storable(name)) for name in nodes))


def _find_node(account: User, text: str) -> BoundNode:
    cluster, _, name = text.partition("/")
    plain = Q(name=text) | Q(node_id=text)
    in_cluster = Q(cluster__name=cluster) & (Q(name=name) | Q(node_id=name))
    whole = access.whole_clusters(account, Ability.REPORT)
    rows = Node.objects.filter(plain | in_cluster, cluster__in=whole)
    columns = rows.order_by("pk").values_list("cluster__name", "node_id", "name")
    found = [BoundNode(*each) for each in columns]
    if not found:
        raise Refused(f'There is no node "{text}" in the clusters of "{account.username}".')
    if len(found) > 1:
        choices = list(map(str, found))
        if len(set(choices)) < len(choices):
            choices = [f"{each.cluster}/{each.id}" for each in found]
        raise Refused(f'Several nodes are called "{text}". Give one of: {", ".join(choices)}.')
    return found[0]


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
