# GPUs. Any model of Nvidia's will do, so long as it is one of the smaller cards.
job "inference" {
  node_pool = "gpu"

  group "server" {
    count = 6

    task "server" {
      driver = "docker"

      config {
        image = "example/inference:3.2.0"
      }

      resources {
        cpu    = 6000
        memory = 16384

        device "nvidia/gpu" {
          count = 1

          constraint {
            attribute = "${device.attr.memory}"
            operator  = "<="
            value     = "24 GiB"
          }
        }
      }
    }
  }
}
