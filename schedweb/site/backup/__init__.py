"""Backups that either database can write and either can read, so they are also the way to move.

Nothing here names a table. The tables are those that the migrations describe, as far as they had
been applied, so a new model needs no change here and an old backup can still be restored.
"""
