"""The step that reads deployments. A snapshot holds the newest of each job."""

from schedweb.domain.deployment import Deployment
from schedweb.engine import Change
from schedweb.formats.nomad.deployments import read_deployments
from schedweb.formats.nomad.live.reader import Entry, Reader, check_names


def read(reader: Reader) -> None:
    if reader.is_unchanged("deployments", reader.cursor.deployments, namespace="*"):
        return
    listing = reader.listing("deployments", Entry, namespace="*")
    listed: dict[str, Deployment] = {}
    for entry, document in zip(listing.entries, listing.documents, strict=True):
        with reader.isolated("deployments", entry.ID):
            check_names(entry.ID)
            (listed[entry.ID],) = read_deployments([document])
    known = reader.snapshot.deployments
    # A deployment that a newer one replaces is stored first, with its final status.
    previous = [listed.get(one.id, one) for one in known.values()]
    candidates = sorted((*previous, *listed.values()), key=lambda d: (d.version, d.created_at))
    newest = {one.job: one for one in candidates}
    current = [one for one in (*previous, *newest.values()) if one.job in reader.snapshot.jobs]
    reader.apply(Change.of(*(one for one in current if one != known.get(one.job))))
    reader.cursor.deployments = 0 if "deployments" in reader.unreadable else listing.index
