"""A database backend: SQLite, with writers that take turns."""
