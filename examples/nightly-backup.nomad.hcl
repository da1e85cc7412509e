# A periodic job has no allocations of its own. It launches a child job on its schedule.
job "nightly-backup" {
  type = "batch"

  periodic {
    crons            = ["30 2 * * *"]
    time_zone        = "Europe/Amsterdam"
    prohibit_overlap = true
  }

  group "backup" {
    constraint {
      attribute = "${meta.tier}"
      value     = "db"
    }

    volume "data" {
      type      = "host"
      source    = "data"
      read_only = true
    }

    ephemeral_disk {
      size = 51200
    }

    task "restic" {
      driver = "docker"

      config {
        image = "restic/restic:0.17.3"
      }

      resources {
        cpu    = 1000
        memory = 1024
      }
    }
  }
}
