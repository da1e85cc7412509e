"""The ways in: deciding, committing, applying a change with its effects, and simulating."""
