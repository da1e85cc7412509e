"""The Django admin. It saves nothing itself: every change is a call to a service."""

from schedweb.control.admin import advice, allocations, clusters, jobs, nodes, records, users

__all__ = ["advice", "allocations", "clusters", "jobs", "nodes", "records", "users"]
