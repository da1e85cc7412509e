"""One's own API tokens."""

from collections.abc import Mapping

from django import forms
from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.control import access
from schedweb.control.access import Ability
from schedweb.control.actions.accounts import RevokeToken
from schedweb.control.forms.tokens import TokenForm
from schedweb.control.models import Role, Token, User
from schedweb.control.services.idempotency import Answer, once
from schedweb.domain.errors import NotFound, Refused
from schedweb.web.actions import perform, posted
from schedweb.web.export import iso_time
from schedweb.web.pages import Request, show, site_page
from schedweb.web.tables import Column, Table

TOKENS = Table[Token](
    "tokens",
    "accounts/token_row.html",
    [
        Column("Name", "name"),
        Column("State"),
        Column("Role", "role"),
        Column("Starts with", style="wide-only"),
        Column("Made", "created_at", "wide-only"),
        Column("Last used", "last_used_at", "wide-only"),
        Column("Expires", "expires_at"),
        Column("Action", style="num"),
    ],
    csv={
        "name": lambda token: token.name,
        "state": lambda token: token.state,
        "role": lambda token: token.role,
        "made": lambda token: iso_time(token.created_at),
        "last used": lambda token: iso_time(token.last_used_at),
        "expires": lambda token: iso_time(token.expires_at),
        "nodes": lambda token: token.reach if token.role == Role.MACHINE else "",
        "namespaces": lambda token: " ".join(token.namespaces or ()),
    },
    sort="-created_at",
)


class OwnTokenForm(TokenForm):
    def __init__(self, data: Mapping[str, object] | None, user: User) -> None:
        super().__init__(data)
        highest, reports = access.highest_role(user), access.can(user, Ability.REPORT)
        allowed = [role for role in Role.values if access.role_covers(highest, role)]
        roles = [(role, role) for role in allowed if reports or role != Role.MACHINE]
        hint = "Yours, or a lesser one."
        if user.grants:
            hint = f"It never allows more than you have: {', '.join(user.roles)}."
        self.fields["role"] = forms.ChoiceField(choices=roles, help_text=hint)
        if not reports:
            del self.fields["nodes"], self.fields["all_nodes"]


@site_page()
def token_list(request: Request) -> HttpResponseBase:
    """A new secret is in the answer to the form, and never in a session or a message."""
    form, secret = OwnTokenForm(posted(request), request.user), ""

    def create() -> Answer:
        return Answer(secret=form.create(request.user, request.user).secret)

    if form.is_valid():
        try:
            secret = once(request, create).secret
            form = OwnTokenForm(None, request.user)
        except Refused as refusal:
            form.add_error(None, str(refusal))
    tokens = TOKENS.of_query(request, request.user.tokens.all(), ["name", "prefix"])
    context = {"form": form, "secret": secret, "tokens": tokens}
    return show(request, "accounts/tokens.html", context, 400 if form.errors else 200)


@site_page()
def revoke(request: Request, id: int) -> HttpResponseBase:
    token, back = request.user.tokens.filter(pk=id).first(), reverse("tokens")
    if token is None:
        raise NotFound("You have no such token.")
    return perform(request, RevokeToken(token), back)
