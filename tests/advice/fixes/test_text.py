"""A fix is an edit of the author's own text. The one node here has 3,000 MB."""

import json

import pytest

from schedweb.engine.lifecycle import jobs
from tests.advice.fixes.applying import fixed, job_file, only, read, rolled_out, search, where
from tests.builders import cluster, key, node


@pytest.fixture
def small():
    return cluster(node("a", memory=3000, datacenter="east", meta={"tier": "web"}))


def fix_for(simulation, text, kind, **inputs):
    job = read(text, **inputs)
    fix = only(search(simulation, job), kind)
    assert rolled_out(simulation, fixed(job, fix)) == fix.places
    return fix


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_number_changes(small, newline):
    text = job_file(1, "memory   =  4096 # née 4096").replace("\n", newline)
    fix = fix_for(small, text, "memory")
    assert fix.hcl == text.replace("4096 #", "3000 #")
    assert fix.summary == "memory = 3000 (line 11): places it"
    assert [(line.sign, line.line) for line in fix.diff] == [("-", 11), ("+", 11)]


@pytest.mark.parametrize(
    ("declared", "used", "origin"),
    [
        ('variable "mb" {\n  default = 4096\n}', "var.mb", "var.mb, line 2"),
        ('variable "mb" {\n  default = "4096"\n}', '"${var.mb}"', "var.mb, line 2"),
        ("variables {\n  mb = 4096\n}", "(var.mb)", "var.mb, line 2"),
        ("locals {\n  mb = 4096\n}", "local.mb", "local.mb, line 2"),
        ("locals { a = local.b }\nlocals { b = 4096 }", "local.a", "local.b, line 2"),
        (
            'variables {\n  env = "prod"\n  mb = { dev = 10, prod = 4096 }\n}',
            "var.mb[var.env]",
            "var.mb, line 3",
        ),
    ],
)
def test_a_value_is_changed_in_its_variable_or_local(small, declared, used, origin):
    text = f"{declared}\n{job_file(1, f'memory = {used}')}"
    fix = fix_for(small, text, "memory")
    assert fix.hcl == text.replace("4096", "3000")
    assert fix.change == f"memory = 3000 (from {origin})"


@pytest.mark.parametrize("inputs", [{"variables": {"mb": "4096"}}, {"var_files": ["mb = 4096"]}])
def test_a_value_that_is_given_from_outside_is_to_be_given_again(small, inputs):
    text = 'variable "mb" { default = 10 }\n' + job_file(1, "memory = var.mb")
    fix = fix_for(small, text, "memory", **inputs)
    assert (fix.hcl, fix.variables) == (None, {"mb": "3000"})
    assert fix.change == "memory = 3000 (as the value given for var.mb)"


def test_a_computed_value_is_replaced_where_it_is_used(small):
    text = "variables { gb = 4 }\n" + job_file(1, "memory = var.gb * 1024")
    fix = fix_for(small, text, "memory")
    assert fix.hcl == text.replace("var.gb * 1024", "3000")
    assert "in place of a value from var.gb" in fix.change


def test_a_variable_that_two_tasks_share_is_tight_for_both(small):
    text = "variables { mb = 2000 }\n" + two_tasks("var.mb", "var.mb")
    assert fix_for(small, text, "memory").hcl == text.replace("2000", "1500")


def test_a_value_that_the_variable_refuses_is_not_offered(small):
    rule = 'validation {\ncondition = var.mb > 4000\nerror_message = "Too small."\n}'
    text = f'variable "mb" {{\ndefault = 4096\n{rule}\n}}\n' + job_file(1, "memory = var.mb")
    assert search(small, text).fixes == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "\t\t\tresources {\n\t\t\t\tmemory = 250\n\t\t\t}\n"),
        ("\t\t\tresources {}\n", "\t\t\tresources {\n\t\t\t\tmemory = 250\n\t\t\t}\n"),
        (
            "\t\t\tresources { cpu = 50 } # low\n",
            "\t\t\tresources {\n\t\t\t\tcpu = 50\n\t\t\t\tmemory = 250\n\t\t\t} # low\n",
        ),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_default_is_written_in_with_the_files_own_layout(small, before, after, newline):
    def text(resources):
        task = f'\t\ttask "t" {{\n\t\t\tdriver = "docker"\n{resources}\t\t}}\n'
        return f'job "j" {{\n\tgroup "g" {{\n\t\tcount = 12\n{task}\t}}\n}}\n'.replace(
            "\n", newline
        )

    assert fix_for(small, text(before), "memory").hcl == text(after)


def test_a_task_straight_under_the_job_is_found(small):
    text = 'job "j" {\n  task "t" {\n    driver = "docker"\n    resources { memory = 4096 }\n  }\n}'
    assert fix_for(small, text, "memory").hcl == text.replace("4096", "3000")


def test_secrets_are_no_part_of_the_number_that_is_written(small):
    fix = fix_for(small, job_file(1, "memory = 4096\nsecrets = 100"), "memory")
    assert fix.change.startswith("memory = 2900 ")


def two_tasks(main, side):
    other = f'task "side" {{\ndriver = "docker"\nresources {{ memory = {side} }}\n}}'
    return job_file(1, f"memory = {main}", group=other)


def test_the_largest_task_gives_way_alone(small):
    fix = fix_for(small, two_tasks(3000, 500), "memory")
    assert fix.hcl == two_tasks(2500, 500)
    assert fix.change.startswith("memory = 2500 for main ")


def test_all_tasks_give_way_if_the_largest_would_lose_over_half(small):
    tasks = read(fix_for(small, two_tasks(3100, 2900), "memory").hcl).groups[0].tasks
    assert sum(task.memory for task in tasks) == 3000
    assert all(1400 < task.memory < 1600 for task in tasks)


DYNAMIC = """locals {
  sizes = { web = { mb = 4096 }, db = { mb = 100 } }
}
job "j" {
  dynamic "group" {
    for_each = local.sizes
    labels   = [group.key]
    content {
      task "t" {
        driver = "docker"
        resources { memory = group.value.mb }
      }
    }
  }
}
"""


def test_a_generated_block_is_changed_in_its_own_element(small):
    fix = fix_for(small, DYNAMIC, "memory")
    assert fix.hcl == DYNAMIC.replace("4096", "2900")
    assert fix.change == "memory = 2900 for web (from local.sizes, line 2)"


def test_a_computed_value_in_a_generated_block_changes_for_that_block_only(small):
    text = DYNAMIC.replace("value.mb", "value.mb + 0")
    exception = 'group.key == "web" ? 2900 : group.value'
    assert fix_for(small, text, "memory").hcl == text.replace("group.value", exception)


@pytest.mark.parametrize("tiers", ['["web", "nowhere"]', '{ a = "web", b = "nowhere" }'])
def test_one_generated_constraint_is_dropped_and_its_siblings_stay(small, tiers):
    content = 'content {\nattribute = "${meta.tier}"\nvalue = constraint.value\n}'
    block = f'dynamic "constraint" {{\nfor_each = {tiers}\n{content}\n}}'
    fix = fix_for(small, job_file(1, "", job=block), "constraint")
    assert [each.value for each in read(fix.hcl).constraints] == ["web"]


def test_generated_groups_lose_the_constraint_that_they_share_only_once(small):
    constraints = where("${meta.tier}", "none") + where("${meta.tier}", "web")
    text = DYNAMIC.replace("4096", "100").replace("      task", constraints + "task")
    for group in read(fix_for(small, text, "constraint").hcl).groups:
        assert [each.value for each in group.constraints] == ["web"]


def test_a_generated_port_becomes_dynamic_in_its_own_element(small):
    port = "for_each = { a = 80, b = 0 }\nlabels = [port.key]\ncontent { static = port.value }"
    text = job_file(2, "", group=f'network {{\ndynamic "port" {{\n{port}\n}}\n}}')
    assert fix_for(small, text, "port").hcl == text.replace("80", "0")


def test_a_dropped_constraint_leaves_its_comments_and_no_gap(small):
    block = (
        '# why\n  constraint { # one\n    attribute = "${meta.tier}" // two\n'
        '    value = "#none"\n  } # three'
    )
    fix = fix_for(small, job_file(1, "", job=block), "constraint")
    assert fix.hcl == job_file(1, "", job="# why\n  # one\n  // two\n  # three")


def test_a_value_from_a_node_stays_text():
    simulation = cluster(node("a", meta={"tier": 'we%{b"x'}))
    found = search(simulation, job_file(1, "", job=where("${meta.tier}", "we%bx")))
    assert read(found.fixes[0].hcl).constraints[0].value == 'we%{b"x'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('["north"] # cold', '["north", "east"] # cold'),
        ('[\n    "north", # cold\n  ]', '[\n    "east",\n    "north", # cold\n  ]'),
        ('["eats", "north"]', '["east", "north"]'),
        ('split(",", "north")', '["north", "east"]'),
    ],
)
def test_a_datacenter_is_added_or_corrected_in_the_list(small, before, after):
    fix = fix_for(small, job_file(1, "", job=f"datacenters = {before}"), "datacenter")
    assert fix.hcl == job_file(1, "", job=f"datacenters = {after}")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("distinct_hosts = true", "distinct_hosts = false"),
        (
            'operator = "distinct_hosts"\nvalue = "true"',
            'operator = "distinct_hosts"\nvalue = "false"',
        ),
        ('  operator = "distinct_hosts"', '      value = false\n  operator = "distinct_hosts"'),
    ],
)
def test_distinct_hosts_is_switched_off_however_it_is_written(small, before, after):
    fix = fix_for(small, job_file(2, "", group=f"constraint {{\n{before}\n}}"), "distinct_hosts")
    assert fix.hcl == job_file(2, "", group=f"constraint {{\n{after}\n}}")


@pytest.mark.parametrize(
    ("before", "after"),
    [("{ static = 80 }", "{ to = 80 }"), ("{\nstatic = 80\nto = 8080\n}", "{\nto = 8080\n}")],
)
def test_a_container_keeps_its_port_when_the_nodes_becomes_dynamic(small, before, after):
    fix = fix_for(small, job_file(2, "", group=f'network {{\nport "www" {before}\n}}'), "port")
    assert fix.hcl == job_file(2, "", group=f'network {{\nport "www" {after}\n}}')


def json_job(task=None, indent=2, **group):
    tasks = [{"Name": "t", "Driver": "docker", **(task or {})}]
    return json.dumps(
        {"Job": {"ID": "j", "TaskGroups": [{"Name": "g", "Tasks": tasks, **group}]}}, indent=indent
    )


@pytest.mark.parametrize("indent", [None, 2])
def test_json_keeps_its_layout_and_the_case_of_its_keys(small, indent):
    text = json_job({"resources": {"memorymb": 4096}}, indent)
    assert fix_for(small, text, "memory").hcl == text.replace("4096", "3000")


@pytest.mark.parametrize("task", [{}, {"Resources": None}, {"Resources": {}}])
def test_json_gets_what_it_left_out(small, task):
    fix = fix_for(small, json_job(task, Count=12), "memory")
    assert json.loads(fix.hcl) == json.loads(json_job({"Resources": {"MemoryMB": 250}}, Count=12))


def test_json_moves_a_port_to_the_dynamic_ones(small):
    text = json_job(Count=2, Networks=[{"ReservedPorts": [{"Label": "www", "Value": 80}]}])
    (network,) = json.loads(fix_for(small, text, "port").hcl)["Job"]["TaskGroups"][0]["Networks"]
    assert network == {"ReservedPorts": [], "DynamicPorts": [{"Label": "www", "To": 80}]}


def test_the_text_of_a_scaled_job_keeps_the_count_that_it_was_scaled_to(small):
    small.submit(read(job_file(1, "memory = 1000", job='type = "batch"')))
    small.apply(jobs.scale(small.snapshot, key("api"), "web", 4, small.now))
    small.run()
    found = search(small, small.snapshot.job(key("api")))
    assert only(found, "count").hcl == job_file(3, "memory = 1000", job='type = "batch"')
    assert only(found, "memory").hcl == job_file(4, "memory = 750", job='type = "batch"')
