"""Secrets that must be used again, kept so that the database alone does not reveal them."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def seal(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode() if secret else ""


def unseal(sealed: str) -> str | None:
    """None if it was sealed under another SECRET_KEY."""
    try:
        return _cipher().decrypt(sealed).decode() if sealed else ""
    except InvalidToken:
        return None


def _cipher() -> Fernet:
    key = salted_hmac("schedweb.sealing", "key", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
