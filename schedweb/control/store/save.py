"""A `Change` into rows, in bulk, with no model instance made for any of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import attrgetter
from typing import Any

import msgspec

from schedweb.control import models
from schedweb.control.store import job_texts, sql
from schedweb.control.store.tables import (
    JOB_HEADINGS,
    JOB_VERSIONS,
    TABLES,
    Source,
    Table,
    WriteContext,
)
from schedweb.domain.errors import Refused
from schedweb.domain.job import Job
from schedweb.engine import Change

MAX_NAME_BYTES = 1024  # PostgreSQL cannot index much more

_encode = msgspec.json.Encoder().encode


def as_json(value: object) -> str:
    return _encode(value).decode()


@dataclass(frozen=True, slots=True)
class Saver(WriteContext):
    """Stores one write's change, and stamps each row with that write's index."""

    def save(self, change: Change) -> dict[str, list[str]]:
        """Return the JSON of the values written, other than jobs, by the name of their kind."""
        encoded = {}
        tables = [table for table in TABLES if change.touches(table.kind)]
        self._remove(change, tables)
        for table in tables:
            values = change.written(table.kind)
            if names := table.names:
                _check_names(name for value in values for name in names(value))
            if table is JOB_VERSIONS:
                self._save_jobs(values)
            else:
                encoded[table.kind.name] = list(map(as_json, values))
                self._upsert(table, values, data=encoded[table.kind.name])
        return encoded

    def _save_jobs(self, jobs: list[Job]) -> None:
        jobs.sort(key=JOB_VERSIONS.kind.key)  # so that a job's newest version has its highest id
        newest = [job for job in jobs if job.version == self.after.jobs[job.key].version]
        self._upsert(JOB_HEADINGS, newest)
        rows = job_texts.share(self.cluster_id, self.index, jobs)
        data, digests = (as_json(job) for job, _ in rows), (digest for _, digest in rows)
        self._upsert(JOB_VERSIONS, jobs, data=data, text_digest=digests)

    def _remove(self, change: Change, tables: list[Table[Any]]) -> None:
        tombstones = {}  # several tables share a purged job's
        for table in (*tables, JOB_HEADINGS):
            if rows := [table.removal_row(key) for key in self._stored_removals(change, table)]:
                db_table = table.model._meta.db_table
                same_key = " AND ".join(f'"{name}" = %s' for name in table.removal_columns)
                sql.execute_many(
                    f"DELETE FROM {db_table} WHERE cluster_id = %s AND {same_key}",
                    [(self.cluster_id, *row) for row in rows],
                )
                tombstones[table.tombstone_kind] = [("", *row)[-2:] for row in rows]
        if tombstones:
            stamp = (self.cluster_id, self.index, self.now)
            sql.upsert(
                models.Tombstone,
                [(kind, *row, *stamp) for kind, rows in tombstones.items() for row in rows],
                first=("kind", "namespace", "name", "cluster_id", "modify_index", "modified_at"),
            )

    def _stored_removals(self, change: Change, table: Table[Any]) -> list[Any]:
        """Leave out what surely has no row: most decisions end a wait that never began."""
        kind = table.kind
        if kind.job or kind.is_live:  # these may have rows that no snapshot holds
            return change.removed(kind)
        return [key for key in change.removed(kind) if self.before.get(kind, key) is not None]

    def _upsert(self, table: Table[Any], values: Sequence[Any], **more: Iterable[object]) -> None:
        if not values:
            return
        sources = (*table.key.values(), *table.initial.values(), *table.columns.values())
        copies = [self._column(source, values) for source in sources]
        index = repeat(self.index)
        columns = (repeat(self.cluster_id), *copies[: len(table.key)], index)
        columns += (*copies[len(table.key) :], *more.values(), index, repeat(self.now))
        sql.upsert(
            table.model,
            list(zip(*columns, strict=False)),
            key=("cluster_id", *table.key),
            first=("create_index", *table.initial),
            always=(*table.columns, *more, "modify_index", "modified_at"),
        )

    def _column(self, source: Source, values: Sequence[Any]) -> Iterable[object]:
        if isinstance(source, str):
            return map(attrgetter(source), values)
        return map(source, values, repeat(self))


def _check_names(names: Iterable[str]) -> None:
    """Refuse on every database what one of them could not keep."""
    for name in names:
        if "\0" in name:
            raise Refused(f"The name {name[:80]!r} holds a NUL character.")
        if len(name.encode()) > MAX_NAME_BYTES:
            raise Refused(f"The name {name[:80]!r}... is longer than {MAX_NAME_BYTES:,} bytes.")
