"""Settings shows what each namespace and pool changes for its jobs."""

from playwright.sync_api import expect

from schedweb.control.write.transaction import cluster_write
from schedweb.domain.namespace import Namespace, NodePool, Permitted
from schedweb.engine import Change
from tests.web.browsing import assert_accessible


def test_settings_lists_namespaces_and_pools(page_of, admin, cluster):
    locked = Namespace(
        "locked", "<b>No containers</b>", drivers=Permitted(denied=("docker", "qemu"))
    )
    with cluster_write(cluster, None) as write:
        write.apply(Change.of(locked, NodePool("gpu", strategy="spread")))
    page = page_of(admin)
    page.goto("/c/main/settings/")
    expect(page.locator("#namespaces")).to_contain_text("<b>No containers</b>")
    expect(page.locator("#namespaces")).to_contain_text("Drivers refused: docker, qemu")
    expect(page.locator("#pools")).to_contain_text("Strategy: spread")
    assert_accessible(page)
