# Work of low priority that prefers the analytics nodes but can run on batch nodes too.
# When fraud-scoring evicts one of its allocations, that one moves.
job "thumbnails" {
  priority = 10

  group "resize" {
    count = 2

    constraint {
      attribute = "${meta.tier}"
      operator  = "set_contains_any"
      value     = "analytics,batch"
    }

    constraint {
      distinct_hosts = true
    }

    affinity {
      attribute = "${meta.tier}"
      value     = "analytics"
      weight    = 100
    }

    task "resize" {
      driver = "docker"

      config {
        image = "example/thumbnails:1.9.0"
      }

      resources {
        cpu    = 2000
        memory = 6144
      }
    }
  }
}
