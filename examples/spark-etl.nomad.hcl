# An application with an originator. Losing an executor costs some work, but losing the driver
# costs all of it, so the driver is evicted only after everything ordinary.
# See fraud-scoring, which needs this job's room.
job "spark-etl" {
  type     = "batch"
  priority = 20

  constraint {
    attribute = "${meta.tier}"
    value     = "analytics"
  }

  group "driver" {
    meta {
      schedweb_originator = true
    }

    task "driver" {
      driver = "docker"

      config {
        image = "apache/spark:3.5.3"
      }

      resources {
        cpu    = 2000
        memory = 8192
      }
    }
  }

  group "executor" {
    count = 6

    task "executor" {
      driver = "docker"

      config {
        image = "apache/spark:3.5.3"
      }

      resources {
        cpu    = 8000
        memory = 16384
      }
    }
  }
}
