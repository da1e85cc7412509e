"""A slow and obvious scheduler for one new group, to hold the engine against.

It looks at every node afresh for every allocation, and shares no code with the engine.
"""

from collections import Counter
from fnmatch import fnmatchcase

from schedweb.domain.operators import holds


def place(nodes, tenants, job, strategy):
    """The node of each allocation in turn. `tenants` are the allocations that take room."""
    (group,) = job.groups
    chosen = []
    for _ in range(group.count):
        ranking = rank(nodes, tenants, job, strategy, chosen)
        if not ranking:
            break
        chosen.append(ranking[0][0])
    return [node.name for node in chosen]


def rank(nodes, tenants, job, strategy, chosen=()):
    """Every node that fits, with its score, best first."""
    sign = 1 if strategy == "binpack" else -1
    ranked = []
    for node in nodes:
        here = [a.resources for a in tenants if a.node_id == node.id]
        if suits(node, job, chosen) and has_room(node, job, here, chosen.count(node)):
            value = score(node, job, here, chosen, strategy)
            tie = sign * (len(here) + chosen.count(node))
            ranked.append(((-round(value, 9), -tie, node.name), node, value))
    return [(node, value) for _, node, value in sorted(ranked, key=lambda entry: entry[0])]


def meets(node, test):
    return holds(test.operator, node.lookup(test.attribute), node.lookup(test.value))


def suits(node, job, chosen):
    (group,) = job.groups
    if node.status != "ready" or not node.eligible or node.drain:
        return False
    if job.pool not in ("all", node.pool) or not node.drivers.get("docker"):
        return False
    if not any(fnmatchcase(node.datacenter, pattern) for pattern in job.datacenters):
        return False
    return all(passes(node, constraint, chosen) for constraint in group.constraints)


def passes(node, constraint, chosen):
    if constraint.operator == "distinct_hosts":
        return constraint.value == "false" or node not in chosen
    if constraint.operator == "distinct_property":
        value = node.lookup(constraint.attribute)
        sharing = sum(other.lookup(constraint.attribute) == value for other in chosen)
        return value is not None and sharing < int(constraint.value)
    return meets(node, constraint)


def load(node, job, here, copies):
    """The cpu and memory in use with that many of the group added."""
    (task,) = job.groups[0].tasks
    cpu = sum(r.cpu for r in here) + copies * (task.cpu + task.cores * node.core_mhz)
    return cpu, sum(r.memory for r in here) + copies * task.memory


def has_room(node, job, here, own):
    (group,) = job.groups
    (task,) = group.tasks
    copies = own + 1
    cpu, memory = load(node, job, here, copies)
    ports = [port.value for r in here for port in r.ports]
    static = [port.static for port in group.ports if port.static]
    low, high = node.dynamic_ports
    dynamic_free = len(set(range(low, high + 1)) - set(ports))
    gpus = sum(len(g.ids) for g in node.devices) - sum(len(r.devices) for r in here)
    return (
        cpu <= node.cpu - node.reserved_cpu
        and memory <= node.memory - node.reserved_memory
        and sum(r.disk for r in here) + copies * group.disk <= node.disk
        and (not node.max_allocs or len(here) + copies <= node.max_allocs)
        and sum(len(r.cores) for r in here) + copies * task.cores <= len(node.cores)
        and copies * sum(request.count for request in task.devices) <= gpus
        and not (static and (own or set(static) & set(ports)))
        and copies * (len(group.ports) - len(static)) <= dynamic_free
    )


def score(node, job, here, chosen, strategy):
    (group,) = job.groups
    own = chosen.count(node)
    cpu, memory = load(node, job, here, own + 1)
    total = 10 ** (1 - cpu / (node.cpu - node.reserved_cpu))
    total += 10 ** (1 - memory / (node.memory - node.reserved_memory))
    terms = [(20 - total if strategy == "binpack" else total - 2) / 18]
    if own:
        terms.append(-(own + 1) / group.count)
    if group.affinities:
        met = sum(affinity.weight for affinity in group.affinities if meets(node, affinity))
        terms.append(met / sum(abs(affinity.weight) for affinity in group.affinities))
    if spread := sum(spread_term(node, each, chosen, group.count) for each in group.spreads):
        terms.append(spread)
    return sum(terms) / len(terms)


def spread_term(node, spread, chosen, count):
    value = node.lookup(spread.attribute)
    used = Counter(other.lookup(spread.attribute) for other in chosen)
    used.pop(None, 0)
    if value is None:
        return -1
    if spread.targets:
        percents = {target.value: target.percent for target in spread.targets}
        if value in percents:
            desired, taken = percents[value] * count / 100, used[value]
        else:
            desired = (100 - sum(percents.values())) * count / 100
            taken = sum(n for other, n in used.items() if other not in percents)
        return (desired - taken - 1) / desired if desired else -1
    if not used:
        return 0
    least, most = min(used.values()), max(used.values())
    if used[value] != least:
        return (least - used[value]) / least
    return -1 if least == most else (most - least) / least
