variable "image" {
  type        = string
  description = "The image to run."
  default     = "nginx:stable"
}

variable "replicas" {
  type    = number
  default = 2
}

variable "datacenters" {
  type    = list(string)
  default = ["*"]
}

job "app" {
  datacenters = var.datacenters

  group "app" {
    count = var.replicas

    task "server" {
      driver = "docker"

      config {
        image = var.image
      }

      resources {
        cpu    = 250
        memory = 256
      }
    }
  }
}
