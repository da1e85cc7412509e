# Takes one of the sixteen A100s, which is what keeps the gang in training waiting.
# Stop this job, and the gang starts.
job "notebook" {
  node_pool = "gpu"

  group "jupyter" {
    task "jupyter" {
      driver = "docker"

      config {
        image = "quay.io/jupyter/pytorch-notebook:cuda12-latest"
      }

      resources {
        cpu    = 8000
        memory = 32768

        device "nvidia/gpu/A100" {
          count = 1
        }
      }
    }
  }
}
