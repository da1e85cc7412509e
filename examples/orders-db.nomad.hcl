# Tied to its zones by CSI volumes. Each allocation has a volume of its own, which only the
# database nodes of one zone can mount. Drain one of those nodes, and it moves to another.
# Lose the datacenter east or west, and it is stranded, however much room the others have.
job "orders-db" {
  group "db" {
    count = 2

    volume "data" {
      type            = "csi"
      source          = "orders-db"
      per_alloc       = true
      access_mode     = "single-node-writer"
      attachment_mode = "file-system"
    }

    task "postgres" {
      driver = "docker"

      config {
        image = "postgres:17"
      }

      volume_mount {
        volume      = "data"
        destination = "/var/lib/postgresql/data"
      }

      resources {
        cpu    = 2000
        memory = 4096
      }
    }
  }
}
