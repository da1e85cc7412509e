from tests.web.browsing import assert_accessible


def test_a_stuck_job_is_one_click_from_its_reasons(demo, page, worker):
    page.goto("/")
    assert_accessible(page)
    page.get_by_role("link", name="Why? api").click()
    assert_accessible(page)
    page.goto("/c/demo/jobs/default/api/")
    assert_accessible(page)
