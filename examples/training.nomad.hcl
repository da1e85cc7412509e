# A gang: all eight workers start together, or none does. They need all sixteen A100s and
# notebook has one, so seven fit. Meanwhile placeholders keep that room from smaller jobs.
job "training" {
  type      = "batch"
  node_pool = "gpu"

  meta {
    schedweb_gang         = "hard"
    schedweb_gang_timeout = "8760h" # a year, so that the demo keeps; the default is 15m
  }

  group "worker" {
    count = 8

    task "train" {
      driver = "docker"

      config {
        image = "example/training:0.12.0"
      }

      resources {
        cpu    = 32000
        memory = 98304

        device "nvidia/gpu/A100" {
          count = 2
        }
      }
    }
  }
}
