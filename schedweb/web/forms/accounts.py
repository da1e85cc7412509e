"""Signing in, and one's own password and tokens."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib.auth import authenticate
from django.contrib.auth.forms import AuthenticationForm

from schedweb.control import access
from schedweb.control.access import Ability
from schedweb.control.forms.tokens import TokenForm
from schedweb.control.models import Role, User
from schedweb.web.actions import posted
from schedweb.web.pages import Request


class SignInForm(AuthenticationForm):
    error_messages = {"invalid_login": "The username or the password is wrong."}

    def confirm_login_allowed(self, user: Any) -> None:
        if not access.can(user, Ability.READ):
            raise forms.ValidationError("This account is for a machine, which uses the API.")


def _password_field(label: str, autocomplete: str) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget)


class PasswordForm(forms.Form):
    current = _password_field("Current password", "current-password")
    new = _password_field("New password", "new-password")
    again = _password_field("New password again", "new-password")

    def __init__(self, request: Request, *, came_by_link: bool) -> None:
        """A user who came by a one-time link may have forgotten the current password."""
        super().__init__(posted(request))
        self.request = request
        if came_by_link or not request.user.has_usable_password():
            del self.fields["current"]

    def clean_current(self) -> None:
        """Checked as a sign-in is, so that a wrong one counts towards the same lock-out."""
        username, password = self.request.user.username, self.cleaned_data["current"]
        if not authenticate(self.request, username=username, password=password):
            raise forms.ValidationError("That is not your password.")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("new"):
            raise forms.ValidationError("The two are not the same.")


class OwnTokenForm(TokenForm):
    def __init__(self, data: Mapping[str, object] | None, user: User) -> None:
        super().__init__(data)
        roles = [(role, role) for role in Role.values if access.role_covers(user.role, role)]
        self.fields["role"] = forms.ChoiceField(choices=roles, help_text="Yours, or a lesser one.")
        if not access.role_covers(user.role, Role.MACHINE):
            del self.fields["nodes"], self.fields["all_nodes"]
