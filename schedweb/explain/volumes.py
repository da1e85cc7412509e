"""Why the nodes that can reach a group's volume do not take it.

The funnel counts a node under its first failure, so it cannot tell that the few nodes which are
not ready are the only ones that would do.
"""

import numpy as np

from schedweb.engine import Mask, rule_of
from schedweb.engine.record.entries import Check, GroupRecord, Record
from schedweb.explain.reading import first_failures, node_name, tally
from schedweb.explain.words import listing

# Their verdict is the same on every node, so their words give the whole cause.
VOLUME_WIDE_RULES = ("csi_volume", "csi_claim")


def volume_cause(record: Record, group: GroupRecord) -> str:
    """A clause, or "" if no volume narrows down where the group can go."""
    checks = group.failure or []
    if group.covered is not None or not len(record.node_names):
        return ""
    for check in checks:
        if check.rule in VOLUME_WIDE_RULES and check.failed.all():
            return rule_of(check).none_passes(check)
    for check in checks:
        if check.rule == "csi_plugin" and (cause := _csi_cause(record, group, check)):
            return cause
        if check.rule == "volume" and (cause := _host_cause(record, checks, check)):
            return cause
    return ""


def _host_cause(record: Record, checks: list[Check], volume: Check) -> str:
    assert volume.labels is not None
    having = volume.labels.where(lambda access: access != "missing")
    if having.any() and volume.failed.all():
        states = listing([state or "" for state in _values(volume, having)], limit=3, joint="or")
        return f"host volume {volume.subject} is {states}"
    others = [check.failed for check in checks if check is not volume]
    if not having.any() or np.any(others, axis=0)[volume.failed].all():
        return ""
    nodes = _those_with(record, ~volume.failed, "", f"host volume {volume.subject}")
    predicates = _predicates(checks, ~volume.failed)
    return f"{nodes} {predicates}" if predicates else ""


def _csi_cause(record: Record, group: GroupRecord, plugin: Check) -> str:
    checks, volume = group.failure or [], plugin.subject
    assert plugin.labels is not None
    reach = plugin.labels.where(lambda health: health != "missing")
    topology = next((c for c in checks if (c.rule, c.subject) == ("csi_topology", volume)), None)
    if topology:
        reach &= ~topology.failed
    # The volume is the cause only if it rules out a node that nothing else does.
    others = [c.failed for c in checks if c is not plugin and c is not topology]
    if reach.any() and np.any(others, axis=0)[~reach | plugin.failed].all():
        return ""
    lead = f"volume {volume} " + (
        f"is in {topology.wanted}" if topology else f"needs plugin {plugin.wanted}"
    )
    there, what = (" there", f"plugin {plugin.wanted}") if topology else ("", "it")
    if not reach.any():
        return f"{lead}; no node{there} has {what}"
    predicates = _predicates(checks, reach)
    return f"{lead}; {_those_with(record, reach, there, what)} {predicates}" if predicates else ""


def _those_with(record: Record, nodes: Mask, there: str, what: str) -> str:
    if (number := int(nodes.sum())) > 1:
        return f"the {number:,} nodes{there} that have {what}"
    return f"{node_name(record, int(nodes.argmax()))}, the one node{there} that has {what},"


def _predicates(checks: list[Check], among: Mask) -> str:
    """What keeps those nodes from taking it: `are draining or are short of memory`."""
    found, number = [], int(among.sum())
    for check, dropped in zip(checks, first_failures(checks, among), strict=True):
        if not dropped.any():
            continue
        if check.rule == "ready" and check.labels is not None:
            states = listing([state or "" for state, _ in tally(check.labels, dropped)], joint="or")
            found.append(f"{'is' if number == 1 else 'are'} {states}")
        elif check.rule == "csi_plugin" and "missing" not in _values(check, dropped):
            found.append(f"{'reports' if number == 1 else 'report'} {check.wanted} unhealthy")
        else:
            found.append(rule_of(check).failing(check).predicate(number))
    return listing(list(dict.fromkeys(found)), limit=4, joint="or")


def _values(check: Check, among: Mask) -> list[str | None]:
    return [value for value, _ in tally(check.labels, among)] if check.labels is not None else []
