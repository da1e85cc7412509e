"""Namespaces."""

from schedweb.api.nomad.calls import Call
from schedweb.domain.errors import NotFound
from schedweb.formats.nomad.namespaces import namespace_document
from schedweb.formats.nomad.wire import Document


def listed(call: Call) -> list[Document]:
    found, prefix = call.snapshot.all_namespaces, call.text("prefix")
    names = (name for name in found if name.startswith(prefix) and call.cluster.shows(name))
    return [namespace_document(found[name]) for name in names]


def read(call: Call, name: str) -> Document:
    if (namespace := call.snapshot.all_namespaces.get(name)) is None or not call.cluster.shows(
        name
    ):
        raise NotFound(f'There is no namespace "{name}".')
    return namespace_document(namespace)
