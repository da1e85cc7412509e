"""Secrets that must be used again, kept so that the database alone does not reveal them."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def encrypt(secret: str, key: str = "") -> str:
    return Fernet(key or encryption_key()).encrypt(secret.encode()).decode() if secret else ""


def decrypt(encrypted: str, key: str = "") -> str | None:
    """None if it was encrypted under another key."""
    try:
        return Fernet(key or encryption_key()).decrypt(encrypted).decode() if encrypted else ""
    except InvalidToken:
        return None


def reencrypt(encrypted: str, old_key: str) -> str:
    """Move a secret from another installation's key to ours. An unreadable one stays as it is."""
    secret = decrypt(encrypted, old_key)
    return encrypted if secret is None else encrypt(secret)


def encryption_key(purpose: str = "key") -> str:
    """Derived from SECRET_KEY and the purpose. Stored secrets depend on this salt."""
    key = salted_hmac("schedweb.sealing", purpose, algorithm="sha256").digest()
    return base64.urlsafe_b64encode(key).decode()
