"""Scheduling as pure functions of a snapshot.

Other packages use only these names, and the parts of a record from `record.entries`.
"""

from schedweb.engine.evaluation import gangs
from schedweb.engine.evaluation.decision import Decision
from schedweb.engine.evaluation.reconcile.steps import lost
from schedweb.engine.evaluation.reserving import GROUP, stand_in
from schedweb.engine.lifecycle import (
    allocations,
    deployments,
    jobs,
    launches,
    nodes,
    reservations,
    shrinking,
    timers,
    waking,
)
from schedweb.engine.lifecycle.admission import admit, as_registered
from schedweb.engine.lifecycle.disconnects import as_when_silent, why_unreplaced
from schedweb.engine.lifecycle.turns import first_in_turn
from schedweb.engine.operations import decide, estimates, move_bounds, queries, volume_queries
from schedweb.engine.operations.anonymity.aliases import Aliases
from schedweb.engine.operations.anonymity.records import anonymous_record
from schedweb.engine.operations.anonymity.snapshots import Views, views_of
from schedweb.engine.operations.anonymity.values import no_evictor
from schedweb.engine.operations.commit import rebase
from schedweb.engine.operations.decide import check_all_nodes, evaluate, plan
from schedweb.engine.operations.effects import Applied, apply_with_effects
from schedweb.engine.operations.mirroring import observe
from schedweb.engine.operations.move_sets import MoveSetFinder
from schedweb.engine.operations.moves import decide_move, immobility, successor_of
from schedweb.engine.operations.node_bounds import nodes_needed
from schedweb.engine.operations.simulation import Simulation
from schedweb.engine.operations.takeover import take_over
from schedweb.engine.placement import caveats
from schedweb.engine.placement.context import PlacementContext, peak
from schedweb.engine.placement.decision_context import OutOfTime, PartSize
from schedweb.engine.placement.fit import feasible_nodes
from schedweb.engine.placement.rules import rule_named, rule_of
from schedweb.engine.placement.rules.base import Stage, shortfall
from schedweb.engine.placement.rules.constraints import unmet
from schedweb.engine.placement.rules.drivers import healthy_drivers
from schedweb.engine.placement.rules.nomad_refusal import disagreement
from schedweb.engine.placement.rules.phrases import HAS, SHORT_OF, Phrase
from schedweb.engine.placement.scores import TERMS_EXPLAINED, contributions
from schedweb.engine.placement.volume_use import VolumeUse
from schedweb.engine.record import archive
from schedweb.engine.state import kinds, shares
from schedweb.engine.state.arrays import Floats, Ints, Labels, Mask
from schedweb.engine.state.change import Change
from schedweb.engine.state.namespace_usage import Usage
from schedweb.engine.state.node_table import NodeTable
from schedweb.engine.state.occupancy import ALLOCATIONS, CPU, DEVICES, DISK, MEMORY, amounts
from schedweb.engine.state.snapshot import Snapshot
from schedweb.engine.state.status import Counts, group_counts, job_status

__all__ = [
    "ALLOCATIONS",
    "CPU",
    "DEVICES",
    "DISK",
    "GROUP",
    "HAS",
    "MEMORY",
    "SHORT_OF",
    "TERMS_EXPLAINED",
    "Aliases",
    "Applied",
    "Change",
    "Counts",
    "Decision",
    "Floats",
    "Ints",
    "Labels",
    "Mask",
    "MoveSetFinder",
    "NodeTable",
    "OutOfTime",
    "PartSize",
    "Phrase",
    "PlacementContext",
    "Simulation",
    "Snapshot",
    "Stage",
    "Usage",
    "Views",
    "VolumeUse",
    "admit",
    "allocations",
    "amounts",
    "anonymous_record",
    "apply_with_effects",
    "archive",
    "as_registered",
    "as_when_silent",
    "caveats",
    "check_all_nodes",
    "contributions",
    "decide",
    "decide_move",
    "deployments",
    "disagreement",
    "estimates",
    "evaluate",
    "feasible_nodes",
    "first_in_turn",
    "gangs",
    "group_counts",
    "healthy_drivers",
    "immobility",
    "job_status",
    "jobs",
    "kinds",
    "launches",
    "lost",
    "move_bounds",
    "no_evictor",
    "nodes",
    "nodes_needed",
    "observe",
    "peak",
    "plan",
    "queries",
    "rebase",
    "reservations",
    "rule_named",
    "rule_of",
    "shares",
    "shortfall",
    "shrinking",
    "stand_in",
    "successor_of",
    "take_over",
    "timers",
    "unmet",
    "views_of",
    "volume_queries",
    "waking",
    "why_unreplaced",
]
