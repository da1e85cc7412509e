"""The REST API, one resource a module: what it takes, what it answers, and its views."""
