# The twin of cache-distinct. `distinct_hosts = false` is kept, shown as "off" and honoured:
# allocations may share a node, so all five are placed on the same three nodes.
job "cache-shared" {
  datacenters = ["east"]

  group "redis" {
    count = 5

    constraint {
      distinct_hosts = false
    }

    constraint {
      attribute = "${meta.tier}"
      value     = "db"
    }

    task "redis" {
      driver = "docker"

      config {
        image = "redis:7.4"
      }

      resources {
        cpu    = 2000
        memory = 6144
      }
    }
  }
}
