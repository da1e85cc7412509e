job "nightly" {
  type = "batch"

  periodic {
    crons            = ["0 3 * * *"]
    prohibit_overlap = true
  }

  group "work" {
    task "run" {
      driver = "docker"

      config {
        image   = "alpine:3"
        command = "date"
      }

      resources {
        cpu    = 200
        memory = 128
      }
    }
  }
}
