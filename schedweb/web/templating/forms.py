"""The hidden fields that guard a form against being sent twice or out of date."""

import secrets

from django import template
from django.utils.html import format_html

from schedweb.control.selectors.drift import job_revision
from schedweb.control.services import idempotency
from schedweb.domain.job import Job

register = template.Library()


@register.simple_tag
def submission_key() -> str:
    """Every form that acts has this beside its CSRF token."""
    key = secrets.token_urlsafe(18)
    return format_html('<input type="hidden" name="{}" value="{}">', idempotency.FIELD, key)


@register.simple_tag
def revision_of(job: Job) -> str:
    return job_revision(job.key, job).token
