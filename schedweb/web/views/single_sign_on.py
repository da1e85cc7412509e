"""Signing in through an OpenID Connect provider. Authlib speaks the protocol and checks tokens."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from schedweb.control.access import Forbidden
from schedweb.control.services import single_sign_on
from schedweb.domain.errors import Refused
from schedweb.web.views.accounts import BACKEND

SESSION_SECONDS = 12 * 3600  # groups are read only at a sign-in
TIMEOUT_SECONDS = 10
_NEXT = "after_single_sign_on"

log = logging.getLogger(__name__)


def _with_provider(
    view: Callable[[HttpRequest, Any], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    @login_not_required
    @never_cache
    @wraps(view)
    def answer(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        # Imported here, as most servers never need them and they slow the start.
        from authlib.common.errors import AuthlibBaseError
        from authlib.integrations.django_client import OAuth

        provider = OAuth().register(
            "provider",
            server_metadata_url=f"{settings.OIDC_ISSUER}/.well-known/openid-configuration",
            client_id=settings.OIDC_CLIENT_ID,
            client_secret=settings.OIDC_CLIENT_SECRET or None,
            client_kwargs={
                "scope": settings.OIDC_SCOPES,
                "code_challenge_method": "S256",
                "default_timeout": TIMEOUT_SECONDS,
            },
        )
        try:
            return view(request, provider)
        except (Forbidden, Refused) as refusal:
            return _failed(request, 403, str(refusal))
        except AuthlibBaseError as error:  # its words may come from the address, so are only logged
            log.warning("A single sign-on was refused: %r", str(error)[:300])
            return _failed(request, 400, "That sign-in was refused, or is too old. Try again.")
        except OSError as error:
            log.warning("The sign-on provider did not answer: %s", error)
            return _failed(request, 502, "The sign-on provider did not answer. Try again later.")

    return answer


@_with_provider
def start(request: HttpRequest, provider: Any) -> HttpResponse:
    request.session[_NEXT] = request.GET.get("next", "")
    path = reverse("single-sign-on-return")
    back = settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
    response: HttpResponse = provider.authorize_redirect(request, back)
    return response


@_with_provider
def finish(request: HttpRequest, provider: Any) -> HttpResponse:
    for_us = {"aud": {"essential": True, "values": [settings.OIDC_CLIENT_ID]}}
    token = provider.authorize_access_token(request, claims_options=for_us)
    if not (claims := token.get("userinfo") if "id_token" in token else None):
        raise Refused("The provider did not say who you are.")
    if settings.OIDC_GROUPS_CLAIM not in claims and "userinfo_endpoint" in provider.server_metadata:
        claims = provider.userinfo(token=token) | claims
    account, onward = single_sign_on.sign_in(claims), request.session.pop(_NEXT, "")
    login(request, account, backend=BACKEND)
    request.session.set_expiry(timezone.now() + timedelta(seconds=SESSION_SECONDS))
    is_ours = onward.startswith("/") and url_has_allowed_host_and_scheme(onward, None)
    return redirect(onward if is_ours else "home")


def _failed(request: HttpRequest, status: int, message: str) -> HttpResponse:
    return render(request, "accounts/not_signed_on.html", {"message": message}, status=status)
