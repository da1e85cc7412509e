"""A stored job gets the fields that an earlier mapping did not derive, and keeps all else."""

import ast
import hashlib
import inspect

import pytest
from msgspec.structs import replace

from schedweb.domain import job as domain
from schedweb.engine.lifecycle import jobs, launches
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.jobspec import (
    MAPPING_VERSION,
    defaults,
    derived_again,
    extensions,
    implicit,
    mapping,
    sidecars,
)
from tests.builders import NOW
from tests.jobspec.helpers import job_of

# The digest of the code below at each MAPPING_VERSION, from 1 on. Only ever append to this.
DIGESTS = [
    "a05178aff7d1",
    "b21ceeb6a012",
    "36794a75d97e",
    "83ccd5700ee4",
    "9b464b4cc16f",
    "7a1424ace62d",
]
DERIVING_MODULES = (domain, mapping, extensions, defaults, implicit, sidecars)

VOLUME = 'volume "data" {type = "host"; source = "ssd"}'
MESH = (
    'network {mode = "bridge"}; service {name = "api"; port = "80"; connect {sidecar_service {}}}'
)


def without_volumes(job):
    """The job as a mapping that knew nothing of volumes would have stored it."""
    return replace(job, groups=tuple(replace(group, volumes=()) for group in job.groups))


def code_digest():
    """Of what the code does: comments, docstrings, imports and layout do not count."""
    words = []
    for module in DERIVING_MODULES:
        nodes = [ast.parse(inspect.getsource(module))]
        while nodes:
            node = nodes.pop()
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if not is_docstring and not isinstance(node, ast.Import | ast.ImportFrom):
                fields = [value for _, value in ast.iter_fields(node)]
                words += [
                    type(node).__name__,
                    *(v for v in fields if isinstance(v, str | float | int)),
                ]
                nodes += ast.iter_child_nodes(node)
    return hashlib.sha256(repr(words).encode()).hexdigest()[:12]


def test_the_mapping_s_version_is_raised_whenever_its_code_changes():
    advice = f'Raise MAPPING_VERSION by one, and append "{code_digest()}" to DIGESTS.'
    assert DIGESTS[-1] == code_digest(), advice
    assert len(DIGESTS) == MAPPING_VERSION, "There must be one digest for each MAPPING_VERSION."


def test_fingerprints_stay_as_released_or_resubmitting_a_file_would_restart_its_work():
    job = job_of(group=f"{VOLUME}; {MESH}", task="vault {}")
    assert (job.fingerprint, job.groups[0].fingerprint) == (
        "124bb5927441af25fd15138a21ac8c33",
        "66624fc15b7040ec111927c637d1d100",
    )


@pytest.mark.parametrize("snippet", ["", MESH, "constraint {distinct_hosts = true}; count = 3"])
def test_a_job_that_is_up_to_date_stays_as_it_is(snippet):
    job = job_of(group=snippet, task="vault {}")
    assert derived_again(job) == job
    assert derived_again(replace(job, source=None)) == replace(job, source=None)


def test_a_new_field_comes_from_the_document_and_its_line_from_the_source():
    job = job_of(group=VOLUME)
    assert derived_again(without_volumes(job)) == job
    (volume,) = derived_again(replace(without_volumes(job), source=None)).groups[0].volumes
    assert (volume.source, volume.line) == ("ssd", None)


def test_what_happened_since_the_submission_is_kept():
    job = job_of(group=VOLUME)
    group = replace(job.groups[0], count=7, fingerprint="as its allocations have it")
    state = {"version": 4, "stable": True, "stopped": True, "submitted_at": NOW}
    job = replace(job, groups=(group,), fingerprint="older", **state)
    assert derived_again(without_volumes(job)) == job


def test_a_child_keeps_its_name_and_meta_and_does_not_become_a_parent():
    template = (
        'type = "batch"; parameterized {meta_optional = ["a"]}; periodic {crons = ["@daily"]}'
    )
    parent = job_of(job=template, group=VOLUME)
    snapshot = Snapshot().apply(jobs.submit(Snapshot(), parent, NOW))
    (child,) = launches.dispatch(snapshot, parent.key, {"a": "1"}, b"x", NOW, "n").jobs.values()
    (grandchild,) = launches.launch(snapshot.apply(Change.of(child)), child.key, NOW).jobs.values()
    for job in (parent, child, grandchild):
        assert derived_again(without_volumes(job)) == job
