# Short of memory. East has seven web nodes, each with room for one allocation of this size,
# and storefront has four of them. So three of the five are placed, and two wait.
job "api" {
  datacenters = ["east"]

  group "web" {
    count = 5

    constraint {
      attribute = "${meta.tier}"
      value     = "web"
    }

    network {
      port "http" {
        to = 8080
      }
    }

    task "server" {
      driver = "docker"

      config {
        image = "example/api:2.4.1"
        ports = ["http"]
      }

      resources {
        cpu    = 1500
        memory = 4096
      }
    }
  }
}
