"""How many wrong passwords are too many: for a username at an address, and for each by itself."""

from typing import Any

from axes.handlers.database import AxesDatabaseHandler
from axes.helpers import get_client_username
from axes.models import AccessAttempt, AccessLog
from django.conf import settings
from django.db.models import QuerySet, Sum
from django.utils import timezone

ANY_LINK = "(one-time link)"  # in place of a username; no user can have this one
MOST_FROM_AN_ADDRESS = 50
MOST_FOR_A_USERNAME = 50


class Handler(AxesDatabaseHandler):
    """django-axes counts for the pair. The two wider limits are ours.

    A stranger can reach those on purpose, so they do not apply to links, or to an address from
    which the user has signed in before.
    """

    def get_failures(self, request: Any, credentials: dict[str, str] | None = None) -> int:
        if _is_over_a_wider_limit(request, get_client_username(request, credentials)):
            return settings.AXES_FAILURE_LIMIT
        return int(super().get_failures(request, credentials))


def _is_over_a_wider_limit(request: Any, username: str) -> bool:
    address = request.axes_ip_address
    if (
        username == ANY_LINK
        or AccessLog.objects.filter(username=username, ip_address=address).exists()
    ):
        return False
    since = timezone.now() - settings.AXES_COOLOFF_TIME
    recent = AccessAttempt.objects.filter(attempt_time__gte=since)
    return (
        _failures(recent.filter(ip_address=address)) >= MOST_FROM_AN_ADDRESS
        or _failures(recent.filter(username=username)) >= MOST_FOR_A_USERNAME
    )


def _failures(attempts: QuerySet[Any]) -> int:
    return int(attempts.aggregate(total=Sum("failures_since_start", default=0))["total"])
