"""A small cluster and a job for it, and the moves of someone at the editor."""

from playwright.sync_api import expect

from schedweb.control.services.jobs import job_submit
from schedweb.control.services.nodes import nodes_register
from schedweb.control.store.snapshots import snapshot_of
from schedweb.jobspec import job_source, read_job
from tests.builders import key, node

NEW, EDIT = "/c/main/editor/", "/c/main/jobs/default/web/edit/"

JOB = """job "web" {
  datacenters = ["east"]

  group "app" {
    count = 2

    constraint {
      attribute = "${meta.rack}"
      value     = "r1"
    }

    task "main" {
      driver = "docker"

      resources {
        memory = 1024 # measured
      }
    }
  }
}
"""
WITH_VARIABLES = """variable "replicas" {
  type        = number
  description = "How many."
}
variable "label" { default = "blue" }
variable "apart" { default = false }
""" + JOB.replace("count = 2", "count = var.replicas\n    meta { label = var.label }").replace(
    "    task", "    constraint { distinct_hosts = var.apart }\n    task"
)
WITH_FILE = JOB.replace("count = 2", 'count = trimspace(file("conf/count.txt"))')


def add_nodes(cluster):
    """Two of the three are in rack r1 of datacenter east."""
    places = {"a": ("east", "r1"), "b": ("east", "r1"), "c": ("west", "r2")}
    nodes = [node(name, datacenter=dc, meta={"rack": rack}) for name, (dc, rack) in places.items()]
    nodes_register(cluster=cluster, user=None, machines=nodes)


def submit(cluster, text=JOB, user=None, **inputs):
    job_submit(cluster=cluster, user=user, job=read_job(job_source(text, **inputs)).job)


def stored(cluster, id="web"):
    cluster.refresh_from_db()
    return snapshot_of(cluster).jobs.get(key(id))


class Editor:
    def __init__(self, page, path=NEW):
        self.page = page
        self.text = page.get_by_role("textbox", name="Job file")
        self.status, self.findings, self.plan = map(page.locator, ("#status", "#findings", "#plan"))
        page.goto(path)

    def paste(self, text):
        self.text.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(text)

    def retype(self, word, typed):
        """Double-click a word of the text, and type over it."""
        self.text.get_by_text(word, exact=True).dblclick()
        self.page.keyboard.type(typed)

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()

    def says(self, status):
        expect(self.status).to_have_text(status)

    def run(self, button="Run"):
        self.press(button)
        self.page.wait_for_url("**/evaluations/*/")

    def drop(self, **files):
        """Names have "_" for "."."""
        transfer = self.page.evaluate_handle(
            """(files) => {
              const transfer = new DataTransfer();
              for (const [name, text] of files) transfer.items.add(new File([text], name));
              return transfer;
            }""",
            [[name.replace("_", "."), text] for name, text in files.items()],
        )
        zone = self.page.get_by_text("Drop to open")
        self.text.dispatch_event("dragenter", {"dataTransfer": transfer})
        expect(zone).to_be_visible()
        self.text.dispatch_event("drop", {"dataTransfer": transfer})
        expect(zone).to_be_hidden()
