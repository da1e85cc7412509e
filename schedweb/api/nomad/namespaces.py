"""Namespaces."""

from schedweb.api.nomad.calls import Call
from schedweb.domain.errors import NotFound
from schedweb.formats.nomad.namespaces import namespace_document
from schedweb.formats.nomad.wire import Document


def listed(call: Call) -> list[Document]:
    found, prefix = call.snapshot.all_namespaces, call.text("prefix")
    return [namespace_document(each) for name, each in found.items() if name.startswith(prefix)]


def read(call: Call, name: str) -> Document:
    if (namespace := call.snapshot.all_namespaces.get(name)) is None:
        raise NotFound(f'There is no namespace "{name}".')
    return namespace_document(namespace)
