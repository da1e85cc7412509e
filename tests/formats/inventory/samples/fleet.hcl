# 500 machines. A list where one value is expected cycles over the count.
defaults {
  datacenter = ["east", "west"]
  meta       = { rack = ["r1", "r2", "r3", "r4", "r5"] }
}

node "web" {
  count  = 480
  cpu    = "8 x 2.4 GHz"
  memory = "32 GiB"
}

node "gpu" {
  count  = 20
  pool   = "gpu"
  cpu    = 96000
  memory = "256 GiB"

  device "nvidia/gpu/A100" {
    count      = 4
    attributes = { memory = "40 GiB" }
  }
}
