# The demo's inventory: 60 machines in three datacenters.
#
#   schedweb plan examples/api.nomad.hcl --cluster examples/cluster.hcl
#
# A block describes one shape of machine. A list where one value is expected is
# dealt out in turn over the block's `count`. The prices are made up, and for a month.

defaults {
  drivers = ["docker", "exec"]

  # Kept back for the operating system.
  reserved {
    cpu    = 400
    memory = 384
    ports  = "22"
  }
}

# Small machines for what faces the public.

node "east-web" {
  count      = 7
  datacenter = "east"
  class      = "small"
  cpu        = "8 GHz"
  memory     = "8 GiB"
  disk       = "100 GiB"
  price      = 70
  meta       = { tier = "web", rack = ["e1", "e2", "e3"] }
}

node "west-web" {
  count      = 7
  datacenter = "west"
  class      = "small"
  cpu        = "8 GHz"
  memory     = "8 GiB"
  disk       = "100 GiB"
  price      = 70
  meta       = { tier = "web", rack = ["w1", "w2", "w3"] }
  status     = count.index == 6 ? "down" : "ready"
}

node "north-web" {
  count      = 6
  datacenter = "north"
  class      = "small"
  cpu        = "12 GHz"
  memory     = "8 GiB"
  disk       = "100 GiB"
  price      = 60
  meta       = { tier = "web", rack = ["n1", "n2"] }
  attributes = { "cpu.arch" = "arm64" }
}

# Databases, each with a host volume, and a CSI plugin that reaches its own zone's storage.

node "east-db" {
  count      = 3
  datacenter = "east"
  class      = "storage"
  cpu        = "32 GHz"
  memory     = "64 GiB"
  disk       = "2 TiB"
  price      = 420
  meta       = { tier = "db", rack = ["e1", "e2", "e3"] }

  host_volume "data" {}

  csi_plugin "ebs" {
    max_volumes = 25
    topology    = { zone = "east" }
  }
}

node "west-db" {
  count      = 2
  datacenter = "west"
  class      = "storage"
  cpu        = "32 GHz"
  memory     = "64 GiB"
  disk       = "2 TiB"
  price      = 420
  meta       = { tier = "db", rack = ["w1", "w2"] }

  host_volume "data" {}

  csi_plugin "ebs" {
    max_volumes = 25
    topology    = { zone = "west" }
  }
}

# orders-db[0] is in the east and orders-db[1] in the west. Neither can leave its zone.
volume "orders-db" {
  count     = 2
  plugin_id = "ebs"
  topology  = { zone = ["east", "west"] }

  capability {
    access_mode     = "single-node-writer"
    attachment_mode = "file-system"
  }
}

# Machines for work in the background, of three generations.

node "east-batch" {
  count      = 9
  datacenter = "east"
  class      = "compute"
  cpu        = ["24 GHz", "32 GHz", "48 GHz"]
  memory     = ["24 GiB", "32 GiB", "48 GiB"]
  disk       = "500 GiB"
  price      = [190, 250, 370]
  meta       = { tier = "batch", rack = ["e4", "e5"] }
}

node "west-batch" {
  count      = 8
  datacenter = "west"
  class      = "compute"
  cpu        = ["24 GHz", "32 GHz"]
  memory     = ["24 GiB", "32 GiB"]
  disk       = "500 GiB"
  price      = [190, 250]
  meta       = { tier = "batch", rack = ["w3", "w4", "w5"] }
  eligible   = count.index != 7 # the last is out for maintenance
}

node "north-batch" {
  count      = 7
  datacenter = "north"
  class      = "compute"
  cpu        = "32 GHz"
  memory     = "32 GiB"
  disk       = "500 GiB"
  price      = 240
  meta       = { tier = "batch", rack = ["n3", "n4"] }
}

# An old machine that never had Docker.
node "north-legacy" {
  datacenter = "north"
  class      = "compute"
  cpu        = "8 GHz"
  memory     = "16 GiB"
  disk       = "250 GiB"
  drivers    = ["exec"]
  price      = 80
  meta       = { tier = "batch", rack = "n4" }
}

# Only two of these, so jobs compete for them.
node "north-analytics" {
  count      = 2
  datacenter = "north"
  class      = "highmem"
  cpu        = "48 GHz"
  memory     = "64 GiB"
  disk       = "1 TiB"
  price      = 450
  meta       = { tier = "analytics", rack = ["n1", "n2"] }
}

# GPUs have a pool of their own, which a job must ask for.

node "east-gpu" {
  count      = 4
  datacenter = "east"
  pool       = "gpu"
  class      = "training"
  cpu        = "96 GHz"
  memory     = "256 GiB"
  disk       = "2 TiB"
  price      = 4200
  meta       = { tier = "gpu", rack = ["e6", "e7"] }

  device "nvidia/gpu/A100" {
    count      = 4
    attributes = { memory = "40 GiB" }
  }
}

node "west-gpu" {
  count      = 4
  datacenter = "west"
  pool       = "gpu"
  class      = "inference"
  cpu        = "32 GHz"
  memory     = "64 GiB"
  disk       = "500 GiB"
  price      = 780
  meta       = { tier = "gpu", rack = "w6" }

  device "nvidia/gpu/T4" {
    count      = 2
    attributes = { memory = "16 GiB" }
  }
}
