"""A database with a CSI volume for each allocation, made as an operator would make it."""

from schedweb.control.services.nodes import nodes_import
from schedweb.formats.inventory import read_inventory
from schedweb.jobspec import job_source, read_job

INVENTORY = """
node "store" {
  count  = 3
  pool   = "storage"
  cpu    = "64 GHz"
  memory = "64 GiB"
  csi_plugin "ebs" { topology = { zone = ["a", "b", "a"] } }
}
volume "data" {
  count     = %d
  plugin_id = "ebs"
  topology  = { zone = ["a", "b"] }
}
volume "scratch" {
  type = "host"
  node = "store-02"
}
"""
JOB = """
job "db" {
  node_pool = "storage"
  group "main" {
    count = %d
    volume "data" {
      type            = "csi"
      source          = "data"
      per_alloc       = true
      access_mode     = "single-node-writer"
      attachment_mode = "file-system"
    }
    task "db" { driver = "docker" }
  }
}
"""


def add_inventory(driver, text):
    return driver.call(nodes_import, inventory=read_inventory(text.encode()))


def add_database(driver, count=2):
    """data[0] is in zone a, with store-01 and store-03; data[1] in zone b, with store-02."""
    add_inventory(driver, INVENTORY % count)
    driver.run(read_job(job_source(JOB % count)).job)
