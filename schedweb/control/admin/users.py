"""Users, their tokens and links, and their attempts to sign in."""

from dataclasses import replace
from typing import Any

from axes.models import AccessAttempt, AccessLog
from django import forms
from django.contrib import admin
from django.contrib.auth.admin import Group  # type: ignore[attr-defined]  # which registers it
from django.db.models import QuerySet
from django.forms.models import model_to_dict
from django.http import HttpRequest

from schedweb.control.actions.accounts import (
    DeleteUser,
    ForgiveFailures,
    RevokeSignInLink,
    RevokeToken,
)
from schedweb.control.admin.changes import Done, ServiceAdmin
from schedweb.control.admin.columns import list_url
from schedweb.control.admin.rows import Links, RowAdmin
from schedweb.control.forms.conflicts import Original
from schedweb.control.forms.fields import SecretField
from schedweb.control.forms.tokens import TokenForm
from schedweb.control.models import AuditEntry, Cluster, Role, SignInLink, Token, User
from schedweb.control.models.users import Grant
from schedweb.control.services import users
from schedweb.control.services.grants import grants_set, read_grant
from schedweb.domain.errors import Refused

admin.site.unregister(Group)  # what a user may do follows from the role alone


class AccountForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.VIEWER)
    password = SecretField(
        label="New password",
        required=False,
        strip=False,
        autocomplete="new-password",
        help_text="Optional: people can also sign in by a one-time link, and machines use tokens.",
    )
    is_limited = forms.BooleanField(label="Limited to these clusters", required=False)
    clusters = forms.ModelMultipleChoiceField(
        Cluster.objects.all(), required=False, widget=forms.CheckboxSelectMultiple
    )

    grants = forms.CharField(
        label="Further roles",
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": "prod/ml-*=operator"}),
        help_text="One on each line, as CLUSTER/NAMESPACE=ROLE or ROLE@CLUSTER. They add to the"
        " role above: for a user who has only these, tick Limited and choose no cluster.",
    )

    def clean_grants(self) -> list[Grant]:
        try:
            lines = self.cleaned_data["grants"].splitlines()
            return [read_grant(line) for line in lines if line.strip()]
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def clean_clusters(self) -> list[Cluster]:
        if self.cleaned_data["clusters"] and not self.cleaned_data["is_limited"]:
            raise forms.ValidationError("These count only for a user who is limited.")
        return list(self.cleaned_data["clusters"])


class NewUser(AccountForm):
    username = forms.CharField(max_length=150)
    field_order = ["username"]


class ChangedUser(AccountForm):
    is_active = forms.BooleanField(
        label="Active",
        required=False,
        help_text="Otherwise their sessions end, and their tokens are revoked, with any that those"
        " made.",
    )
    field_order = ["is_active"]


class ForUser(forms.Form):
    account = forms.ModelChoiceField(User.objects.filter(is_active=True), label="User")


class NewToken(TokenForm, ForUser):
    field_order = ["account"]


@admin.register(User)
class UserAdmin(ServiceAdmin[User]):
    list_display = ["username", "role", "is_active", "sees", "last_login"]
    list_filter = ["role", "is_active", "is_limited"]
    search_fields = ["username"]
    ordering = ["username"]
    secrets = ("password",)
    add_form, edit_form = NewUser, ChangedUser
    row_actions = [DeleteUser]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("clusters")

    def sees(self, row: User) -> str:
        names = ", ".join(cluster.name for cluster in row.clusters.all())
        whole = names if row.is_limited else "every cluster"
        return ", ".join(filter(None, (whole, *map(str, row.grants)))) or "no cluster"

    def links(self, row: User) -> Links:
        return {
            "New sign-in link": f"{list_url(SignInLink)}add/?account={row.pk}",
            "Tokens": list_url(Token, user__id__exact=row.pk),
            "Their changes": list_url(AuditEntry, username=row.username),
        }

    def add(self, user: User, form: NewUser) -> Done:
        given = form.cleaned_data
        account = users.user_create(
            user=user,
            username=given["username"],
            role=given["role"],
            password=given["password"] or None,
            clusters=given["clusters"] if given["is_limited"] else None,
        )
        grants_set(user=user, account=account, grants=given["grants"])
        return Done(account)

    def fill(self, form: ChangedUser, row: User) -> None:
        form.initial = model_to_dict(row, form.fields, exclude=self.secrets)
        form.initial["grants"] = "\n".join(map(str, row.grants))

    def original(self, row: User, form: ChangedUser) -> Original:
        return replace(super().original(row, form), unshown={"Password": row.password})

    def edit(self, user: User, row: User, form: ChangedUser) -> Done:
        given = dict(form.cleaned_data)
        if password := given.pop("password"):
            users.user_set_password(user=user, account=row, password=password)
        grants = given.pop("grants")
        account = users.user_update(user=user, account=row, **given)
        grants_set(user=user, account=account, grants=grants)
        return Done(account)


@admin.register(Token)
class TokenAdmin(ServiceAdmin[Token]):
    list_display = [
        "prefix",
        "name",
        "user",
        "role",
        "reach",
        "state",
        "last_used_at",
        "expires_at",
    ]
    list_filter = ["role"]
    search_fields = ["name", "^prefix", "user__username"]
    secrets = ("digest",)
    add_form = NewToken
    row_actions = [RevokeToken]

    def add(self, user: User, form: NewToken) -> Done:
        return Done(*form.create(user, form.cleaned_data["account"]))


@admin.register(SignInLink)
class SignInLinkAdmin(ServiceAdmin[SignInLink]):
    list_display = ["user", "expires_at"]
    search_fields = ["user__username"]
    secrets = ("digest",)
    add_form = ForUser
    row_actions = [RevokeSignInLink]

    def add(self, user: User, form: ForUser) -> Done:
        account = form.cleaned_data["account"]
        path = users.sign_in_link_create(user=user, account=account)
        return Done(account.sign_in_links.get(), path)


_AS_SENT = ("get_data", "post_data", "path_info", "session_hash")  # any may hold a secret


@admin.register(AccessAttempt)
class AccessAttemptAdmin(ServiceAdmin[Any]):
    list_display = ["username", "ip_address", "failures_since_start", "attempt_time"]
    search_fields = ["username", "ip_address"]
    secrets = _AS_SENT
    row_actions = [ForgiveFailures]


@admin.register(AccessLog)
class AccessLogAdmin(RowAdmin[Any]):
    list_display = ["username", "ip_address", "attempt_time", "logout_time"]
    search_fields = ["username", "ip_address"]
    secrets = _AS_SENT
