"""One's own password and tokens."""

from collections.abc import Mapping

from django import forms

from schedweb.control import access
from schedweb.control.forms.fields import ParsedField, seconds
from schedweb.control.models import Role, User
from schedweb.control.services.tokens import MAX_NAME_LENGTH


def _password_field(label: str, autocomplete: str) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget)


class PasswordForm(forms.Form):
    current = _password_field("Current password", "current-password")
    new = _password_field("New password", "new-password")
    again = _password_field("New password again", "new-password")

    def __init__(self, data: Mapping[str, object] | None, user: User, *, vouched: bool) -> None:
        """`vouched` is for one who came by a one-time link, perhaps for a forgotten password."""
        super().__init__(data)
        self.user = user
        if vouched or not user.has_usable_password():
            del self.fields["current"]

    def clean_current(self) -> None:
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError("That is not your password.")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("new"):
            raise forms.ValidationError("The two are not the same.")


class TokenForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH, help_text="What will use it.")
    lifetime = ParsedField(
        seconds, label="Expires after", initial="90d", required=False, help_text="Blank for never."
    )
    field_order = ["name", "role"]

    def __init__(self, data: Mapping[str, object] | None, user: User) -> None:
        super().__init__(data)
        roles = [(role, role) for role in Role.values if access.role_covers(user.role, role)]
        self.fields["role"] = forms.ChoiceField(choices=roles, help_text="Yours, or a lesser one.")
        self.order_fields(self.field_order)
