"""Where one group's allocations fit, which node is best, and who must make way."""
