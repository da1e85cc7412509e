"""Plays random histories of one job on Nomad and on schedweb, and compares every step."""
