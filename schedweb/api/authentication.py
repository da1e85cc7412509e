"""Who is calling: the holder of a token, or a signed-in browser."""

from typing import cast

from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from schedweb.control.models import User
from schedweb.control.services.tokens import PREFIX, token_authenticate


def bearer_secret(request: HttpRequest) -> str | None:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        if (secret := bearer_secret(request)) is None:
            sent = (request.headers.get(name, "") for name in ("Authorization", "X-Nomad-Token"))
            if any(word.startswith(PREFIX) for header in sent for word in header.split()):
                # Falling back on a session would act with other rights than the caller meant.
                raise AuthenticationFailed('Send a token as "Authorization: Bearer TOKEN".')
            return None  # a proxy's own Basic credentials must not shut out a session
        user = token_authenticate(secret)
        if user is None:
            raise AuthenticationFailed("This token is unknown, has expired or was revoked.")
        return user, None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BrowserAuthentication(SessionAuthentication):
    def enforce_csrf(self, request: Request) -> None:
        """Check Django's own request: DRF's would parse the body before its size is judged."""
        super().enforce_csrf(cast(Request, request._request))
