"""Plays scenario files on a real server, and checks the facts that they expect."""
