# A slip of the keyboard: the nodes have `meta.rack`, not `meta.rak`. The file is valid, so
# Nomad accepts it and the job waits for ever. Open it in the editor to see it caught.
job "log-archiver" {
  group "archiver" {
    count = 2

    constraint {
      attribute = "${meta.rak}"
      value     = "e4"
    }

    task "vector" {
      driver = "docker"

      config {
        image = "timberio/vector:0.42.0-alpine"
      }

      resources {
        cpu    = 500
        memory = 512
      }
    }
  }
}
