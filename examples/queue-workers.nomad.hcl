# An ordinary service, with a variable:
#
#   schedweb plan examples/queue-workers.nomad.hcl --cluster examples/cluster.hcl --var workers=200
variable "workers" {
  description = "How many workers to run."
  type        = number
  default     = 40
}

job "queue-workers" {
  group "worker" {
    count = var.workers

    constraint {
      attribute = "${meta.tier}"
      value     = "batch"
    }

    # East is closest to the queue, so it gets half.
    spread {
      attribute = "${node.datacenter}"

      target "east" {
        percent = 50
      }
    }

    task "worker" {
      driver = "docker"

      config {
        image = "example/worker:7.1.3"
      }

      resources {
        cpu    = 5000
        memory = 6144
      }
    }
  }
}
