"""Converts between the tables and the engine's values. All hand-written SQL is here."""
