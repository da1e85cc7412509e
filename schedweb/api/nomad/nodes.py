"""Nodes and node pools."""

from collections.abc import Iterator, Sequence
from typing import Literal

from django.db.models import QuerySet

from schedweb.api.nomad.calls import Call, Whole, indexes, read_part, receipt
from schedweb.api.nomad.pages import Page, page_of, with_prefix
from schedweb.control.models import Node
from schedweb.control.selectors.allocations import node_get
from schedweb.control.services import nodes
from schedweb.control.write.transaction import Outcome
from schedweb.domain.errors import NotFound
from schedweb.domain.job import ALL_POOLS
from schedweb.formats.nomad.namespaces import pool_document
from schedweb.formats.nomad.node_documents import node_document, node_stub
from schedweb.formats.nomad.wire import Document, Wire


class _Eligibility(Wire):
    Eligibility: Literal["eligible", "ineligible"]


class _Drain(Wire):
    DrainSpec: Document | None = None
    MarkEligible: bool = False


class _DrainSpec(Wire):
    Deadline: Whole = 0  # 0 waits for ever, and less forces the drain
    IgnoreSystemJobs: bool = False


def rows_of(call: Call) -> QuerySet[Node]:
    return Node.objects.filter(cluster=call.cluster)


def listed(call: Call) -> Page:
    return _stubs(call, with_prefix(rows_of(call), "node_id", call.text("prefix")))


def read(call: Call, node_id: str) -> Document:
    row = node_get(call.cluster, node_id)
    return node_document(row.value) | indexes(row)


def set_eligibility(call: Call, node_id: str) -> Document:
    eligible = call.body(_Eligibility).Eligibility == "eligible"
    outcome = nodes.node_set_eligibility(**call.caller, node_id=node_id, eligible=eligible)
    return _changed(outcome)


def drain(call: Call, node_id: str) -> Document:
    sent = call.body(_Drain)
    if sent.DrainSpec is None:
        outcome = nodes.node_cancel_drain(
            **call.caller, node_id=node_id, mark_eligible=sent.MarkEligible
        )
        return _changed(outcome)
    spec = read_part(sent.DrainSpec, _DrainSpec)
    outcome = nodes.node_drain(
        **call.caller,
        node_id=node_id,
        deadline=spec.Deadline / 1e9 or None,
        ignore_system_jobs=spec.IgnoreSystemJobs,
    )
    return _changed(outcome)


def purge(call: Call, node_id: str) -> Document:
    return _changed(nodes.node_remove(**call.caller, node_id=node_id))


def pools(call: Call) -> list[Document]:
    found, prefix = call.snapshot.all_pools, call.text("prefix")
    return [pool_document(each) for name, each in found.items() if name.startswith(prefix)]


def pool(call: Call, name: str) -> Document:
    if (found := call.snapshot.all_pools.get(name)) is None:
        raise NotFound(f'There is no node pool "{name}".')
    return pool_document(found)


def of_pool(call: Call, name: str) -> Page:
    found = pool(call, name)["Name"]
    return _stubs(call, rows_of(call) if found == ALL_POOLS else rows_of(call).filter(pool=found))


def _stubs(call: Call, rows: QuerySet[Node]) -> Page:
    resources, with_os = call.flag("resources"), call.flag("os")

    def write(batch: Sequence[Node]) -> Iterator[tuple[Node, Document]]:
        for row in batch:
            stub = node_stub(row.value, resources=resources) | indexes(row)
            if with_os:
                stub["Attributes"] = {"os.name": row.value.attributes.get("os.name", "")}
            yield row, stub

    return page_of(call, rows, write, lambda row: node_document(row.value))


def _changed(outcome: Outcome) -> Document:
    evaluations = list(outcome.evaluations.values())
    return receipt(outcome) | {"NodeModifyIndex": outcome.index, "EvalIDs": evaluations or None}
