# Kept out by a reservation. Both of west's database nodes have the memory for this, but the
# demo's reservation postgres-upgrade holds it. Release that, and this job is placed.
job "search" {
  datacenters = ["west"]

  group "index" {
    constraint {
      attribute = "${meta.tier}"
      value     = "db"
    }

    volume "data" {
      type   = "host"
      source = "data"
    }

    task "opensearch" {
      driver = "docker"

      config {
        image = "opensearchproject/opensearch:2.17.1"
      }

      resources {
        cpu    = 8000
        memory = 32768
      }
    }
  }
}
