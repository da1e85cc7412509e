# A service spread evenly over the datacenters, and within them over racks.
# Its evaluation ranks every node that fits and shows what each score is made of.
job "storefront" {
  priority = 60

  update {
    max_parallel = 3
    auto_revert  = true
  }

  group "web" {
    count = 12

    constraint {
      attribute = "${meta.tier}"
      value     = "web"
    }

    spread {
      attribute = "${node.datacenter}"
      weight    = 100
    }

    spread {
      attribute = "${meta.rack}"
      weight    = 30
    }

    network {
      port "http" {
        to = 80
      }
    }

    task "nginx" {
      driver = "docker"

      config {
        image = "nginx:1.27"
        ports = ["http"]
      }

      resources {
        cpu    = 2000
        memory = 4096
      }
    }
  }
}
