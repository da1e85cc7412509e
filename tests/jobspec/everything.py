"""A job file, written from the schema, that sets every attribute of every block."""

from schedweb.jobspec.schema.jobs import JOB

_VALUES = {
    "number": "7",
    "bool": "true",
    "duration": '"7m"',
    "list(string)": '["a", "b"]',
    "list(number)": "[1, 2]",
    "map(string)": '{ a = "b" }',
    "map(list(string))": '["a"]',
    "map(any)": "{ b = [1.5, true] }",
}
_LEFT_OUT = (
    # Parsing overwrites these.
    ("network", "reserved_ports"),
    ("scaling", "type"),
    # These came with Nomad 2.0, and the comparison is with 1.11.
    ("group", "max_run_duration"),
    ("identity", "extra_claims"),
    ("change_script", "run_on_first_render"),
)


def every_attribute():
    return _block("job", JOB)


def _block(name, block):
    label = ' "cpu"' if block.label else ""
    lines = [f"{name}{label} {{"] + [
        f"{field.name} = {_VALUES.get(field.kind, _text(field))}"
        for field in block.attributes.values()
        if field.stored and field.syntax == "attribute" and (name, field.name) not in _LEFT_OUT
    ]
    for field in block.blocks.values():
        if field.block is None:
            value = '"b"' if field.kind == "map(string)" else _VALUES[field.kind]
            lines.append(f"{field.name} {{\na = {value}\n}}")
        elif field.stored and (name, field.name) not in _LEFT_OUT:
            lines.append(_block(field.name, field.block))
    return "\n".join([*lines, "}"])


def _text(field):
    return f'"{field.values[0] if field.values else field.name}"'
