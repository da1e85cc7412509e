"""The one route that needs no sign-in, for load balancers and supervisors."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from schedweb.control.selectors.health import readiness
from schedweb.site.guard import Respond


@login_not_required
@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Say that the server is up; with `?ready`, also whether it can schedule."""
    if "ready" not in request.GET:
        return JsonResponse({"status": "ok"})
    checks = readiness()
    ready = all(checks.values())
    answer = {"status": "ok" if ready else "unavailable", **checks}
    return JsonResponse(answer, status=200 if ready else 503)


def answer_probes(get_response: Respond) -> Respond:
    """Middleware. A probe comes straight to the process, by any address and without TLS."""

    def respond(request: HttpRequest) -> HttpResponse:
        if request.path_info != "/healthz":
            return get_response(request)
        response = healthz(request)
        response["Content-Length"] = len(response.content)
        return response

    return respond
