job "resilient" {
  group "app" {
    count = 3

    # Never two on one node. With false, they may share.
    constraint {
      distinct_hosts = true
    }

    spread {
      attribute = "${node.datacenter}"
    }

    update {
      max_parallel = 1
      auto_revert  = true
    }

    task "server" {
      driver = "docker"

      config {
        image = "nginx:stable"
      }

      resources {
        cpu    = 250
        memory = 256
      }
    }
  }
}
