"""The option by which every command that reads files is told their encoding."""

from pathlib import Path
from typing import Annotated

import typer


def _checked(settings: list[str] | None) -> list[str] | None:
    for setting in settings or ():
        from schedweb.domain.errors import Refused
        from schedweb.domain.text import checked_encoding

        file, _, name = setting.rpartition("=")
        if file not in ("", "-") and not Path(file).exists():
            raise typer.BadParameter(f"there is no file {file}.")
        try:
            checked_encoding(name)
        except Refused as refusal:
            raise typer.BadParameter(str(refusal)) from None
    return settings


EncodingOption = Annotated[
    list[str] | None,
    typer.Option(
        "--encoding",
        metavar="[FILE=]NAME",
        callback=_checked,
        help="The encoding of one file or of all, such as Windows-1251. Default: detected.",
    ),
]


def encoding_of(path: str | Path, settings: list[str] | None) -> str:
    """Blank if it is to be detected."""
    pairs = (setting.rpartition("=") for setting in settings or ())
    by_file = {Path(file).resolve() if file else None: name for file, _, name in pairs}
    return by_file.get(Path(path).resolve(), by_file.get(None, ""))
