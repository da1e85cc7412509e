"""A save that names what it read is refused once that has changed."""

import pytest

from schedweb.control.models import JobVersion
from schedweb.control.selectors.drift import job_revision
from schedweb.control.services import jobs
from schedweb.domain.errors import Conflict
from schedweb.jobspec import job_source, read_job
from tests.api.calling import job_file
from tests.builders import key, node

WEB = key("web")


def web(comment="", image="1", **inputs):
    return read_job(job_source(f"# {comment}\n{job_file(image=image)}", **inputs)).job


def token(main):
    return job_revision(WEB, main.snapshot.jobs.get(WEB)).token


def purge_and_make_again(main):
    main.call(jobs.job_purge, key=WEB)
    main.submit(web())


@pytest.mark.parametrize(
    ("meanwhile", "said"),
    [
        (lambda main: main.submit(web("theirs")), "has changed"),
        (lambda main: main.submit(web(files={"notes": b"theirs"})), "has changed"),
        (lambda main: main.call(jobs.job_scale, key=WEB, group="app", count=2), "has changed"),
        (lambda main: main.call(jobs.job_purge, key=WEB), "does not exist any more"),
        (purge_and_make_again, "another made under its name"),
    ],
    ids=["comment", "file", "count", "purged", "made again"],
)
def test_a_submission_from_an_old_view_is_refused(main, meanwhile, said):
    main.submit(web())
    read = token(main)
    meanwhile(main)
    with pytest.raises(Conflict, match=said):
        main.call(jobs.job_submit, job=web("mine"), revision=read)
    main.call(jobs.job_submit, job=web("mine"), revision=token(main))


def test_what_the_scheduler_does_is_no_conflict(main):
    main.add(node("a"))
    main.submit(web())
    read = token(main)
    main.work()
    assert main.snapshot.jobs[WEB].stable
    assert token(main) == read


def test_each_text_keeps_its_time_and_author(clock, main, operator, admin):
    expected = []
    for user, comment in ((operator, "first"), (admin, "second"), (operator, "third")):
        main.call(jobs.job_submit, job=web(comment), user=user)
        expected.append((web(comment).source.text, clock.now, user.username))
        clock.advance(60)
    rows = JobVersion.objects.order_by("version")
    assert [(r.value.source.text, r.submitted_at, r.submitted_by) for r in rows] == expected
    assert {row.value.created_at for row in rows} == {expected[0][1]}
