"""External formats: Nomad's documents and client, inventories, export folders and job diffs."""
