job "simulation" {
  type = "batch"

  # All four start together, or none does.
  meta {
    schedweb_gang         = "hard"
    schedweb_gang_timeout = "15m"
  }

  group "rank" {
    count = 4

    task "solver" {
      driver = "docker"

      config {
        image = "example/solver:1"
      }

      resources {
        cpu    = 2000
        memory = 2048
      }
    }
  }
}
