"""Clusters: making, configuring, forking and deleting them."""

import math
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import get_args

import msgspec
from django.db import IntegrityError, transaction
from msgspec.structs import asdict, replace

from schedweb.control import access, clock
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster
from schedweb.control.services.grants import grants_drop
from schedweb.control.services.heartbeats import heartbeats_restart
from schedweb.control.services.journal import history_begin
from schedweb.control.services.takeover import state_take_over
from schedweb.control.services.tokens import tokens_unbind
from schedweb.control.store import history, snapshots
from schedweb.control.store.fork import copy_explanations, copy_rows
from schedweb.control.store.journal_format import whole_change
from schedweb.control.store.save import as_json
from schedweb.control.write.transaction import Write, cluster_lock, cluster_write, refuse_mirror
from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.job import DEFAULT_MAX_PRIORITY, MAX_PRIORITY, JobType
from schedweb.domain.policy import POLICY_SETTINGS, Policy
from schedweb.engine import Change, take_over, timers, waking
from schedweb.explain.words import instant

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}")
OTHER_SETTINGS = ("heartbeat_ttl", "retention_days", "is_default")
MAX_RETENTION_DAYS = 36_500
MAX_HEARTBEAT_TTL = 7 * 24 * 3600

Settings = Mapping[str, object]


def cluster_create(*, user: Actor, name: str, settings: Settings | None = None) -> Cluster:
    """`settings` are as for `cluster_update`. The first cluster becomes the default."""
    access.require(user, Ability.ADMINISTER)
    settings = settings or {}
    with _new_cluster(name, _policy_with(Policy(), settings)) as cluster:
        _set_others(cluster, settings)
        history.audit(user, "cluster.create", name, _describe(settings), name)
        history_begin(cluster)
    return cluster


def cluster_update(
    *, cluster: Cluster, user: Actor, settings: Settings, expected_policy_index: int | None = None
) -> Cluster:
    """Change any of `POLICY_SETTINGS` and `OTHER_SETTINGS`, and return the cluster as it now is."""
    with cluster_write(cluster, user, Ability.CONFIGURE, allow_mirror=True) as write:
        row, before = write.cluster, write.snapshot.policy
        if expected_policy_index not in (None, row.policy_index):
            raise Conflict("Someone else has changed the cluster's settings in the meantime.")
        if settings.get("is_default", row.is_default) != row.is_default:
            access.require(user, Ability.ADMINISTER)  # another cluster stops being the default
        policy = _policy_with(before, settings)
        if policy.server and policy.max_priority != before.max_priority:
            policy = replace(policy, server=replace(policy.server, sees_max_priority=True))
        if policy != before:
            refuse_mirror(row)
            if policy.mode == "mirror":
                raise Refused("A cluster cannot become a mirror. Add the mirror as a new cluster.")
            write.apply(Change(policy=policy))
        _set_others(row, settings)
        if policy.mode != "reported" or "heartbeat_ttl" in settings:
            heartbeats_restart(row, row.heartbeat_ttl if policy.mode == "reported" else None)
        write.audit("cluster.update", row.name, _describe(settings))
    return write.cluster


def cluster_delete(*, cluster: Cluster, user: Actor) -> None:
    """Delete it with everything in it. If it was the default, the oldest other takes over."""
    access.require(user, Ability.ADMINISTER, cluster)
    with cluster_lock(cluster) as row:
        Cluster.objects.filter(pk=row.pk).delete()
        if row.is_default and (oldest := Cluster.objects.order_by("pk").first()):
            Cluster.objects.filter(pk=oldest.pk).update(is_default=True)
        grants_drop(row.name)
        tokens_unbind(user, row.name)
        history.audit(user, "cluster.delete", row.name, "", row.name)
    snapshots.forget(cluster.pk)


def cluster_fork(*, cluster: Cluster, user: Actor, name: str = "") -> Cluster:
    """Copy a cluster's state, with its explanations, into a new simulated cluster.

    It is the present state, unless the cluster was opened at a past moment. An operator of some
    namespaces may make one, and sees no more of it than of its source.
    """
    access.require(user, Ability.READ, cluster)
    if user:
        access.require_somewhere(user, Ability.OPERATE, cluster)
    names_freely = may_name_fork(user, cluster)
    cluster = cluster.unscoped()
    stem = name or f"{cluster.name[:51]}-fork"
    if not names_freely:
        name = f"{stem[:56]}-{secrets.token_hex(3)}"
    name = name or _free_name(stem)
    if cluster.past:
        return _fork_past(cluster, user, name)
    with cluster_lock(cluster) as source, _new_cluster(name, source.policy) as fork:
        fork.index, fork.retention_days = source.index, source.retention_days
        fork.save(update_fields=["index", "retention_days"])
        copy_rows(source, fork)
        with _first_write(source, fork, user) as write:
            write.cluster.mode = "simulated"
            write.apply(Change(policy=replace(source.policy, mode="simulated")))
            if source.is_mirror:
                write.apply(Change.of(*map(waking.wake, write.snapshot.waiting.values())))
                write.apply(take_over(write.snapshot, write.now))
            write.set_timer(timers.next_due(write.snapshot))
            write.audit("cluster.fork", name, f"from {source.name}")
        history_begin(fork)
    return write.cluster


def may_name_fork(user: Actor, source: Cluster) -> bool:
    """If not, the name gets a random ending.

    A clash of names would tell of a cluster that they cannot see, and a name that roles are given
    for would show more of the fork than of its source.
    """
    return not user or (not user.is_limited and access.can(user, Ability.OPERATE, source))


def _fork_past(source: Cluster, user: Actor, name: str) -> Cluster:
    change = whole_change(snapshots.snapshot_of(source))
    change.policy = replace(source.policy, mode="simulated")
    allocations = change.allocations.values()
    explaining = {id for each in allocations for id in (each.evaluation_id, each.evicted_in) if id}
    with _new_cluster(name, change.policy) as fork:
        fork.retention_days = source.retention_days
        fork.save(update_fields=["retention_days"])
        copy_explanations(source, fork, explaining)
        with _first_write(source, fork, user) as write:
            state_take_over(write, change)
            if source.is_mirror:
                write.apply(Change.of(*map(waking.wake, write.snapshot.waiting.values())))
            write.audit("cluster.fork", name, f"from {source.name} as of {instant(source.now)}")
        history_begin(fork)
    return write.cluster


@contextmanager
def _first_write(source: Cluster, fork: Cluster, user: Actor) -> Iterator[Write]:
    """The fork has everyone's work, so its maker's roles in it follow those in its source."""
    if user:
        sources = " ".join(source.names_for(user.pk))
        Cluster.objects.filter(pk=fork.pk).update(forked_by=user, forked_from=sources)
    with cluster_write(fork, None, allow_mirror=True) as write:
        write.user = user
        yield write


def _free_name(stem: str) -> str:
    taken = set(Cluster.objects.filter(name__startswith=stem).values_list("name", flat=True))
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)


@contextmanager
def _new_cluster(name: str, policy: Policy) -> Iterator[Cluster]:
    if not NAME.fullmatch(name):
        raise Refused(
            "A cluster's name starts with a letter or digit, and has up to 63 letters, digits,"
            " dots, dashes and underscores."
        )
    with transaction.atomic():
        try:
            cluster = Cluster.objects.create(
                name=name,
                mode=policy.mode,
                policy_data=as_json(policy),
                created_at=clock.now(),
                index=1,
                policy_index=1,
                stamp=secrets.token_hex(8),
            )
        except IntegrityError:
            raise Conflict(f'There is already a cluster named "{name}".') from None
        _claim_default_if_free(cluster)
        yield cluster


def _claim_default_if_free(cluster: Cluster) -> None:
    try:
        with transaction.atomic():
            Cluster.objects.filter(pk=cluster.pk).update(is_default=True)
    except IntegrityError:
        return  # another cluster is the default
    cluster.is_default = True


def _policy_with(policy: Policy, settings: Settings) -> Policy:
    if unknown := sorted(settings.keys() - {*POLICY_SETTINGS, *OTHER_SETTINGS}):
        raise Refused(f'A cluster has no setting named "{unknown[0]}".')
    given = {name: value for name, value in settings.items() if name in POLICY_SETTINGS}
    try:
        policy = msgspec.convert(asdict(policy) | given, Policy)
    except msgspec.ValidationError as error:
        raise Refused(f"{error}.".replace("`$.", "`")) from None
    if not 1 <= policy.priority_gap <= 100:
        raise Refused("priority_gap must be from 1 to 100.")
    if not DEFAULT_MAX_PRIORITY <= policy.max_priority <= MAX_PRIORITY:
        raise Refused(f"max_priority must be from {DEFAULT_MAX_PRIORITY} to {MAX_PRIORITY:,}.")
    if not 0 <= policy.seed < 2**63:
        raise Refused("seed must be zero or more, and fit in 63 bits.")
    return replace(policy, preempt=tuple(t for t in get_args(JobType) if t in policy.preempt))


def _set_others(cluster: Cluster, settings: Settings) -> None:
    if "retention_days" in settings:
        cluster.retention_days = _positive(settings, "retention_days", MAX_RETENTION_DAYS)
    if settings.get("heartbeat_ttl") is not None:
        cluster.heartbeat_ttl = _positive(settings, "heartbeat_ttl", MAX_HEARTBEAT_TTL)
    elif "heartbeat_ttl" in settings:
        cluster.heartbeat_ttl = None
    if "is_default" in settings:
        cluster.is_default = bool(settings["is_default"])
        if cluster.is_default:
            Cluster.objects.filter(is_default=True).update(is_default=False)
    cluster.save(update_fields=[name for name in OTHER_SETTINGS if name in settings])


def _positive(settings: Settings, name: str, most: float) -> float:
    value = settings[name]
    if not isinstance(value, int | float) or math.isnan(value) or not 0 < value <= most:
        raise Refused(f"{name} must be a number above 0, and at most {most:,}.")
    return float(value)


def _describe(settings: Settings) -> str:
    return ", ".join(f"{name} = {as_json(value)}" for name, value in settings.items())
