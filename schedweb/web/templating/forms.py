"""The hidden fields that keep a form from acting twice, or on what has since changed."""

import secrets

from django import template
from django.utils.html import format_html

from schedweb.control import idempotency
from schedweb.control.selectors.drift import job_revision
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
