"""The one place that calls python-hcl2.

The library compiles its grammar at first use, which takes seconds, and in a read-only install it
does so in every process. So its compiled parser is shipped here, and serves as long as the
installed grammar and lark are those that it was made from. scripts/compile_grammar.py makes it.
"""

import gc
import io
import threading
import zlib
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import lark

RawTree = lark.Tree[lark.Token]

COMPILED = Path(__file__).with_name("parser.bin")
_loading = threading.Lock()


def parse_to_tree(text: str) -> RawTree:
    """Raises lark.UnexpectedInput."""
    with _loading:
        parse = _parser()
    return parse(text)


@cache
def _parser() -> Callable[[str], RawTree]:
    return compiled_parser() or _library_parser()


def _library_parser() -> Callable[[str], RawTree]:
    import hcl2

    hcl2.parses_to_tree("")  # compiles the grammar now, under the lock
    return hcl2.parses_to_tree


def compiled_parser() -> Callable[[str], RawTree] | None:
    made_from, _, packed = COMPILED.read_bytes().partition(b"\n")
    if made_from != _origin():
        return None
    collecting = gc.isenabled()
    gc.disable()  # the tables are many small objects, and searching them doubles the time
    try:
        return lark.Lark.load(io.BytesIO(zlib.decompress(packed))).parse
    finally:
        if collecting:
            gc.enable()


def _grammar() -> bytes:
    package = find_spec("hcl2")
    assert package is not None
    assert package.origin is not None
    return Path(package.origin).with_name("hcl2.lark").read_bytes()


def _origin() -> bytes:
    return f"lark {lark.__version__}, grammar {zlib.crc32(_grammar()):08x}".encode()


def compile_parser() -> None:
    """Masks have no line breaks, and without its optional ones the grammar loads much faster."""
    saved = io.BytesIO()
    lark.Lark(_grammar().decode().replace("new_line_or_comment?", ""), parser="lalr").save(saved)
    COMPILED.write_bytes(_origin() + b"\n" + zlib.compress(saved.getvalue(), 9))
