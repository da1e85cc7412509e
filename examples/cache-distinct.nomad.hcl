# `distinct_hosts = true` allows one allocation on a node. East has three database nodes, so
# three of the five are placed. Compare cache-shared, which differs in that one word.
job "cache-distinct" {
  datacenters = ["east"]

  group "redis" {
    count = 5

    constraint {
      distinct_hosts = true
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
