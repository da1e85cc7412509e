"""The sign-in throttle, where django-axes does not apply it by itself."""

from collections.abc import Callable

from axes.handlers.proxy import AxesProxyHandler
from axes.models import AccessAttempt
from django.db import transaction
from django.http import HttpRequest

from schedweb.control import access
from schedweb.control.access import Ability, Actor
from schedweb.control.models import User
from schedweb.control.store.history import audit
from schedweb.control.throttle import ANY_LINK

_ANY_LINK = {"username": ANY_LINK}


def throttled(request: HttpRequest, find: Callable[[str], User | None], secret: str) -> User | None:
    """Try a one-time link. Wrong ones count against the address as wrong passwords do."""
    if not AxesProxyHandler.is_allowed(request, _ANY_LINK):
        request.axes_locked_out = True  # type: ignore[attr-defined]  # its middleware answers
        return None
    account = find(secret)
    if account is None:
        AxesProxyHandler.user_login_failed(User, _ANY_LINK, request)
    return account


@transaction.atomic
def failures_forgive(*, user: Actor, username: str | None, address: str | None) -> None:
    access.require(user, Ability.ADMINISTER)
    AccessAttempt.objects.filter(username=username, ip_address=address).delete()
    audit(user, "user.unlock", username or "", f"from {address}")
