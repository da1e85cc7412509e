"""Promoting, pausing and failing deployments."""

from collections.abc import Callable, Sequence

from django.forms import Form

from schedweb.control.actions.base import Action, Result
from schedweb.control.models import Deployment, User
from schedweb.control.selectors.rollouts import promotable_groups, version_after_failure
from schedweb.control.services import deployments
from schedweb.control.write.transaction import Outcome
from schedweb.domain.errors import Conflict
from schedweb.explain.words import job_name, listing


class _DeploymentAction(Action[Deployment]):
    def is_offered(self) -> bool:
        return self.row.value.active

    def call(self, service: Callable[..., Outcome], user: User, **more: object) -> Outcome:
        key, id = self.row.key, self.row.deployment_id
        return service(cluster=self.cluster, user=user, key=key, deployment_id=id, **more)


class Promote(_DeploymentAction):
    name, title = "promote", "Promote canaries"
    groups: Sequence[str] | None = None  # None for all

    def is_offered(self) -> bool:
        deployment = self.row.value
        awaiting = [name for name, group in deployment.groups.items() if group.awaits_promotion]
        return deployment.active and bool(awaiting) and promotable_groups(deployment) == awaiting

    def run(self, user: User, form: Form) -> Result:
        outcome = self.call(deployments.deployment_promote, user, groups=self.groups)
        after = outcome.snapshot.deployments[self.row.key]
        if after.status == "paused":
            next_step = "The deployment is paused, so nothing more is replaced until you resume it."
        elif not after.active:
            next_step = "The deployment has ended."
        elif waiting := [name for name, group in after.groups.items() if group.awaits_promotion]:
            next_step = f"Those of {listing(waiting)} still wait for promotion."
        else:
            next_step = "The rollout goes on."
        return Result(f"Promoted the canaries. {next_step}")


class Pause(_DeploymentAction):
    name, title = "pause", "Pause"
    pauses, done = True, "Paused the deployment."

    def is_offered(self) -> bool:
        return super().is_offered() and (self.row.status == "paused") != self.pauses

    def run(self, user: User, form: Form) -> Result:
        self.call(deployments.deployment_pause, user, paused=self.pauses)
        return Result(self.done)


class Resume(Pause):
    name, title = "resume", "Resume"
    pauses, done = False, "Resumed the deployment."


class Fail(_DeploymentAction):
    name, title, button = "fail", "Fail", "Fail deployment"

    def question(self) -> str:
        return f"Fail the deployment of {job_name(self.row.key)}?"

    def effects(self) -> list[str]:
        if not self.is_offered():
            raise Conflict("That deployment has ended.")
        aftermath = "No more allocations are replaced."
        if (version := version_after_failure(self.cluster, self.row.key)) is not None:
            aftermath = f"auto_revert is on, so the job goes back to version {version}."
        return [f"The rollout of version {self.row.version} ends.", aftermath]

    def run(self, user: User, form: Form) -> Result:
        self.call(deployments.deployment_fail, user)
        return Result("Failed the deployment.")


ACTIONS = (Promote, Pause, Resume, Fail)
