"""The step that reads CSI volumes, dynamic host volumes and the claims of sticky groups.

A plugin's health changes a volume without raising any index, so the lists are always read.
"""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.domain.volume import StickyClaim, Volume, VolumeKey, VolumeType
from schedweb.engine import Change, kinds
from schedweb.formats.nomad.client import Forbidden, Missing
from schedweb.formats.nomad.live.reader import Entry, Reader, check_names
from schedweb.formats.nomad.volumes import Health, volumes_from
from schedweb.formats.problems import Unreadable

_TYPES: dict[VolumeType, str] = {"csi": "CSI volumes", "host": "host volumes"}
_NO_VOLUME = "00000000-0000-0000-0000-000000000000"  # missing to those who may look for it
_HIDDEN = (
    "The token may not read every volume, so whether a job that needs one fits may not be known. "
    'Give it the policy: namespace "*" { policy = "read" }'
)


class _Claim(Entry, kw_only=True):
    JobID: str
    TaskGroupName: str
    VolumeID: str
    VolumeName: str = ""
    AllocID: str = ""


def read(reader: Reader) -> None:
    known, policy = reader.snapshot.volumes, reader.snapshot.policy
    found: dict[VolumeKey, Volume] = {}
    is_refused, is_whole = False, True
    for type in _TYPES:
        try:
            found |= _read_type(reader, type)
            is_whole &= not reader.unreadable.keys() & {"volumes", _TYPES[type]}
        except Forbidden:
            is_refused = True
    is_refused |= _is_filtered(reader)
    if is_refused:
        reader.warn(_HIDDEN)

    change = Change.of(*(volume for key, volume in found.items() if volume != known.get(key)))
    for key in known.keys() - found.keys():
        change.remove(kinds.VOLUMES, key)
    seen = replace(policy, volumes="read" if is_whole and not is_refused else "hidden")
    change.policy = seen if seen != policy else None
    reader.apply(change)


def _read_type(reader: Reader, type: VolumeType) -> dict[VolumeKey, Volume]:
    """A volume that cannot be read is left out, so that it is not judged by what it once was."""
    if type == "host" and not reader.get("volumes", type=type, namespace="*", per_page=1).body:
        return {}  # as Nomad answers before 1.10
    reader.cursor.highest.pop("volumes", None)  # the two lists share a route, but not an index
    listing = reader.listing("volumes", Entry, type=type, namespace="*")
    found, changed = {}, []
    for entry, document in zip(listing.entries, listing.documents, strict=True):
        volume = reader.snapshot.volumes.get(VolumeKey(entry.Namespace, entry.ID))
        if volume and volume.nomad_index == entry.ModifyIndex and _claims_stand(reader, volume):
            is_schedulable = msgspec.json.decode(document, type=Health).is_schedulable
            found[volume.key] = replace(volume, schedulable=is_schedulable)
        else:
            changed.append(entry)
    fetched = reader.fetch_each(_TYPES[type], changed, partial(_fetch, reader, type), _name)
    found |= {volume.key: volume for _, volume in fetched}
    return _with_sticky_claims(reader, found) if type == "host" else found


def _claims_stand(reader: Reader, volume: Volume) -> bool:
    """An allocation can end, or be collected, without a change to the volume that it claims."""
    for claim in volume.claims:
        own = reader.snapshot.allocations_of(claim.job) if claim.job else {}
        if claim.allocation_id not in own or own[claim.allocation_id].ended:
            return False
    return True


def _name(entry: Entry) -> str:
    return entry.ID


def _fetch(reader: Reader, type: VolumeType, entry: Entry) -> Volume:
    check_names(entry.ID, entry.Namespace)
    route = f"volume/{type}/{quote(entry.ID, safe='')}"
    answer = reader.get_listed(route, entry, namespace=entry.Namespace)
    (volume,) = volumes_from([msgspec.Raw(answer.body)])
    if volume.key != (entry.Namespace, entry.ID):
        raise Unreadable("Nomad answered with something else.")
    check_names(volume.name, volume.plugin)
    return replace(volume, type=type)


def _with_sticky_claims(
    reader: Reader, volumes: dict[VolumeKey, Volume]
) -> dict[VolumeKey, Volume]:
    groups = (group for job in reader.snapshot.jobs.values() for group in job.groups)
    claims: dict[VolumeKey, list[StickyClaim]] = defaultdict(list)
    entries: list[_Claim] = []
    if any(request.sticky for group in groups for request in group.volumes):
        with suppress(Missing):  # before Nomad 1.10
            entries = reader.listing("volumes/claims", _Claim, namespace="*").entries
    for each in entries:
        key, job = VolumeKey(each.Namespace, each.VolumeID), JobKey(each.Namespace, each.JobID)
        claims[key].append(StickyClaim(job, each.TaskGroupName, each.AllocID))
        # A claim on a deleted volume still keeps its group from every other.
        deleted = Volume(key.id, key.namespace, "host", each.VolumeName, state="deleted")
        volumes.setdefault(key, deleted)
    return {key: replace(each, sticky_claims=tuple(claims[key])) for key, each in volumes.items()}


def _is_filtered(reader: Reader) -> bool:
    """Whether the lists may lack some namespace's volumes, which Nomad does not say."""
    if reader.cursor.access_warning:
        return True
    if reader.changed_jobs is not None:  # events say nothing of policies
        return reader.snapshot.policy.volumes == "hidden"
    asking = {
        job.namespace
        for job in reader.snapshot.jobs.values()
        if any(group.volumes or group.csi_volumes for group in job.groups)
    }
    try:
        for namespace in sorted({"default", *asking}):
            for type in _TYPES:
                with suppress(Missing):
                    reader.get(f"volume/{type}/{_NO_VOLUME}", namespace=namespace)
    except Forbidden:
        return True
    return False
