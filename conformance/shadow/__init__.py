"""A mirror of a lived-in Nomad must give the answers that Nomad gives."""
