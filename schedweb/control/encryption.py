"""Secrets that must be used again, kept so that the database alone does not reveal them."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def encrypt(secret: str, key: str = "") -> str:
    return Fernet(key or encryption_key()).encrypt(secret.encode()).decode() if secret else ""


def decrypt(sealed: str, key: str = "") -> str | None:
    """None if it was sealed under another key."""
    try:
        return Fernet(key or encryption_key()).decrypt(sealed).decode() if sealed else ""
    except InvalidToken:
        return None


def reencrypt(sealed: str, old_key: str) -> str:
    """Seal under this site's key what another site sealed. What cannot be read stays as it is."""
    secret = decrypt(sealed, old_key)
    return sealed if secret is None else encrypt(secret)


def encryption_key(purpose: str = "key") -> str:
    """It follows from SECRET_KEY and the purpose, and gives neither away."""
    key = salted_hmac("schedweb.sealing", purpose, algorithm="sha256").digest()
    return base64.urlsafe_b64encode(key).decode()
