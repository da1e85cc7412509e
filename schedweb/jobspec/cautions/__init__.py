"""Warnings about jobs that Nomad accepts in silence."""
