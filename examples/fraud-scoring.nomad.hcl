# Preemption. The two analytics nodes are full, and this job's priority is far enough above
# that of spark-etl and thumbnails to evict them. It takes executors and spares the driver.
# The demo cluster lets service jobs evict; by default only system jobs may.
job "fraud-scoring" {
  priority = 80

  group "model" {
    count = 2

    constraint {
      attribute = "${meta.tier}"
      value     = "analytics"
    }

    constraint {
      distinct_hosts = true
    }

    task "model" {
      driver = "docker"

      config {
        image = "example/fraud-scoring:5.0.2"
      }

      resources {
        cpu    = 8000
        memory = 20480
      }
    }
  }
}
