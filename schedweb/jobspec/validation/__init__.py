"""The checks that a Nomad server makes when a job is submitted, run on its defaulted sections."""
