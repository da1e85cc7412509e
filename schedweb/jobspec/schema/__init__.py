"""Nomad's job specification, as data that drives decoding, defaults, validation and completion."""
