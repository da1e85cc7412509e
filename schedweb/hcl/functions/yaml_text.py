"""YAML. Values are built from the parser's events, so that an alias is shared and never copied."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

import yaml

from schedweb.hcl.context import Context
from schedweb.hcl.conversion import to_map, to_string
from schedweb.hcl.diagnostics import InvalidValue, quote
from schedweb.hcl.functions.encodings import read_base64
from schedweb.hcl.functions.library import Library, anything
from schedweb.hcl.limits import MAX_DEPTH, MAX_DIGITS, Budget, too_deep
from schedweb.hcl.numbers import normalize, parse_number
from schedweb.hcl.values import Value, clean_text

library = Library()

# PyYAML may be built without its C parts, which do the same work faster.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DUMPER = getattr(yaml, "CBaseDumper", yaml.BaseDumper)
_STEPS_PER_EVENT = 5
_TAG_PREFIX = "tag:yaml.org,2002:"


def _spellings(*words: str) -> list[str]:
    return [form for word in words for form in (word, word.title(), word.upper())]


_WORDS: dict[str, Value] = {
    **dict.fromkeys(_spellings("y", "yes", "on", "true"), True),
    **dict.fromkeys(_spellings("n", "no", "off", "false"), False),
    **dict.fromkeys(_spellings("", "~", "null")),
}
_DECIMAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]++(\.[0-9]*+)?)([eE][-+]?[0-9]+)?")
_PREFIXED = re.compile(r"0x[0-9a-fA-F]+|0o[0-7]+")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:[Tt](?=.*[Z+-])| (?!.*[Z+-])|$)"
    r"(?:(\d\d?):(\d\d?):(\d\d?)(?:\.\d+)?(Z|[+-]\d\d:\d\d)?)?",
    re.ASCII,
)


@library.define("yamldecode", to_string, uses_context=True, steps=50)
def _yamldecode(context: Context, text: str) -> Value:
    context.budget.spend(len(text) // 16)
    try:
        return _Reader(yaml.parse(text, _LOADER), context.budget).document()
    except yaml.YAMLError as problem:
        mark = getattr(problem, "problem_mark", None)
        place = f", at its line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InvalidValue(f"this is not valid YAML{place}") from None


class _Reader:
    def __init__(self, events: Iterator[yaml.Event], budget: Budget) -> None:
        self._events = events
        self._budget = budget
        self._anchors: dict[str | None, Value] = {}

    def document(self) -> Value:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            raise InvalidValue("the text holds no YAML document")
        value = self._node(next(self._events), 0)
        next(self._events)
        if not isinstance(next(self._events), yaml.StreamEndEvent):
            raise InvalidValue("the text holds more than one YAML document")
        return value

    def _node(self, event: yaml.Event, depth: int) -> Value:
        self._budget.spend(_STEPS_PER_EVENT)
        if depth > MAX_DEPTH:
            raise too_deep()
        assert isinstance(event, yaml.NodeEvent)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise InvalidValue(f"*{event.anchor} does not name an earlier, finished anchor")
            return self._anchors[event.anchor]
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._node(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(depth + 1)
        self._anchors[event.anchor] = value
        return value

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> Value:
        pairs: dict[str, Value] = {}
        for event in self._children():
            key = to_string(self._node(event, depth))
            value = self._node(next(self._events), depth)
            if key == "<<" and isinstance(event, yaml.ScalarEvent) and not event.style:
                for merged in map(to_map, value if isinstance(value, list) else [value]):
                    self._budget.spend(len(merged) + 1)
                    pairs |= merged
            else:
                pairs[key] = value
        return pairs


def _scalar(event: yaml.ScalarEvent) -> Value:
    text = clean_text(event.value)
    tag = (event.tag or "").removeprefix(_TAG_PREFIX)
    if tag == "binary":
        read_base64(text)
    if tag in ("str", "binary") or event.style:
        return text
    if tag not in ("", "bool", "int", "float", "null", "timestamp"):
        raise InvalidValue(f"the YAML tag {quote(tag)} is not supported")
    value = _plain(text)
    if tag and tag != "timestamp" and isinstance(value, str):
        raise InvalidValue(f"{quote(text)} is not a YAML {tag}")
    return value


def _plain(text: str) -> Value:
    if text in _WORDS:
        return _WORDS[text]
    if len(text) > MAX_DIGITS:
        return text
    if _DECIMAL.fullmatch(text):
        return parse_number(text)
    if _PREFIXED.fullmatch(text):
        return normalize(int(text, 0))
    if _NOT_FINITE.fullmatch(text):
        raise InvalidValue(f"{text} is not a finite number")
    if match := _TIMESTAMP.fullmatch(text):
        year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
        with suppress(ValueError):
            time = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
            return time.isoformat()[:-6] + (match[7] or "Z").replace("+00:00", "Z")
    return text


@library.define("yamlencode", anything, uses_context=True, steps=50)
def _yamlencode(context: Context, value: Value) -> str:
    events = [
        yaml.StreamStartEvent(),
        yaml.DocumentStartEvent(explicit=False),
        *_events(value, context.budget, 0),
        yaml.DocumentEndEvent(explicit=False),
        yaml.StreamEndEvent(),
    ]
    text: str = yaml.emit(events, Dumper=_DUMPER, allow_unicode=True)
    # Nomad ends the document with "..." after a lone number, bool or null, and nowhere else.
    text = re.sub(r"^\.\.\.\n\Z", "", text, flags=re.MULTILINE)
    return text if isinstance(value, str | list | dict) else text + "...\n"


def _events(value: Value, budget: Budget, depth: int) -> Iterator[yaml.Event]:
    budget.spend(_STEPS_PER_EVENT + depth)
    if isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _events(item, budget, depth + 1)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key in sorted(value):
            yield from _events(key, budget, depth + 1)
            yield from _events(value[key], budget, depth + 1)
        yield yaml.MappingEndEvent()
    elif isinstance(value, str):
        budget.spend(len(value) * (depth + 4) // 64)
        yield yaml.ScalarEvent(None, None, (True, True), value, style="|" if "\n" in value else '"')
    else:
        text = "null" if value is None else to_string(value)
        yield yaml.ScalarEvent(None, None, (True, True), text)
