"""The tables. Read them freely; write only through `control.services`.

A row that stands for a domain value keeps it whole as JSON in `data`, decoded by `.value`. Its
other columns are copies, for lists to filter and sort on. Times are seconds since the epoch.
"""

from schedweb.control.models.alerts import Alert, AlertWatch, Channel, Delivery, Incident, Silence
from schedweb.control.models.clusters import Cluster, ProcessHeartbeat, Tombstone
from schedweb.control.models.evaluations import Blob, DecisionRecord, Evaluation, Waiting
from schedweb.control.models.history import AuditEntry, Event
from schedweb.control.models.jobs import Allocation, Deployment, Job, JobVersion
from schedweb.control.models.journal import Checkpoint, JournalEntry, JournalText
from schedweb.control.models.mirrors import Mirror
from schedweb.control.models.namespaces import Namespace, NodePool
from schedweb.control.models.nodes import Node, Reservation, WebServer
from schedweb.control.models.runbooks import Runbook
from schedweb.control.models.submissions import Submission
from schedweb.control.models.sweeps import Sweep
from schedweb.control.models.timeline import Sample, TimelineEntry
from schedweb.control.models.users import Role, SignInLink, Token, User
from schedweb.control.models.volumes import Volume
from schedweb.control.models.what_ifs import WhatIf

__all__ = [
    "Alert",
    "AlertWatch",
    "Allocation",
    "AuditEntry",
    "Blob",
    "Channel",
    "Checkpoint",
    "Cluster",
    "DecisionRecord",
    "Delivery",
    "Deployment",
    "Evaluation",
    "Event",
    "Incident",
    "Job",
    "JobVersion",
    "JournalEntry",
    "JournalText",
    "Mirror",
    "Namespace",
    "Node",
    "NodePool",
    "ProcessHeartbeat",
    "Reservation",
    "Role",
    "Runbook",
    "Sample",
    "SignInLink",
    "Silence",
    "Submission",
    "Sweep",
    "TimelineEntry",
    "Token",
    "Tombstone",
    "User",
    "Volume",
    "Waiting",
    "WebServer",
    "WhatIf",
]
