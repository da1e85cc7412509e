job "report" {
  type     = "batch"
  priority = 30

  group "work" {
    count = 4

    task "run" {
      driver = "docker"

      config {
        image   = "alpine:3"
        command = "echo"
        args    = ["part ${NOMAD_ALLOC_INDEX}"]
      }

      resources {
        cpu    = 500
        memory = 512
      }
    }
  }
}
