"""API tokens, and who is calling."""

from typing import Literal

from django.db.models import QuerySet
from msgspec import Struct
from msgspec.structs import asdict
from rest_framework.exceptions import ValidationError
from rest_framework.fields import ListField
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.answers import filled
from schedweb.api.fields import Expiring, Flag, Text, Word
from schedweb.api.filters import Exact, Filters
from schedweb.api.openapi import documented
from schedweb.api.views import ApiView
from schedweb.control import access, models
from schedweb.control.access import Ability
from schedweb.control.models.users import BoundNode, Grant
from schedweb.control.services import tokens
from schedweb.domain.errors import NotFound


class Identity(Struct):
    """`role` is the most that the caller is anywhere, as far as their token allows.

    `clusters` is null unless the user is limited. `own_role` is the user's, and `grants` are their
    further roles, with a null `namespace` for a whole cluster. `namespaces` confine the token.
    """

    user: str
    role: str
    clusters: list[str] | None
    own_role: str
    grants: list[Grant]
    namespaces: list[str] | None


class Token(Struct):
    """`nodes` and `namespaces` are null unless it is bound to some. `made_by` is a token's id."""

    id: int
    user: str
    name: str
    role: str
    prefix: str
    state: Literal["active", "expired", "revoked"]
    created_at: float
    expires_at: float | None
    revoked_at: float | None
    last_used_at: float | None
    nodes: list[BoundNode] | None
    namespaces: list[str] | None
    made_by: int | None

    @classmethod
    def of(cls, row: models.Token) -> "Token":
        return filled(Token, row, user=row.user.username, made_by=row.made_by_id)


class IssuedToken(Token):
    """This is the only time that `secret` is shown."""

    secret: str


class NewToken(Expiring):
    name = Text(tokens.MAX_NAME_LENGTH, default="", allow_blank=True)
    role = Word(models.Role.values, required=False, help_text="Its user's, or a lesser one.")
    user = Text(required=False, help_text="Whose it is, if not yours. For admins only.")
    nodes = ListField(
        child=Text(),
        required=False,
        help_text="What a machine token may act for: names or ids, each perhaps after CLUSTER/.",
    )
    all_nodes = Flag(required=False, help_text="Or let a machine token act for every node.")
    namespaces = ListField(
        child=Text(), required=False, help_text="Confine it to these names or globs."
    )


class TokenFilters(Filters):
    user = Exact("user__username")

    class Meta:
        model = models.Token
        fields = ["role"]


class Me(ApiView):
    reading = None

    @documented("identity_get", Identity)
    def get(self, request: Request) -> Response:
        """Say who you are."""
        user = self.user
        whole = access.whole_clusters(user, Ability.READ_WORK)  # which every role may
        clusters = [cluster.name for cluster in whole] if user.is_limited else None
        role, grants = access.acting_role(user), list(user.grants)
        confined_to = list(user.token_namespaces) or None
        return Response(Identity(user.username, role, clusters, user.role, grants, confined_to))


class TokenView(ApiView):
    writing = Ability.READ  # every role may manage its own tokens

    def tokens(self) -> QuerySet[models.Token]:
        rows = models.Token.objects.select_related("user").order_by("-pk")
        return rows if access.can(self.user, Ability.ADMINISTER) else rows.filter(user=self.user)


class TokenList(TokenView):
    filterset_class = TokenFilters

    @documented("token_list", list[Token])
    def get(self, request: Request) -> Response:
        """List your tokens, or as an admin everyone's."""
        return self.page(self.tokens(), Token.of)

    @documented("token_create", IssuedToken, status=201, body=NewToken)
    def post(self, request: Request) -> Response:
        """Make a token."""
        given = NewToken.read(request.data)
        account = self._account(given.pop("user", self.user.username))
        token, secret = tokens.token_create(user=self.user, account=account, **given)
        answer = IssuedToken(**asdict(Token.of(token)), secret=secret)
        return Response(answer, 201, headers={"Cache-Control": "no-store"})

    def _account(self, username: str) -> models.User:
        if username != self.user.username:
            access.require(
                self.user, Ability.ADMINISTER
            )  # checked first, so that errors do not reveal which users exist
        if account := models.User.objects.filter(username=username).first():
            return account
        raise ValidationError({"user": "There is no such user."})


class TokenDetail(TokenView):
    @documented("token_revoke", Token)
    def delete(self, request: Request, id: int) -> Response:
        """Revoke a token, and every token that comes from it.

        A token may revoke only one whose role allows no more than its own.
        """
        token = self.tokens().filter(pk=id).first()
        if token is None:
            raise NotFound(f"You have no token with the id {id}.")
        tokens.token_revoke(user=self.user, token=token)
        return Response(Token.of(token))
