"""`schedweb token` and `schedweb link`: make an API token or a sign-in link."""

from enum import StrEnum
from itertools import product
from typing import TYPE_CHECKING, Annotated

import typer

from schedweb.cli.serve import DEFAULT_BIND
from schedweb.cli.startup import fail, refusals_explained, start_django
from schedweb.domain.scope import matches

if TYPE_CHECKING:
    from schedweb.control.models import User


class RoleName(StrEnum):
    """The roles again, because importing the models would slow every command's start."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"
    MACHINE = "machine"


def token(
    username: Annotated[str, typer.Argument(metavar="USER", help="Made if there is none.")],
    role: Annotated[
        RoleName | None, typer.Option(help="What the token may do. Default: the user's role.")
    ] = None,
    name: Annotated[str, typer.Option(help="A note of what the token is for.")] = "",
    days: Annotated[
        int | None, typer.Option(min=1, max=36_500, help="Let it expire after this many days.")
    ] = None,
    clusters: Annotated[
        list[str] | None,
        typer.Option("--cluster", help="Limit a new user to this cluster. May be repeated."),
    ] = None,
    namespaces: Annotated[
        list[str] | None,
        typer.Option(
            "--namespace",
            help="Confine the token, and a new user, to this name or glob. May be repeated.",
        ),
    ] = None,
    nodes: Annotated[
        list[str] | None,
        typer.Option(
            "--node",
            metavar="[CLUSTER/]NODE",
            help="Bind a machine token to this node, by name or id. May be repeated.",
        ),
    ] = None,
    all_nodes: Annotated[
        bool, typer.Option("--all-nodes", help="Let a machine token act for every node.")
    ] = False,
) -> None:
    """Print a new API token, and nothing else."""
    start_django()
    from django.db import transaction

    from schedweb.control import access, clock
    from schedweb.control.models import User
    from schedweb.control.models.users import EVERY_CLUSTER, Grant
    from schedweb.control.selectors.clusters import cluster_get
    from schedweb.control.services.grants import grants_set
    from schedweb.control.services.tokens import token_create
    from schedweb.control.services.users import user_create, user_update

    with refusals_explained(), transaction.atomic():
        account = User.objects.filter(username=username).first()
        if account is None:
            if role is None:
                fail(f'There is no user "{username}". Give --role to make one.')
            limit = [cluster_get(None, cluster) for cluster in clusters] if clusters else None
            own_role, whole = (RoleName.VIEWER, []) if namespaces else (role, limit)
            account = user_create(user=None, username=username, role=own_role.value, clusters=whole)
            places = product(clusters or [EVERY_CLUSTER], namespaces or ())
            grants_set(user=None, account=account, grants=[Grant(*p, role.value) for p in places])
        elif clusters and not (
            account.is_limited
            and set(clusters)
            == {each.name for each in account.clusters.all()} | {g.cluster for g in account.grants}
        ):
            fail(f'"{username}" already exists. Change their clusters in the admin.')
        elif not account.is_active:
            fail(f'"{username}" is not active, so a token would not work.')
        elif namespaces or account.grants:  # raising their role would reach beyond those
            if lacking := _not_granted(account, role, namespaces or []):
                fail(f'"{username}" is no {role or "viewer"} in {lacking}. Add that in the admin.')
        elif role and role != account.role and access.role_covers(role, account.role):
            account = user_update(user=None, account=account, role=role.value)
            typer.echo(f'"{username}" now has the role {role}.', err=True)
        if (role or account.role) == RoleName.MACHINE and not (nodes or all_nodes):
            fail("A machine token reads its nodes' secrets. Give --node NODE, or --all-nodes.")
        expires_at = clock.now() + days * 86_400 if days else None
        made = token_create(
            user=None,
            account=account,
            role=str(role or ""),
            name=name,
            expires_at=expires_at,
            nodes=nodes or (),
            all_nodes=all_nodes,
            namespaces=namespaces or (),
        )
    typer.echo(made.secret)


def _not_granted(account: "User", role: RoleName | None, namespaces: list[str]) -> str:
    """The first namespace in which a token of that role would be of no use, if there is one."""
    from schedweb.control.access import role_covers

    wanted = role or RoleName.VIEWER
    if role_covers(account.role, wanted) and (not account.is_limited or account.clusters.exists()):
        return ""
    granted = tuple(g.namespace or "*" for g in account.grants if role_covers(g.role, wanted))
    return next((each for each in namespaces if not matches(each, granted)), "")


def link(
    username: Annotated[str, typer.Argument(metavar="[USER]")] = "admin",
    url: Annotated[
        str, typer.Option(help=f"The server's address. Default: SCHEDWEB_URL, or {DEFAULT_BIND}.")
    ] = "",
) -> None:
    """Print a link that signs a user in. It works once, within an hour."""
    start_django()
    from django.conf import settings

    from schedweb.control.models import User
    from schedweb.control.services.users import sign_in_link_create

    account = User.objects.filter(username=username).first()
    if account is None:
        fail(f'There is no user "{username}". `schedweb token {username} --role ROLE` makes one.')
    with refusals_explained():
        path = sign_in_link_create(user=None, account=account)
    typer.echo((url or settings.PUBLIC_URL or f"http://{DEFAULT_BIND}").rstrip("/") + path)
