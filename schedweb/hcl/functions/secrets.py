"""Password hashing and decryption. Both are slow on purpose, so they cost many steps."""

import bcrypt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from schedweb.hcl.context import Context
from schedweb.hcl.conversion import to_int, to_string
from schedweb.hcl.diagnostics import InvalidValue
from schedweb.hcl.functions.encodings import read_base64
from schedweb.hcl.functions.library import Library

library = Library()

_LEAST_COST, _USUAL_COST, _MOST_COST = 4, 10, 12
_STEPS_PER_ROUND = 30
_LONGEST_PASSWORD = 72


@library.define("bcrypt", to_string, rest=to_int, uses_context=True)
def _bcrypt(context: Context, password: str, cost: int = _USUAL_COST, *extra: int) -> str:
    if extra:
        raise InvalidValue("it takes a password and at most one cost")
    if cost > _MOST_COST:
        raise InvalidValue(f"the cost is limited to {_MOST_COST}")
    if len(password.encode()) > _LONGEST_PASSWORD:
        raise InvalidValue(f"the password is longer than {_LONGEST_PASSWORD} bytes")
    cost = cost if cost >= _LEAST_COST else _USUAL_COST
    context.budget.spend(_STEPS_PER_ROUND << cost)
    return bcrypt.hashpw(password.encode(), bcrypt.gensalt(cost, prefix=b"2a")).decode()


@library.define("rsadecrypt", to_string, to_string, uses_context=True)
def _rsadecrypt(context: Context, ciphertext: str, private_key: str) -> str:
    # Checking a key takes time that grows with the cube of its length.
    context.budget.spend(len(private_key) ** 3 // 200_000)
    try:
        key = serialization.load_pem_private_key(private_key.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, rsa.RSAPrivateKey):
        raise InvalidValue("the key is not an unencrypted RSA private key in PEM form")
    encrypted = read_base64(ciphertext)
    try:
        return key.decrypt(encrypted, padding.PKCS1v15()).decode()
    except ValueError:
        raise InvalidValue("the text cannot be decrypted with this key") from None
