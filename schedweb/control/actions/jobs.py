"""Scaling, stopping, launching and reverting jobs."""

from typing import TypeVar

from django.forms import Form
from msgspec.structs import replace

from schedweb.control.actions.base import Action, Result
from schedweb.control.forms import originals
from schedweb.control.forms.conflicts import Original
from schedweb.control.forms.jobs import GroupScaleForm
from schedweb.control.models import Cluster, Job, JobVersion, User
from schedweb.control.selectors.drift import is_stored
from schedweb.control.selectors.rollouts import job_is_scalable
from schedweb.control.services import jobs, launches
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain import job as domain
from schedweb.domain.errors import Refused
from schedweb.explain.words import count, group_name, job_name

J = TypeVar("J", Job, JobVersion)


class _JobAction(Action[J]):
    @property
    def job(self) -> domain.Job:
        """The newest version."""
        return snapshot_of(self.cluster).job(self.row.key)

    @property
    def label(self) -> str:
        return job_name(self.row.key)


class _JobChange(_JobAction[J]):
    """It asks first, and is refused if the job has changed since."""

    def question(self) -> str:
        return f"{self.title} {self.label}?"

    def original(self, cluster: Cluster) -> Original:
        return originals.of_job(cluster, self.row.key)


class Scale(_JobChange[Job]):
    name, title, form, is_dangerous = "scale", "Scale", GroupScaleForm, False

    def __init__(self, row: Job, group: str = "") -> None:
        """Without `group`, the form names it."""
        super().__init__(row)
        self.group = group

    def is_offered(self) -> bool:
        return job_is_scalable(self.cluster, self.row.key)

    def question(self) -> str:
        return f"Scale {group_name(self.row.key, self.group)}"

    def effects(self) -> list[str]:
        effect = "A lower one stops allocations."
        if self.job.is_template:
            effect = "A new one is for later launches only."
        effects = []
        for group in (each for each in self.job.groups if self.group in ("", each.name)):
            whose = "Its count" if self.group else f"The count of {group.name}"
            effects.append(f"{whose} is {group.count:,}. {effect} The source is not changed.")
            if group.scaling:
                effects.append("Its scaling block allows from {:,} to {:,}.".format(*group.scaling))
        return effects

    def original(self, cluster: Cluster) -> Original:
        if self.group:
            return originals.of_count(cluster, self.row.key, self.group)
        return super().original(cluster)

    def run(self, user: User, form: Form) -> Result:
        key, wanted = self.row.key, form.cleaned_data["count"]
        group = self.group or form.cleaned_data["group"] or self._only_group()
        outcome = jobs.job_scale(
            cluster=self.cluster, user=user, key=key, group=group, count=wanted
        )
        return Result(f"Scaled {group_name(key, group)} to {wanted:,}.", outcome)

    def _only_group(self) -> str:
        names = [group.name for group in self.job.groups]
        if len(names) > 1:
            raise Refused(f"Name one of its groups: {', '.join(names)}.")
        return names[0]


class Evaluate(_JobAction[Job]):
    name, title = "evaluate", "Evaluate again"
    force_reschedule = False

    def is_offered(self) -> bool:
        return not (self.job.stopped or self.job.is_template)

    def run(self, user: User, form: Form) -> Result:
        key, force = self.row.key, self.force_reschedule
        outcome = jobs.job_evaluate(
            cluster=self.cluster, user=user, key=key, force_reschedule=force
        )
        return Result(f"Asked for a new evaluation of {self.label}.", outcome)


class Launch(_JobAction[Job]):
    name, title = "launch", "Launch now"

    def is_offered(self) -> bool:
        return bool(self.job.periodic) and not (self.job.stopped or self.job.parameterized)

    def run(self, user: User, form: Form) -> Result:
        outcome = launches.job_launch(cluster=self.cluster, user=user, key=self.row.key)
        return Result(f"Launched {outcome.job.id}.", outcome)


class _Ending(_JobChange[Job]):
    aftermath: str

    def effects(self) -> list[str]:
        own = snapshot_of(self.cluster).allocations_of(self.row.key).values()
        if self.job.is_template:
            ending = "It launches nothing more. The children that it has launched go on."
        elif live := [each for each in own if each.live]:
            nodes = count(len({each.node_id for each in live}), "node")
            ending = f"This stops {count(len(live), 'allocation')} on {nodes}."
        else:
            ending = "Nothing of it is running."
        return [ending, self.aftermath]


class Stop(_Ending):
    name, title, button = "stop", "Stop", "Stop job"
    aftermath = "The job and its versions are kept, so it can be started again."

    def is_offered(self) -> bool:
        return not self.row.stopped

    def run(self, user: User, form: Form) -> Result:
        jobs.job_stop(cluster=self.cluster, user=user, key=self.row.key)
        return Result(f"Stopped {self.label}.")


class Purge(_Ending):
    name, title, button = "delete", "Purge", "Purge job"
    aftermath = "Its versions and its source are deleted. That cannot be undone."

    def run(self, user: User, form: Form) -> Result:
        jobs.job_purge(cluster=self.cluster, user=user, key=self.row.key)
        return Result(f"Purged {self.label}.")


class Revert(_JobChange[JobVersion]):
    name, title, is_dangerous = "revert", "Revert", False

    @property
    def restored(self) -> domain.Job:
        """Reverting runs the version, even if it was a stopped one."""
        return replace(self.row.value, stopped=False)

    def question(self) -> str:
        return f"Revert {self.label} to version {self.row.version}?"

    def effects(self) -> list[str]:
        newest = self.job.version
        if is_stored(self.restored, self.job):
            return [f"Version {newest} already says the same, so nothing changes."]
        return [f"It is submitted as a new version, and takes the place of version {newest}."]

    def run(self, user: User, form: Form) -> Result:
        key, version, before = self.row.key, self.row.version, self.job.version
        outcome = jobs.job_revert(cluster=self.cluster, user=user, key=key, version=version)
        newest = outcome.job.version
        message = f"Version {version} is submitted again, as version {newest}."
        if newest == before:
            message = f"Version {newest} already says the same as version {version}, and stays."
        return Result(message, outcome)


ACTIONS = (Scale, Evaluate, Launch, Stop, Purge)
