"""Taking a dynamic port in place of a static one."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from schedweb.advice.fixes.candidates import CandidateFix, rules
from schedweb.advice.fixes.edits import Edit, Place
from schedweb.advice.fixes.text.base import JobText, Rewrite, Uneditable
from schedweb.advice.fixes.trials import Trial
from schedweb.domain.job import Group, Port

_MAPPING_DRIVERS = {"docker", "podman"}


def make_dynamic(trial: Trial) -> Iterator[CandidateFix]:
    edits = []
    for group, checks in trial.short():
        taken = {check.subject for check in checks if check.rule == "ports" and check.failed.any()}
        edits += [_dynamic(group, port) for port in group.ports if f"port {port.static}" in taken]
    yield CandidateFix.of(edits, rules("ports"))


def _dynamic(group: Group, port: Port) -> Edit:
    """Where the task has a network of its own, it goes on listening on the same number."""
    place = Place(group.name)
    own_network = group.network_mode not in ("", "host")
    mapped = not port.to and (own_network or {t.driver for t in group.tasks} <= _MAPPING_DRIVERS)
    new = replace(port, static=0, to=port.static if mapped else port.to)

    def in_text(text: JobText) -> Rewrite:
        with suppress(Uneditable):
            return text.make_dynamic((*place.path, ("network", 0)), port.label, mapped=mapped)
        for task in group.tasks:  # the old place for ports
            network = (*Place(group.name, task.name).path, ("resources", 0), ("network", 0))
            with suppress(Uneditable):
                label = port.label.removeprefix(f"{task.name}.")
                return text.make_dynamic(network, label, mapped=False)
        raise Uneditable(port.label)

    def swap(group: Group) -> Group:
        return replace(group, ports=tuple(new if each == port else each for each in group.ports))

    return Edit(
        kind="port",
        words=f"a dynamic port for {port.label}, not {port.static}",
        cost="Its clients must look the port up.",
        weight=0.45,
        place=place,
        line=port.line,
        in_text=in_text,
        in_job=lambda job: place.changed(job, swap, restarts=True),
    )
