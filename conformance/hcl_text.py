"""Writes HCL for made-up jobs."""

import json


def block(header: str, *blocks: str, **attributes: object) -> str:
    lines = [f"{key} = {json.dumps(value)}" for key, value in attributes.items() if value != ""]
    lines += [line for inner in blocks for line in inner.splitlines()]
    return "\n".join([f"{header} {{", *(f"  {line}" for line in lines), "}"])
