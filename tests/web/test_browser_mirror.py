"""An admin mirrors a real Nomad from the pages, reads why a job is short, and forks it."""

from playwright.sync_api import expect

from schedweb.control.models import Cluster
from schedweb.formats.inventory import read_inventory
from tests.nomad_server import nomad_server
from tests.web.browsing import assert_accessible

TOO_BIG = """job "cache" {
  group "redis" {
    count = 2
    task "redis" {
      driver = "docker"
      config { image = "redis" }
      resources { memory = 3000 }
    }
  }
}"""


def test_a_stuck_job_is_explained_a_form_away(page_of, admin, worker):
    page = page_of(admin)
    with nomad_server() as nomad:
        nomad.register(*read_inventory(b"name,cpu,memory\na,4000,4096").nodes)
        nomad.run(TOO_BIG)
        page.goto("/clusters/")
        page.get_by_role("link", name="Mirror a Nomad cluster").click()
        page.get_by_label("Nomad's address").fill(nomad.address)
        page.get_by_label("Token", exact=True).fill("a-secret-token")
        page.get_by_role("button", name="Mirror it").click()
        page.get_by_text("cache.redis: 1 of 2 placed").wait_for()
    assert "a-secret-token" not in page.content()
    assert_accessible(page)

    page.get_by_role("button", name="Refresh now").click()
    page.get_by_text("The last refresh failed.").wait_for()
    page.get_by_role("link", name="Why?").click()
    expect(page.get_by_role("heading", name="Evaluation of cache")).to_be_visible()

    page.get_by_role("button", name="Fork to simulate").click()
    page.wait_for_url("**/c/nomad-fork/")
    page.goto("/c/nomad/")
    page.get_by_role("button", name="Fork to simulate").click()
    page.wait_for_url("**/c/nomad-fork-2/")
    assert Cluster.objects.get(name="nomad-fork").mode == "simulated"
