"""Times Nomad and schedweb on the same work."""
