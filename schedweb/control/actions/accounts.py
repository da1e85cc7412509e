"""Ending users' access, and ending a lock-out."""

from typing import Any

from django.forms import Form

from schedweb.control.actions.base import Action, Result
from schedweb.control.models import SignInLink, Token, User
from schedweb.control.services import sign_ins, tokens, users


class DeleteUser(Action[User]):
    name, title = "delete", "Delete"

    def effects(self) -> list[str]:
        return [
            "Their tokens go with them, and any that those made are revoked."
            " The audit trail keeps their name."
        ]

    def run(self, user: User, form: Form) -> Result:
        users.user_delete(user=user, account=self.row)
        return Result(f"Deleted {self.row}.")


class RevokeToken(Action[Token]):
    name, title = "delete", "Revoke"

    def is_offered(self) -> bool:
        return self.row.state == "active"

    def effects(self) -> list[str]:
        return ["Whatever uses this token is refused from now on. It cannot be undone."] + [
            f"{made} ({made.role}, of {made.user}) comes from it, and is revoked too."
            for made in tokens.tokens_made_by(self.row)
        ]

    def run(self, user: User, form: Form) -> Result:
        tokens.token_revoke(user=user, token=self.row)
        return Result(f"Revoked {self.row}.")


class RevokeSignInLink(Action[SignInLink]):
    name, title = "delete", "Revoke"

    def effects(self) -> list[str]:
        return ["Nobody can sign in by it any more."]

    def run(self, user: User, form: Form) -> Result:
        users.sign_in_link_revoke(user=user, account=self.row.user)
        return Result("Revoked the link.")


class ForgiveFailures(Action[Any]):
    name, title = "delete", "Forgive"

    def effects(self) -> list[str]:
        return ["These failures no longer count, so a lock-out ends."]

    def run(self, user: User, form: Form) -> Result:
        username, address = self.row.username, self.row.ip_address
        sign_ins.failures_forgive(user=user, username=username, address=address)
        return Result("Forgave the failures.")
