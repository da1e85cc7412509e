"""The one thing to know about work that fell short: what stopped the nodes that came closest."""

from schedweb.engine.record import GroupRecord, Record
from schedweb.engine.rules import rule_of
from schedweb.explain.funnel import Step, funnel
from schedweb.explain.misses import keeper_name
from schedweb.explain.words import count, listing, sentence, sentences


def headline(record: Record) -> str:
    """For the first group that fell short. Empty if everything fits."""
    short = [group for group in record.groups if group.failure is not None]
    if not short:
        return ""
    text = group_headline(record, short[0])
    if len(record.groups) > 1:
        text = f"For {short[0].name}, {text[:1].lower()}{text[1:]}"
    gang = (
        f"Only {record.gang.fit:,} of its gang of {record.gang.total:,} fit." if record.gang else ""
    )
    others = f"{count(len(short) - 1, 'more group')} fell short." if short[1:] else ""
    return sentences(gang, text, others)


def group_headline(record: Record, group: GroupRecord) -> str:
    if group.failure is None:
        return ""
    if not len(record.node_names):
        return "The cluster has no nodes."
    if group.kept_out:
        return f"It is kept out by {keeper_name(group.kept_out[0])}."
    if not (steps := funnel(record, group)):
        return "It found no node."
    closest = [step for step in steps if step.stage == "shortage"] or steps[-1:]
    runs_somewhere = group.covered is not None and group.covered.any()
    if closest[0].stage != "shortage" and not closest[0].passing and not runs_somewhere:
        return _none_passes(closest[0])
    number = sum(step.dropped for step in closest)
    phrases = [
        rule_of(check).failing(check) for step in closest for check in [group.failure[step.index]]
    ]
    nodes = _nodes(number, len(record.node_names), suit=closest[0].stage == "shortage")
    said = _predicate(listing(list(dict.fromkeys(phrases)), joint="or"), number)
    return sentence(f"{nodes} {said}{_hint(closest[-1])}")


def _none_passes(step: Step) -> str:
    if step.note.startswith("no node has"):  # not even with another value, so likely a typo
        return sentence(f"{step.note} at all")
    if step.rule == "distinct_hosts":
        return "Every node already has one, and distinct_hosts is on."
    return sentence(f"no node {_predicate(step.label, 1)}{_hint(step)}")


def _nodes(number: int, total: int, *, suit: bool) -> str:
    if number == total:
        return "the only node" if total == 1 else f"all {total:,} nodes"
    if suit:
        return "the one node that suits it" if number == 1 else f"the {number:,} nodes that suit it"
    return "the last node left" if number == 1 else f"the last {number:,} nodes left"


def _predicate(phrase: str, number: int) -> str:
    """A rule's phrase completes a count, as in "3 without driver docker". Give it a verb."""
    first, _, rest = phrase.partition(" ")
    if verb := {
        "fail": ("fails", "fail"),
        "without": ("lacks", "lack"),
        "with": ("has", "have"),
    }.get(first):
        return f"{verb[number > 1]} {rest}"
    return f"{'are' if number > 1 else 'is'} {phrase}"


def _hint(step: Step) -> str:
    """The step's note, unless it only tallies what the others have."""
    return f"; {step.note}" if step.note and "others" not in step.note.split()[:2] else ""
