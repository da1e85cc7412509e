"""The engine's types that selectors and services take and return.

Pages, APIs and the admin may not import the engine. They name these in their annotations.
"""

from schedweb.engine import Aliases, Decision, Snapshot, allocations
from schedweb.engine.record.entries import Eviction, GroupRecord, Record

Report = allocations.Report

__all__ = ["Aliases", "Decision", "Eviction", "GroupRecord", "Record", "Report", "Snapshot"]
