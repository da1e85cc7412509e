"""The step that reads nodes. The list lacks their attributes, so each changed one is fetched."""

from functools import partial
from urllib.parse import quote

from schedweb.domain.node import Node
from schedweb.engine import Change
from schedweb.formats.nomad.live.reader import Entry, Reader, check_names
from schedweb.formats.nomad.nodes import read_nodes
from schedweb.formats.problems import Unreadable


class _Entry(Entry):
    Name: str | None = None


def read(reader: Reader) -> None:
    cursor, known = reader.cursor, reader.snapshot.nodes
    if reader.is_unchanged("nodes", cursor.node_list):
        return
    listing = reader.listing("nodes", _Entry)
    indexes = {
        entry.ID: entry.ModifyIndex
        for entry in listing.entries
        if entry.ModifyIndex == cursor.nodes.get(entry.ID) and entry.ID in known.row
    }
    changed = [entry for entry in listing.entries if entry.ID not in indexes]
    unlisted = known.row.keys() - {entry.ID for entry in listing.entries}
    change = Change(removed_nodes={id for id in unlisted if not listing.may_hide(id)})
    fetched = reader.fetch_each("nodes", changed, partial(_fetch, reader), _name)
    for entry, (node, index) in fetched:
        indexes[entry.ID] = entry.ModifyIndex
        reader.note_index("nodes", index)
        if node != known.get(node.id):
            change.put(node)
    cursor.nodes = indexes
    cursor.node_list = 0 if "nodes" in reader.unreadable else listing.index
    reader.apply(change)


def _name(entry: _Entry) -> str:
    return entry.Name or entry.ID


def _fetch(reader: Reader, entry: _Entry) -> tuple[Node, int]:
    check_names(entry.ID)
    answer = reader.get_listed(f"node/{quote(entry.ID, safe='')}", entry)
    nodes = read_nodes(answer.body)
    if [node.id for node in nodes] != [entry.ID]:
        raise Unreadable("Nomad answered with something else.")
    (node,) = nodes
    check_names(node.name, node.datacenter, node.pool, node.node_class)
    return node, answer.index
