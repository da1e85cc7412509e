"""The base of every domain type."""

import msgspec


class Value(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Immutable, compared by content, and stored as JSON without its defaults.

    A default is therefore part of the stored format: add fields freely, but never change one.
    Values cannot form cycles, so the garbage collector need not walk them.
    """
