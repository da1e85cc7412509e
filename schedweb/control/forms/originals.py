"""What the pages and the admin read of a job, node, cluster or mirror before they change it."""

from dataclasses import replace

from django.forms.models import model_to_dict

from schedweb.control.forms.clusters import settings_of
from schedweb.control.forms.conflicts import Original
from schedweb.control.forms.mirrors import EditMirrorForm
from schedweb.control.forms.namespaces import quota_values
from schedweb.control.models import Cluster, Mirror
from schedweb.control.selectors.allocations import node_get
from schedweb.control.selectors.drift import job_revision
from schedweb.control.selectors.namespaces import namespace_use
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey


def of_job(cluster: Cluster, key: JobKey) -> Original:
    read = job_revision(key, snapshot_of(cluster).job(key))
    values = dict(read.values)
    unshown = {"Content": values.pop("Content")}
    return Original(read.subject, read.incarnation, values, unshown)


def of_count(cluster: Cluster, key: JobKey, group: str) -> Original:
    job, scaled = of_job(cluster, key), snapshot_of(cluster).job(key).group(group)
    values = {name: value for name, value in job.values.items() if name != "Counts"}
    return replace(job, values=values | {"count": scaled.count if scaled else None})


def of_node(cluster: Cluster, node_id: str) -> Original:
    row = node_get(cluster, node_id)
    values = {"Name": row.name, "State": row.state}
    return Original(f'The node "{row}"', str(row.pk), values, {"Drain": row.value.drain})


def of_cluster(cluster: Cluster) -> Original:
    """Only which cluster it is. What runs in it changes all the time."""
    return Original(f'The cluster "{cluster}"', str(cluster.pk))


def of_settings(cluster: Cluster) -> Original:
    return Original(f'The cluster "{cluster}"', str(cluster.pk), settings_of(cluster))


def of_namespace(cluster: Cluster, name: str) -> Original:
    values = quota_values(namespace_use(cluster, name).namespace)
    return Original(f'The namespace "{name}"', str(cluster.pk), values)


def of_mirror(cluster: Cluster) -> Original:
    mirror = Mirror.objects.filter(cluster=cluster).first()
    values = model_to_dict(mirror, EditMirrorForm.base_fields) if mirror else {}
    unshown = {
        "Stored token": mirror.sealed_token if mirror else "",
        "Stored password": mirror.sealed_http_auth if mirror else "",
    }
    return Original(f'The mirror "{cluster}"', str(cluster.pk), values, unshown)
