"""Reading settings from the environment. A bad one is refused with a hint."""

import difflib
import ipaddress
import math
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import environ
import msgspec
import platformdirs
from django.core.exceptions import ImproperlyConfigured

_TRUE, _FALSE = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")
_MIN_SECRET_LENGTH, _MIN_SECRET_VARIETY = 50, 5  # what Django's deployment check asks for
_HOST_PATTERN = re.compile(r"\*|[\w.-]+|\[[0-9a-fA-F:.]+\]")
_ROLE_PATTERN = re.compile(r"(viewer|operator|admin)(@[^\s=]+)?|[^\s=]+=(viewer|operator)")
_PREFIX = "SCHEDWEB_"

_asked_for: set[str] = set()


class BadSetting(ImproperlyConfigured):
    """The value is left out of the message, because it may hold a password."""

    def __init__(self, name: str, hint: str) -> None:
        super().__init__(f"{name} is not usable: {hint}.")


def text(name: str) -> str:
    _asked_for.add(name)
    return os.environ.get(name, "").strip()


def refuse_misspellings() -> None:
    """Call this last. Names unlike any setting pass: Kubernetes, for one, adds SCHEDWEB_PORT."""
    known = {name.removeprefix(_PREFIX): name for name in _asked_for}
    for name in sorted(os.environ.keys() - _asked_for):
        if name.startswith(_PREFIX):
            for near in difflib.get_close_matches(name.removeprefix(_PREFIX), known, 1, 0.85):
                raise BadSetting(name, f"there is no such setting, but there is {known[near]}")


def hosts(name: str) -> list[str]:
    given = text(name).replace(",", " ").split()
    if not all(map(_HOST_PATTERN.fullmatch, given)):
        raise BadSetting(name, "list names with no scheme or port, like a.example.com,10.0.0.5")
    return given


def proxy(name: str) -> str:
    """The server compares it as text, so a name or a network would never match."""
    given = text(name)
    try:
        return given if given in ("", "*") else str(ipaddress.ip_address(given))
    except ValueError:
        raise BadSetting(name, "give one IP address, or * to trust whoever connects") from None


def choice(name: str, *choices: str) -> str:
    """One of `choices`, of which the first is the default."""
    value = text(name).lower() or choices[0]
    if value not in choices:
        raise BadSetting(name, f"choose one of {', '.join(choices)}")
    return value


def flag(name: str) -> bool:
    value = text(name).lower()
    if value not in _TRUE + _FALSE:
        raise BadSetting(name, "write true or false")
    return value in _TRUE


def number(name: str, default: float) -> float:
    with suppress(ValueError):
        value = float(text(name) or default)
        if 0 < value < math.inf:
            return value
    raise BadSetting(name, f"write a number above zero, such as {default:g}")


def url(name: str, schemes: tuple[str, ...], example: str) -> SplitResult | None:
    if not text(name):
        return None
    with suppress(ValueError):
        parts = urlsplit(text(name))
        if parts.scheme in schemes and parts.port != 0:
            return parts
    raise BadSetting(name, f"write it like {example}")


def public_url() -> SplitResult | None:
    example = "https://schedweb.example.com"
    parts = url("SCHEDWEB_URL", ("http", "https"), example)
    if parts and (not parts.hostname or parts.path.strip("/") or "@" in parts.netloc):
        raise BadSetting("SCHEDWEB_URL", f"give a host, with no path or user, like {example}")
    return parts


def required(name: str, hint: str) -> str:
    if not text(name):
        raise BadSetting(name, hint)
    return text(name)


def issuer(name: str) -> str:
    """Its keys are fetched from there, so it needs TLS unless it is on this machine."""
    example = "https://login.example.com/realms/main"
    parts = url(name, ("http", "https"), example)
    is_local = parts and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if parts and not (parts.hostname and (parts.scheme == "https" or is_local)):
        raise BadSetting(name, f"use https, like {example}")
    return text(name).removesuffix("/")


def roles_by_group(name: str) -> dict[str, list[str]]:
    example = '{"platform": "admin", "on-call": "operator@prod", "ml": ["prod/ml-*=operator"]}'
    with suppress(msgspec.DecodeError):
        given = msgspec.json.decode(text(name), type=dict[str, str | list[str]])
        roles = {group: [each] if isinstance(each, str) else each for group, each in given.items()}
        if roles and all(_ROLE_PATTERN.fullmatch(r) for each in roles.values() for r in each):
            return roles
    raise BadSetting(name, f"give each group's roles as JSON, like {example}")


def redis_url() -> str:
    example = "redis://HOST:6379/0"
    parts = url("REDIS_URL", ("redis", "rediss"), example)
    if parts is None:
        return ""
    if not parts.hostname or not re.fullmatch(r"/?[0-9]*", parts.path):
        raise BadSetting("REDIS_URL", f"give a host and a database's number, like {example}")
    if parts.scheme == "rediss" and "ssl_cert_reqs=" not in parts.query:  # or Kombu checks nothing
        parts = parts._replace(query=f"{parts.query}&ssl_cert_reqs=required".lstrip("&"))
    return parts.geturl()


def home() -> Path:
    path = Path(text("SCHEDWEB_HOME") or platformdirs.user_data_dir("schedweb")).expanduser()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadSetting("SCHEDWEB_HOME", f"cannot make {path} ({error.strerror})") from None
    return path.resolve()


def secret_key(folder: Path) -> str:
    """The key given, or else one that is made once and kept in `folder`."""
    if given := text("SCHEDWEB_SECRET_KEY"):
        if not _is_strong(given):
            hint = f"use {_MIN_SECRET_LENGTH} or more random characters, or leave it unset"
            raise BadSetting("SCHEDWEB_SECRET_KEY", hint)
        return given
    path = folder / "secret-key"
    try:
        if not path.exists():
            _write_once(path, secrets.token_urlsafe(48))
        kept = path.read_text(errors="replace").strip()
    except OSError as error:
        raise BadSetting("SCHEDWEB_HOME", f"cannot use {path} ({error.strerror})") from None
    if not _is_strong(kept):
        raise BadSetting("SCHEDWEB_HOME", f"{path} holds no key. Delete it to have a new one made")
    return kept


def _is_strong(key: str) -> bool:
    return len(key) >= _MIN_SECRET_LENGTH and len(set(key)) >= _MIN_SECRET_VARIETY


def _write_once(path: Path, content: str) -> None:
    """Linking is atomic, so of two processes that start together both read the winner's."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)


def database(folder: Path, *, longest_lock: float) -> dict[str, Any]:
    example = "postgres://USER:PASSWORD@HOST:5432/NAME"
    parts = url("DATABASE_URL", ("postgres", "postgresql", "sqlite"), example)
    if parts is None:
        return _sqlite(folder / "schedweb.sqlite3")
    config: dict[str, Any] = environ.Env.db_url_config(text("DATABASE_URL"))
    if config["NAME"] in ("", ":memory:"):
        raise BadSetting("DATABASE_URL", f"name the database, as in {example}")
    if parts.scheme == "sqlite":
        return _sqlite(Path(config["NAME"]))
    options = {
        "application_name": "schedweb",  # lets a restore detect other running commands
        "connect_timeout": 5,
    }
    return config | {
        "ENGINE": "schedweb.site.postgres",
        # A process that freezes in a transaction would otherwise keep its cluster locked.
        "SESSION_SETTINGS": {"idle_in_transaction_session_timeout": f"{longest_lock * 1000:.0f}"},
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": options | config.get("OPTIONS", {}),
    }


def _sqlite(path: Path) -> dict[str, Any]:
    pragmas = ("journal_mode=WAL", "synchronous=FULL", "journal_size_limit=67108864")
    return {
        "ENGINE": "schedweb.site.sqlite",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "timeout": 30,
            "init_command": ";".join(f"PRAGMA {pragma}" for pragma in pragmas),
        },
    }
