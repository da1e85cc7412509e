"""The engine's types that selectors and services take and return.

Pages, APIs and the admin may not import the engine. They name these in their annotations.
"""

from schedweb.engine.evaluation.decision import Decision
from schedweb.engine.lifecycle.allocations import Report
from schedweb.engine.record.entries import Eviction, GroupRecord, Record
from schedweb.engine.state.snapshot import Snapshot

__all__ = ["Decision", "Eviction", "GroupRecord", "Record", "Report", "Snapshot"]
