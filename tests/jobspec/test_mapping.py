import pytest

from schedweb.domain.job import Gang, Periodic, ReschedulePolicy, UpdatePolicy
from tests.jobspec.cases import BATCH, BRIDGE, CSI, HOST, SIDECAR, SYSTEM, TEMPLATE
from tests.jobspec.helpers import group_of, hcl, job_of, line_of, read, refusal


def test_a_bare_job_gets_nomads_defaults():
    job = job_of()
    (group,) = job.groups
    assert (job.type, job.priority, job.datacenters, job.pool) == ("service", 50, ("*",), "default")
    assert (group.count, group.disk, group.tasks[0].cpu, group.tasks[0].memory) == (
        1,
        300,
        100,
        300,
    )
    assert (group.update, group.reschedule) == (UpdatePolicy(), ReschedulePolicy())


def test_lines_are_kept():
    text = hcl(
        job='datacenters = ["a"]',
        group="count = 2; ephemeral_disk {size = 500}; constraint {distinct_hosts = false}",
        task="resources {memory = 64}",
    )
    job = read(text).job
    (group,) = job.groups
    assert job.lines == {"": 1, "datacenters": 2}
    assert group.lines == {"": 3, "count": 4, "ephemeral_disk": 5, "size": 6}
    assert (group.constraints[0].value, group.constraints[0].line) == ("false", 8)
    assert group.tasks[0].lines == {"": 11, "driver": 12, "resources": 13, "memory": 14}


def test_a_group_overrides_the_jobs_policies_field_by_field():
    group = group_of(
        job="update {canary = 2; auto_revert = true}; migrate {max_parallel = 3};"
        'reschedule {delay = "10s"; delay_function = "constant"}',
        group='update {auto_revert = false; max_parallel = 4}; reschedule {delay = "20s"}',
    )
    assert group.update == UpdatePolicy(max_parallel=4, canary=2)
    assert group.reschedule == ReschedulePolicy(delay=20, delay_function="constant")
    assert group.migrate_max_parallel == 3


def test_policies_that_are_off_are_none():
    group = group_of(group="update {max_parallel = 0}; reschedule {unlimited = false}")
    assert (group.update, group.reschedule) == (None, None)
    assert group_of(job=SYSTEM).reschedule is None


def test_a_batch_job_has_no_update_and_one_attempt_a_day():
    group = group_of(job=BATCH)
    assert group.update is None
    assert group.reschedule == ReschedulePolicy(1, 86400, 5, "constant", 0, unlimited=False)


def test_count_defaults_to_the_scaling_minimum():
    group = group_of(group="scaling {min = 2; max = 5}")
    assert (group.count, group.scaling) == (2, (2, 5))


def test_cores_replace_cpu_and_secrets_add_to_memory():
    (task,) = group_of(task="resources {cores = 2; memory = 100; secrets = 5}").tasks
    assert (task.cpu, task.cores, task.memory) == (0, 2, 105)


def test_ports_in_tasks_join_the_groups():
    old = 'resources {network {port "http" {}}}'
    group = group_of(
        group=f'network {{port "db" {{static = 5432}}}}; task "first" {{driver = "a"; {old}}}',
        task=old,
    )
    assert group.network_mode == "host"
    assert [(p.label, p.static) for p in group.ports] == [
        ("db", 5432),
        ("http", 0),
        ("main.http", 0),
    ]


def test_only_host_volumes_reach_the_scheduler():
    assert [volume.source for volume in group_of(group=HOST + "}").volumes] == ["s"]
    assert group_of(group=CSI + 'access_mode = "single-node-writer"}').volumes == ()


def test_periodic_takes_one_cron_or_several():
    job = job_of(job=BATCH + 'periodic {cron = "@daily"; prohibit_overlap = true}')
    assert job.periodic == Periodic(("@daily",), prohibit_overlap=True)


def test_our_settings_are_read_from_meta():
    job = job_of(
        job='meta {schedweb_gang = "soft"; schedweb_gang_timeout = "2m";'
        "schedweb_preemptible = false}",
        group="meta {schedweb_originator = true}",
    )
    assert job.gang == Gang("soft", 120)
    assert (job.groups[0].originator, job.groups[0].preemptible) == (True, False)


@pytest.mark.parametrize(
    ("snippet", "words"),
    [
        ('meta {schedweb_gang = "yes"}', '"hard" or "soft"'),
        ('meta {schedweb_preemptible = "no"}', "true or false"),
        ('meta {schedweb_gang = "hard"; schedweb_gang_timeout = 5}', "duration"),
        (SYSTEM + 'meta {schedweb_gang = "hard"}', "system job"),
        (
            'group "b" {meta {schedweb_originator = true}; task "t" {driver = "a"}}',
            "Only one group",
        ),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(snippet, words):
    assert words in str(refusal(hcl(job=snippet, group="meta {schedweb_originator = true}")))


@pytest.mark.parametrize(
    ("level", "snippet", "cause", "constraint"),
    [
        ("job", "vault {}", "vault", "${attr.vault.version} semver >= 0.6.1"),
        ("group", "service {}", "service", "${attr.consul.version} semver >= 1.8.0"),
        (
            "task",
            'service {provider = "nomad"}',
            "service",
            "${attr.nomad.service_discovery} = true",
        ),
        ("task", 'kill_signal = "SIGINT"', "kill_signal", "${attr.os.signals} set_contains SIGINT"),
        (
            "task",
            'secret "a" {provider = "aws"; path = "p"}',
            "secret",
            "${attr.plugins.secrets.aws.version} is_set",
        ),
    ],
)
def test_an_implicit_constraint_names_the_block_that_caused_it(level, snippet, cause, constraint):
    text = hcl(**{level: snippet})
    (added,) = read(text).job.groups[0].constraints
    assert (str(added), added.implied_by, added.line) == (constraint, cause, line_of(text, cause))


def test_the_authors_own_constraint_on_the_attribute_replaces_the_implicit_one():
    own = 'constraint {attribute = "${attr.vault.version}"; semver = ">= 1.0"}'
    (constraint,) = group_of(group=f"{own}; vault {{}}").constraints
    assert (constraint.value, constraint.implied_by) == (">= 1.0", "")


def test_a_connect_sidecar_adds_a_task_and_a_port():
    group = group_of(group=BRIDGE + SIDECAR)
    proxy = group.tasks[1]
    assert (proxy.name, proxy.driver) == ("connect-proxy-api", "docker")
    assert (proxy.cpu, proxy.memory, proxy.hook, proxy.sidecar) == (250, 128, "prestart", True)
    assert [port.label for port in group.ports] == ["connect-proxy-api"]


def test_a_gateway_is_a_task_so_its_group_needs_no_other():
    gateway = 'network {}\nservice {\nname = "edge"\nconnect {\ngateway {\nmesh {}\n}\n}\n}'
    (group,) = read(f'job "j" {{\ngroup "g" {{\n{gateway}\n}}\n}}').job.groups
    assert [(task.name, task.hook) for task in group.tasks] == [("connect-mesh-edge", "")]


@pytest.mark.parametrize(
    ("level", "snippet"),
    [
        ("job", "meta {a = 1}"),
        ("group", "meta {a = 1}"),
        ("group", 'network {port "a" {}}'),
        ("group", "ephemeral_disk {sticky = true}"),
        ("group", HOST + "}"),
        ("group", 'task "other" {driver = "exec"}'),
        ("task", 'user = "a"'),
        ("task", "config {a = 1}"),
        ("task", "env {a = 1}"),
        ("task", "resources {memory_max = 999}"),
        ("task", TEMPLATE + "}"),
        ("task", 'artifact {source = "a"}'),
        ("task", "vault {}"),
        ("task", "identity {env = true}"),
        ("task", "logs {disabled = true}"),
    ],
)
def test_a_destructive_change_changes_the_groups_fingerprint(level, snippet):
    assert group_of(**{level: snippet}).fingerprint != group_of().fingerprint


@pytest.mark.parametrize(
    ("level", "snippet"),
    [
        ("job", "priority = 70"),
        ("job", "meta {schedweb_preemptible = false}"),
        ("group", "constraint {distinct_hosts = true}"),
        ("group", 'spread {attribute = "${meta.a}"}'),
        ("group", "update {canary = 1}; restart {attempts = 1}"),
        ("group", 'service {name = "a"}'),
        ("task", "logs {max_files = 2}"),
    ],
)
def test_a_change_in_place_changes_only_the_jobs_fingerprint(level, snippet):
    changed, before = job_of(**{level: snippet}), job_of()
    assert changed.groups[0].fingerprint == before.groups[0].fingerprint
    assert changed.fingerprint != before.fingerprint


def test_meta_counts_as_the_task_sees_it():
    moved = group_of(job="meta {a = 1; b = 9}", group="meta {b = 8}", task="meta {b = 2}")
    assert moved.fingerprint == group_of(group="meta {a = 1; b = 2}").fingerprint


def test_counts_and_spelt_out_defaults_leave_the_jobs_fingerprint_alone():
    spelt = job_of(job="priority = 50", group="count = 7", task="resources {cpu = 100}; env {}")
    assert spelt.fingerprint == job_of().fingerprint
