"""Hashes and UUIDs."""

import hashlib
import uuid
from functools import partial

from schedweb.hcl.conversion import to_string
from schedweb.hcl.diagnostics import InvalidValue, quote
from schedweb.hcl.functions.library import Library

library = Library()

_NAMESPACES = {
    "dns": uuid.NAMESPACE_DNS,
    "url": uuid.NAMESPACE_URL,
    "oid": uuid.NAMESPACE_OID,
    "x500": uuid.NAMESPACE_X500,
}


def _digest(algorithm: str, text: str) -> str:
    return hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()


for _algorithm in ("md5", "sha1", "sha256", "sha512"):
    library.define(_algorithm, to_string)(partial(_digest, _algorithm))

library.define("uuidv4", steps=10)(lambda: str(uuid.uuid4()))


@library.define("uuidv5", to_string, to_string, steps=10)
def _uuidv5(namespace: str, name: str) -> str:
    try:
        root = _NAMESPACES.get(namespace) or uuid.UUID(namespace)
    except ValueError:
        raise InvalidValue(f"{quote(namespace)} is not dns, url, oid, x500 or a UUID") from None
    return str(uuid.uuid5(root, name))
