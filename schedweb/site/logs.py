"""Log lines, for people or for machines. Both carry the fields that were given as `extra`."""

import json
import logging
import re
from datetime import UTC, datetime

FIELDS = ("cluster", "evaluation", "job", "status", "seconds")
_LINK_SECRET = re.compile(r"(?<=/sign-in/)[\w-]{20,}")


def _fields(record: logging.LogRecord) -> dict[str, object]:
    return {name: getattr(record, name) for name in FIELDS if hasattr(record, name)}


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")


def name_our_setting(record: logging.LogRecord) -> bool:
    """A filter. Django's advice about an unknown host names a setting that operators cannot set."""
    record.msg = record.getMessage().replace(" ALLOWED_HOSTS", " SCHEDWEB_ALLOWED_HOSTS")
    record.args, record.exc_info = (), None
    return True


def hide_sign_in_links(record: logging.LogRecord) -> bool:
    """A filter. Django logs the path of a request that fails, and that link may still work."""
    record.msg, record.args = _LINK_SECRET.sub("...", record.getMessage()), ()
    return True


def is_our_fault(record: logging.LogRecord) -> bool:
    """A filter. aiohttp logs a traceback for each malformed request, which has had its 400."""
    error = record.exc_info[1] if record.exc_info else None
    return not 400 <= getattr(error, "code", 500) < 500


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        fields = "".join(f" {name}={json.dumps(value)}" for name, value in _fields(record).items())
        return f"{_time(record)} {record.levelname} {record.name}: {record.message}{fields}"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": _time(record),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_fields(record),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)
