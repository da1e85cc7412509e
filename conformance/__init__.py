"""Compares schedweb with real Nomad. README.md lists the commands."""
