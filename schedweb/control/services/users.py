"""Users, and the one-time links by which they sign in without a password."""

from collections.abc import Sequence

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from schedweb.control import access, clock
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster, Role, SignInLink, User
from schedweb.control.services.tokens import digest_of, new_secret, tokens_revoke
from schedweb.control.store.history import audit
from schedweb.domain.errors import Conflict, Refused

LINK_SECONDS = 3600
FIRST_ADMIN = "admin"


@transaction.atomic
def user_create(
    *,
    user: Actor,
    username: str,
    role: str,
    password: str | None = None,
    clusters: Sequence[Cluster] | None = None,
) -> User:
    """`clusters` limits the new user to those. With no password, they use links or tokens."""
    access.require(user, Ability.ADMINISTER)
    account = User(username=username, role=role, is_limited=clusters is not None)
    _set_password(account, password)
    _check_fields(account)
    try:
        account.save()
    except IntegrityError:
        raise Conflict(f'There is already a user named "{username}".') from None
    account.clusters.set(clusters or ())
    audit(user, "user.create", username, _describe(account))
    return account


@transaction.atomic
def user_update(
    *,
    user: Actor,
    account: User,
    role: str | None = None,
    is_active: bool | None = None,
    is_limited: bool | None = None,
    clusters: Sequence[Cluster] | None = None,
    keep_an_admin: bool = True,
) -> User:
    """Change what is given, and return the account as it now is."""
    access.require(user, Ability.ADMINISTER)
    admins = _lock_admins()
    account = User.objects.select_for_update().get(pk=account.pk)
    could_sign_in = access.can(account, Ability.READ)
    account.role = account.role if role is None else role
    if is_active not in (None, account.is_active):
        account.is_active = not account.is_active
        # On the way back too, since an upgraded database may hold tokens of inactive users.
        tokens_revoke(user, account.tokens.all())
    account.is_limited = account.is_limited if is_limited is None else is_limited
    _check_fields(account)
    if keep_an_admin and not account.is_staff:
        _refuse_last_admin(account, admins)
    if access.can(account, Ability.READ) != could_sign_in:
        # On the way back too, since an upgraded database may hold sessions of inactive users.
        account.session_generation += 1
        account.sign_in_links.all().delete()
    account.save(update_fields=["role", "is_active", "is_limited", "session_generation"])
    if clusters is not None:
        account.clusters.set(clusters)
    audit(user, "user.update", account.username, _describe(account))
    return account


@transaction.atomic
def user_set_password(*, user: Actor, account: User, password: str) -> None:
    if user != account or account.token_role:
        access.require(user, Ability.ADMINISTER)
    if account.sso_subject:  # it would still work when the provider no longer lets them in
        raise Refused(f'"{account.username}" comes by single sign-on, and so has no password.')
    _set_password(account, password)
    account.save(update_fields=["password"])
    audit(user, "user.password", account.username)


@transaction.atomic
def user_delete(*, user: Actor, account: User) -> None:
    access.require(user, Ability.ADMINISTER)
    _refuse_last_admin(account, _lock_admins())
    tokens_revoke(user, account.tokens.all())  # and so those that they made for other users
    User.objects.filter(pk=account.pk).delete()
    audit(user, "user.delete", account.username)


def first_admin() -> User | None:
    """The admin who needs a sign-in link, made if need be. None once any admin can get in."""
    admins = User.objects.filter(role=Role.ADMIN, is_active=True, is_limited=False)
    if any(admin.last_login or admin.has_usable_password() for admin in admins):
        return None
    if User.objects.filter(username=FIRST_ADMIN).exists():
        return admins.filter(username=FIRST_ADMIN).first()
    return user_create(user=None, username=FIRST_ADMIN, role=Role.ADMIN)


@transaction.atomic
def sign_in_link_create(*, user: Actor, account: User) -> str:
    """Return the path of a new link, which takes the place of any earlier one."""
    access.require(user, Ability.ADMINISTER)
    if not access.can(account, Ability.READ):
        raise Refused(f'"{account.username}" is a machine or is not active, so cannot sign in.')
    secret = new_secret()
    account.sign_in_links.all().delete()
    account.sign_in_links.create(digest=digest_of(secret), expires_at=clock.now() + LINK_SECONDS)
    audit(user, "user.sign-in-link", account.username)
    return f"/sign-in/{secret}/"


@transaction.atomic
def sign_in_link_revoke(*, user: Actor, account: User) -> None:
    access.require(user, Ability.ADMINISTER)
    if account.sign_in_links.all().delete()[0]:
        audit(user, "user.revoke-link", account.username)


def sign_in_link_user(secret: str) -> User | None:
    """Whose link this is, if it is still good. Asking does not use it up."""
    links = SignInLink.objects.filter(digest=digest_of(secret), expires_at__gt=clock.now())
    link = links.select_related("user").first()
    return link.user if link and access.can(link.user, Ability.READ) else None


@transaction.atomic
def sign_in_link_use(secret: str) -> User | None:
    """Use the link up. Of two requests at once, only one gets its user."""
    account = sign_in_link_user(secret)
    if account is None or not SignInLink.objects.filter(digest=digest_of(secret)).delete()[0]:
        return None
    audit(account, "user.sign-in", account.username, "with a one-time link")
    return account


def _set_password(account: User, password: str | None) -> None:
    if password is not None:
        try:
            validate_password(password, account)
        except ValidationError as error:
            raise Refused(" ".join(error.messages)) from None
    account.set_password(password)


def _check_fields(account: User) -> None:
    try:
        account.clean_fields(exclude=["password"])
    except ValidationError as error:
        problems = (f"{field}: {' '.join(said)}" for field, said in error.message_dict.items())
        raise Refused(" ".join(problems)) from None


def _lock_admins() -> list[User]:
    admins = User.objects.filter(role=Role.ADMIN, is_active=True, is_limited=False)
    return list(admins.select_for_update())


def _refuse_last_admin(account: User, admins: list[User]) -> None:
    if admins == [account]:
        raise Refused(f'"{account.username}" is the only admin. Make another one first.')


def _describe(account: User) -> str:
    parts = [account.role]
    if account.is_limited:
        names = ", ".join(cluster.name for cluster in account.clusters.all())
        parts.append(f"limited to {names or 'no cluster'}")
    if not account.is_active:
        parts.append("not active")
    return "; ".join(parts)
