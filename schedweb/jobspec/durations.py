"""Nanoseconds, as a job file would write them."""

from schedweb.hcl.durations import NANOSECONDS


def duration_text(nanoseconds: int) -> str:
    parts, rest = [], abs(nanoseconds)
    for unit, size in NANOSECONDS.items():
        amount, rest = divmod(rest, size)
        if amount:
            parts.append(f"{amount}{unit}")
    return "-" * (nanoseconds < 0) + ("".join(parts) or "0s")
