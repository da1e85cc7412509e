"""Three machines, and pieces of job files."""

from msgspec.structs import replace

from tests.builders import node

NODE_IDS = {name: f"{name * 8}-0000-0000-0000-000000000000" for name in "abc"}


def machines():
    """a and b are web nodes and c is a db node; each has 4,000 MHz and 8,192 MB."""
    tiers = {"a": "web", "b": "web", "c": "db"}
    return [
        replace(node(name, meta={"tier": tier}), id=NODE_IDS[name]) for name, tier in tiers.items()
    ]


def on_tier(tier):
    return f'constraint {{\n attribute = "${{meta.tier}}"\n value = "{tier}"\n }}\n'


BATCH = 'type = "batch"\n'
SYSTEM = 'type = "system"\n'
PERIODIC = BATCH + 'periodic { crons = ["0 3 1 1 *"] }'
PARAMETERIZED = BATCH + 'parameterized { meta_required = ["customer"] }'
CANARY = "update { canary = 1 }"
