"""Every way to change something. Each service checks its user's role and writes the audit trail.

They raise `domain.errors.Refused` (or `NotFound`, or `Conflict`) and `access.Forbidden`.
"""
