"""The changes that keep a short job from the room that it needs: those whose undoing gives it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice

from msgspec.structs import replace

from schedweb.advice.origins.ledger import Ledger, NodeChange, OtherChange, node_link, nodes_undone
from schedweb.advice.origins.trials import Trials
from schedweb.advice.origins.values import TOGETHER_SECONDS, Link
from schedweb.engine import Snapshot, queries

MOST_OBSTACLES = 3
MOST_TRIALS = 12  # of changes to nodes, and as many of other changes
# In a full cluster any job takes room. Only one that grew shortly before is worth naming.
GROWTH_SECONDS = 3600


def obstacles(
    trials: Trials,
    ledger: Ledger,
    snapshot: Snapshot,
    now: float,
    since: float,
    told: Collection[Link],
) -> tuple[Link, ...]:
    """Nodes are tried first, and the latest change first. `told` are in the chain already."""
    unplaced, found = trials.unplaced(snapshot, now), []
    if not unplaced:
        return ()
    candidates = chain(
        islice(_of_nodes(trials, ledger, snapshot, now, told), MOST_TRIALS),
        islice(_of_others(trials, ledger, snapshot, since, told), MOST_TRIALS),
    )
    for link, undo in candidates:
        undone = snapshot.apply(undo(snapshot))
        if (left := trials.unplaced(undone, now)) < unplaced:
            found.append(replace(link, count=unplaced - left))
            snapshot, unplaced = undone, left
        if not unplaced or len(found) == MOST_OBSTACLES:
            break
    return tuple(sorted(found, key=lambda link: link.at))


def _of_nodes(
    trials: Trials, ledger: Ledger, snapshot: Snapshot, now: float, told: Collection[Link]
) -> Iterator[OtherChange]:
    """Only the nodes that could take an allocation if nothing had happened to any node."""
    named = {node.id for link in told if link.kind.startswith("node-") for node in link.nodes}
    changes = [c for c in (*ledger.departures.values(), *ledger.edits) if c.node.id not in named]
    if not changes:
        return
    restored = snapshot.apply(nodes_undone(snapshot, changes))
    job, placements = snapshot.job(trials.key), trials.decide(restored, now).placements
    useful = {each.node_id for each in placements}
    for group in (group for group in job.groups if group.name in {a.group for a in placements}):
        with_room = queries.nodes_with_room(restored, job, group)[0]
        useful.update(restored.nodes[row].id for row in with_room.nonzero()[0].tolist())
    runs = together([each for each in changes if each.node.id in useful])
    for run in runs:
        yield OtherChange(node_link(run), partial(nodes_undone, changes=run))


def together(changes: list[NodeChange]) -> list[list[NodeChange]]:
    """Runs of alike changes that came close after each other, the latest run first."""
    runs: dict[object, list[list[NodeChange]]] = defaultdict(list)
    for each in sorted(changes, key=lambda each: each.at):
        alike = runs[each.kind, each.fields]
        if not alike or each.at - alike[-1][-1].at > TOGETHER_SECONDS:
            alike.append([])
        alike[-1].append(each)
    return sorted(chain.from_iterable(runs.values()), key=lambda run: -run[-1].at)


def _of_others(
    trials: Trials, ledger: Ledger, snapshot: Snapshot, since: float, told: Collection[Link]
) -> Iterator[OtherChange]:
    job, row_of = snapshot.job(trials.key), snapshot.nodes.row
    suitable = [queries.suitable_nodes(snapshot, job, group) for group in job.groups]
    named = {trials.key, *(link.job for link in told)}
    yield from (each for each in reversed(ledger.others) if each.link.job is None)
    for each in reversed(ledger.others):
        if each.link.job and each.link.job not in named and each.link.at >= since - GROWTH_SECONDS:
            gained = each.undo(snapshot).allocations.values()
            rows = [row_of[a.node_id] for a in gained if a.node_id in row_of]
            if any(mask[rows].any() for mask in suitable):
                yield each
