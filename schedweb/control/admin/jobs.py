"""Jobs and their versions."""

import dataclasses
import json

from django import forms
from django.contrib import admin
from django.urls import reverse
from msgspec.structs import replace

from schedweb.control.actions.jobs import ACTIONS, Revert
from schedweb.control.admin.changes import Done, InCluster, ServiceAdmin
from schedweb.control.admin.rows import Links, of_same_job
from schedweb.control.forms import originals
from schedweb.control.forms.conflicts import Original
from schedweb.control.forms.fields import JsonObject
from schedweb.control.models import Allocation, Evaluation, Job, JobVersion, User
from schedweb.control.selectors.drift import Scaled, scaled_since_written
from schedweb.control.selectors.jobs import job_get, job_version_get
from schedweb.control.services import jobs
from schedweb.domain import job as domain
from schedweb.domain.errors import Refused
from schedweb.domain.job import Source
from schedweb.jobspec import Reading, job_document, job_source, read_job


class JobText(forms.Form):
    text = forms.CharField(
        label="Job file",
        strip=False,
        widget=forms.Textarea({"rows": 24, "spellcheck": "false"}),
        help_text="HCL, or Nomad's JSON.",
    )
    variables = JsonObject(help_text='As for --var, such as {"count": "3"}.')

    def read(self, earlier: Source | None = None) -> Reading:
        """The var files and companion files of an earlier version are kept."""
        text = self.cleaned_data["text"].replace("\r\n", "\n")
        source = job_source(text, variables=self.cleaned_data["variables"])
        if earlier:
            source = replace(source, var_file=earlier.var_file, files=earlier.files)
        return read_job(source)


class NewJob(InCluster, JobText):
    pass


class NextVersion(JobText):
    reading: Reading  # of the text as sent
    scaled: list[Scaled]  # the groups whose count in the text is untouched, and has been scaled

    @property
    def is_untouched(self) -> bool:
        sent, shown = self.cleaned_data, self.initial
        same_text = sent["text"].splitlines() == shown["text"].splitlines()
        return bool(same_text and sent["variables"] == shown["variables"])


def _newest(row: Job) -> domain.Job:
    return job_version_get(row.cluster, row.key, row.version).value


@admin.register(Job)
class JobAdmin(ServiceAdmin[Job]):
    list_display = [
        *("job_id", "namespace", "cluster", "type", "priority"),
        *("version", "stopped", "submitted_at"),
    ]
    list_filter = ["cluster", "type", "stopped", "namespace"]
    search_fields = ["job_id", "name"]
    ordering = ["job_id"]
    add_form, edit_form = NewJob, NextVersion
    row_actions = ACTIONS

    def links(self, row: Job) -> Links:
        return {
            "View on site": reverse("job", args=[row.cluster.name, row.key]),
            "Versions": of_same_job(row, JobVersion),
            "Allocations": of_same_job(row, Allocation),
            "Evaluations": of_same_job(row, Evaluation),
        }

    def add(self, user: User, form: NewJob) -> Done:
        reading = form.read()
        cluster = form.cleaned_data["cluster"]
        jobs.job_submit(cluster=cluster, user=user, job=reading.job, expected_version=-1)
        return Done(job_get(cluster, reading.job.key), warnings=_warnings(reading))

    def fill(self, form: NextVersion, row: Job) -> None:
        job = _newest(row)
        source = job.source or Source(json.dumps({"Job": job_document(job)}, indent=2))
        form.initial = {"text": source.text, "variables": source.variables}

    def original(self, row: Job, form: NextVersion) -> Original:
        job = originals.of_job(row.cluster, row.key)
        return dataclasses.replace(job, values={**job.values, **form.initial})

    def prepare(self, user: User, row: Job, form: NextVersion) -> None:
        current = _newest(row)
        form.reading = form.read(current.source)
        scaled = scaled_since_written(current, form.reading.job)
        form.scaled = [each for each in scaled if each.group.count == each.written]

    def edit(self, user: User, row: Job, form: NextVersion) -> Done:
        """What the text does not change stays: a scaled count, and that the job is stopped."""
        job, warnings = form.reading.job, _warnings(form.reading)
        if job.key != row.key:
            raise Refused("This file is for another job or namespace. Add it as a new job.")
        if form.is_untouched:
            return Done(row)
        counts = {each.group.name: each.running for each in form.scaled}
        groups = tuple(replace(g, count=counts.get(g.name, g.count)) for g in job.groups)
        warnings += [
            f'Group "{each.group.name}" keeps the count of {each.running:,} that it was scaled to.'
            f" The file says {each.written:,}."
            for each in form.scaled
        ]
        if row.stopped:
            warnings.append("The job is still stopped. Start it from its page on the site.")
        job = replace(job, groups=groups, stopped=job.stopped or row.stopped)
        jobs.job_submit(cluster=row.cluster, user=user, job=job)
        return Done(job_get(row.cluster, row.key), warnings=warnings)


def _warnings(reading: Reading) -> list[str]:
    return [warning.text for warning in reading.warnings]


@admin.register(JobVersion)
class JobVersionAdmin(ServiceAdmin[JobVersion]):
    list_display = [
        *("job_id", "version", "namespace", "cluster"),
        *("stable", "stopped", "submitted_at", "submitted_by"),
    ]
    list_filter = ["cluster", "stable", "stopped"]
    search_fields = ["job_id", "submitted_by"]
    row_actions = [Revert]

    def links(self, row: JobVersion) -> Links:
        return {"Job": of_same_job(row, Job)}
