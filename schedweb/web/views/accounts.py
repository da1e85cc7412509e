"""Signing in and out, and setting one's own password."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import authenticate, login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache

from schedweb.control import access, clock
from schedweb.control.access import Ability
from schedweb.control.services import users
from schedweb.control.services.sign_ins import throttled
from schedweb.explain.words import duration
from schedweb.web.actions import Done, Prompt, ask, posted
from schedweb.web.pages import Request, site_page
from schedweb.web.views.errors import bare_problem

BACKEND = "django.contrib.auth.backends.ModelBackend"
_VOUCHED_UNTIL = "vouched_until"  # in the session of one who came by a link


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


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **more: Any) -> dict[str, Any]:
        return super().get_context_data(has_provider=bool(settings.OIDC_ISSUER), **more)


@method_decorator(login_not_required, name="dispatch")
class SignOut(LogoutView):
    pass


def locked_out(request: HttpRequest, *details: object) -> HttpResponse:
    wait = duration(settings.AXES_COOLOFF_TIME.total_seconds())
    message = f"There have been too many wrong passwords or links. Try again in {wait}."
    return bare_problem(429, message)


@login_not_required
@never_cache
def sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Only a POST uses the link up, so that a chat's preview or a mail scanner cannot."""
    using = request.method == "POST"
    user = throttled(request, users.sign_in_link_use if using else users.sign_in_link_user, secret)
    if using and user:
        login(request, user, backend=BACKEND)
        request.session[_VOUCHED_UNTIL] = clock.now() + users.LINK_SECONDS
        if not (user.has_usable_password() or user.sso_subject):
            messages.success(
                request, "Signed in. To come back later, set a password in the account menu."
            )
        return redirect("home")
    return render(request, "accounts/link.html", {"account": user}, status=200 if user else 404)


@site_page()
def password(request: Request) -> HttpResponseBase:
    def set_password(form: PasswordForm) -> Done:
        user = request.user
        users.user_set_password(user=user, account=user, password=form.cleaned_data["new"])
        update_session_auth_hash(request, user)
        request.session.pop(_VOUCHED_UNTIL, None)
        return Done("Your password is set.", reverse("home"))

    came_by_link = request.session.get(_VOUCHED_UNTIL, 0) > clock.now()
    effects = ["Choose 8 characters or more. Your other browsers will be signed out."]
    prompt = Prompt("Set your password", "Set password", reverse("home"), effects)
    return ask(request, prompt, PasswordForm(request, came_by_link=came_by_link), set_password)
