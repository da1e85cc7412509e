"""The editor's Run in Chromium."""

from schedweb.control.models import AuditEntry
from tests.web.editing import JOB, Editor, add_nodes


def test_a_double_click_on_run_submits_once(page, cluster):
    add_nodes(cluster)
    editor = Editor(page)
    editor.paste(JOB)
    editor.says("2 of 2 placed")
    page.get_by_role("button", name="Run", exact=True).dblclick()
    page.wait_for_url("**/evaluations/*/")
    assert AuditEntry.objects.filter(action="job.submit").count() == 1
