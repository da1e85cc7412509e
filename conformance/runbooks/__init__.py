"""Runbooks, run by the real `nomad` command against a real server."""
