"""Nomad's documents, in and out, and a client that reads them from a live cluster."""
