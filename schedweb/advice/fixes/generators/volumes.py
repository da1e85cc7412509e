"""Correcting the source of a volume that the cluster does not have."""

from collections.abc import Iterator
from itertools import islice, product

from msgspec.structs import replace

from schedweb.advice.checks import vocabulary
from schedweb.advice.fixes.candidates import CandidateFix, rules
from schedweb.advice.fixes.edits import Edit, Part, Place
from schedweb.advice.fixes.generators.spelling import near
from schedweb.advice.fixes.trials import Trial
from schedweb.domain.job import VolumeRequest
from schedweb.hcl import quote

_MOST_TRIED = 4


def correct_source(trial: Trial) -> Iterator[CandidateFix]:
    snapshot, namespace, options = trial.fork.snapshot, trial.asked.namespace, []
    for group, checks in trial.short():
        failed = {
            c.subject for c in checks if c.rule in ("volume", "csi_volume") and c.failed.all()
        }
        for type, requests in (("host", group.volumes), ("csi", group.csi_volumes)):
            for request in requests if failed else ():
                known = vocabulary.sources_for(snapshot, type, namespace, request)
                is_failed = any(subject.startswith(request.source) for subject in failed)
                if is_failed and request.source not in known:
                    meant = near(request.source, known)
                    options.append([_source(group.name, request, each) for each in meant])
    for edits in islice(product(*options), _MOST_TRIED) if options else ():
        yield CandidateFix.of(edits, rules("volume", "csi_volume"))


def _source(group: str, request: VolumeRequest, meant: str) -> Edit:
    place = Place(group)

    def corrected(requests: tuple[VolumeRequest, ...]) -> tuple[VolumeRequest, ...]:
        return tuple(replace(r, source=meant) if r.name == request.name else r for r in requests)

    def in_group(part: Part) -> Part:
        return replace(
            part, volumes=corrected(part.volumes), csi_volumes=corrected(part.csi_volumes)
        )

    return Edit(
        kind="volume",
        words=f"correct volume source {quote(request.source)} to {quote(meant)}",
        cost=f"It then uses the data in {meant}; check that this is what was meant.",
        weight=0.02,
        place=place,
        line=request.line,
        in_text=lambda text: text.set((*place.path, ("volume", request.name)), "source", meant),
        in_job=lambda job: place.changed(job, in_group, restarts=True),
    )
