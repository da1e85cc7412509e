"""What several groups of rules share."""

from collections.abc import Callable, Iterable, Iterator

from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.fields import Block
from schedweb.jobspec.section import Section

Rule = Callable[[Section, Report], None]
Rules = list[tuple[Block, Rule]]


def repeats(sections: Iterable[Section], *keys: str) -> Iterator[Section]:
    """Those that agree with an earlier one in all of `keys`."""
    seen = set()
    for section in sections:
        values = tuple(section[key] for key in keys)
        if values in seen:
            yield section
        seen.add(values)
