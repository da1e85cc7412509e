"""Nomad's own API, under /v1/, so that its clients work unchanged."""
