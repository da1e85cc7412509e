"""A new API token, for the tokens page and the admin."""

from django import forms

from schedweb.control import clock
from schedweb.control.access import Actor
from schedweb.control.forms.fields import ParsedField, comma_separated
from schedweb.control.models import Role, User
from schedweb.control.services.tokens import MAX_NAME_LENGTH, NewToken, token_create
from schedweb.formats.durations import seconds


class TokenForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH, help_text="What will use it.")
    role = forms.ChoiceField(choices=[("", "The user's"), *Role.choices], required=False)
    lifetime = ParsedField(
        seconds, label="Expires after", initial="90d", required=False, help_text="Blank for never."
    )
    namespaces = ParsedField(
        comma_separated,
        example="ml, ml-*",
        required=False,
        help_text="Confine it to these. Blank for all that its user has.",
    )
    nodes = ParsedField(
        comma_separated,
        label="A machine's nodes",
        example="web-01, lab/web-02",
        required=False,
        help_text="A machine token reads the work of these only, and reports for them.",
    )
    all_nodes = forms.BooleanField(
        required=False, help_text="Let a machine token read every node's work, secrets included."
    )

    def create(self, user: Actor, account: User) -> NewToken:
        given = self.cleaned_data
        return token_create(
            user=user,
            account=account,
            role=given["role"],
            name=given["name"],
            expires_at=None if given["lifetime"] is None else clock.now() + given["lifetime"],
            nodes=given.get("nodes") or (),
            all_nodes=given.get("all_nodes", False),
            namespaces=given["namespaces"] or (),
        )
