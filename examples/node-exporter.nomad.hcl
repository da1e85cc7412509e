# A system job: one allocation on every node that suits it, and on any that joins later.
# Its page lists the nodes that lack it, grouped by reason.
job "node-exporter" {
  type      = "system"
  node_pool = "all"
  priority  = 90

  group "exporter" {
    network {
      port "metrics" {
        static = 9100
      }
    }

    task "exporter" {
      driver = "docker"

      config {
        image = "prom/node-exporter:v1.8.2"
        ports = ["metrics"]
      }

      resources {
        cpu    = 100
        memory = 128
      }
    }
  }
}
