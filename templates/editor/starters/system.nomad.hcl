job "agent" {
  # One allocation on every node that suits it, and on those that join later.
  type = "system"

  group "agent" {
    task "agent" {
      driver = "docker"

      config {
        image = "prom/node-exporter"
      }

      resources {
        cpu    = 50
        memory = 32
      }
    }
  }
}
