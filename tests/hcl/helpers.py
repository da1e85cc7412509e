"""Short ways to get a value or a refusal out of some HCL."""

import pytest

from schedweb import hcl


def expression(text):
    return hcl.parse(f"a = {text}\n").items[0].expression


def value_of(text, declarations="", inputs=None, files=None):
    module = hcl.load(hcl.parse(declarations), inputs, files)
    if errors := [found for found in module.diagnostics if found.severity == "error"]:
        raise hcl.HclError(*errors)
    return module.scope.evaluate(expression(text))


def refusal(action, *arguments, **options):
    """The first diagnostic that the call raises."""
    with pytest.raises(hcl.HclError) as caught:
        action(*arguments, **options)
    return caught.value.diagnostics[0]


def evaluate_file(text, files=None):
    """Every attribute's value and every generated block, as nested plain data."""
    module = hcl.load(hcl.parse(text), files=files)
    if errors := [found for found in module.diagnostics if found.severity == "error"]:
        raise hcl.HclError(*errors)
    return _evaluate_body(module.body, module.scope)


def _evaluate_body(body, scope):
    data = {name: scope.evaluate(found.expression) for name, found in body.attributes.items()}
    for written in body.blocks:
        for block, inner in scope.expand(written):
            header = " ".join([block.type, *(label.value for label in block.labels)])
            data[header] = _evaluate_body(block.body, inner)
    return data
