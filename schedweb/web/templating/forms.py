"""What a form needs: whether it is offered, and the hidden fields that guard it."""

import secrets

from django import template
from django.utils.html import format_html

from schedweb.control.models import Cluster
from schedweb.control.selectors.drift import job_revision
from schedweb.control.selectors.scaling import job_is_scalable
from schedweb.control.services import idempotency
from schedweb.domain.job import Job

register = template.Library()


@register.simple_tag
def submission_key() -> str:
    """Every form that acts has this beside its CSRF token."""
    key = secrets.token_urlsafe(18)
    return format_html('<input type="hidden" name="{}" value="{}">', idempotency.FIELD, key)


@register.simple_tag
def scalable(cluster: Cluster, job: Job) -> bool:
    return job_is_scalable(cluster, job.key)


@register.simple_tag
def revision_of(job: Job) -> str:
    return job_revision(job.key, job).token
