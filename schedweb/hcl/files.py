"""Where `file()` and its relatives look."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from schedweb.hcl.diagnostics import InvalidValue, MissingFile, quote
from schedweb.hcl.limits import MAX_TEXT


class Files(Protocol):
    # Whether a file that is not found surely does not exist. If not, it may just not be uploaded.
    is_complete: bool

    def read(self, path: str) -> bytes:
        """The file's content, cut off a little past MAX_TEXT bytes."""

    def exists(self, path: str) -> bool: ...

    def below(self, folder: str, depth: int | None) -> Iterator[str | None]:
        """Paths of the files in a folder and up to `depth` levels down, relative to it.

        Anything else that had to be looked at gives None, so that the search can be paid for.
        """

    def absolute(self, path: str) -> str: ...

    def expand_home(self, path: str) -> str: ...


class FolderFiles:
    """The user's own disk, with relative paths starting at a folder. For the command line."""

    is_complete = True

    def __init__(self, folder: Path | str) -> None:
        self._folder = Path(folder)
        self.contents: dict[str, bytes] = {}  # of the files that were read, by the path given

    def read(self, path: str) -> bytes:
        if not self.exists(path):
            raise InvalidValue(f"there is no file {quote(path)} (paths start beside the job file)")
        try:
            with self._locate(path).open("rb") as file:
                return self.contents.setdefault(path, file.read(MAX_TEXT + 1))
        except OSError as problem:
            raise InvalidValue(f"cannot read {quote(path)}: {problem.strerror}") from None

    def exists(self, path: str) -> bool:
        located = self._locate(path)
        try:
            if located.exists() and not located.is_file():
                raise InvalidValue(f"{quote(path)} is not a regular file")
            return located.is_file()
        except OSError as problem:
            raise InvalidValue(f"cannot read {quote(path)}: {problem.strerror}") from None

    def below(self, folder: str, depth: int | None) -> Iterator[str | None]:
        top = self._locate(folder)
        for parent, folders, names in os.walk(top):
            relative = Path(parent).relative_to(top)
            if depth is not None and len(relative.parts) >= depth:
                folders.clear()
            yield None
            yield from ((relative / name).as_posix() for name in names)

    def absolute(self, path: str) -> str:
        return Path(os.path.normpath(Path(path).absolute())).as_posix()

    def expand_home(self, path: str) -> str:
        return str(Path.home() / path[2:]) if _starts_at_home(path) else path

    def _locate(self, path: str) -> Path:
        if "\0" in path:
            raise InvalidValue("a path cannot hold a NUL character")
        return self._folder / self.expand_home(path)


class UploadedFiles:
    """Only the files sent with a job. Nothing here touches the disk or the environment."""

    is_complete = False

    def __init__(self, files: Mapping[str, bytes | str]) -> None:
        self._files = {_normal(path): content for path, content in files.items()}

    def read(self, path: str) -> bytes:
        content = self._find(path)
        if content is None:
            raise MissingFile(path)
        return content.encode(errors="replace") if isinstance(content, str) else content

    def exists(self, path: str) -> bool:
        return self._find(path) is not None

    def below(self, folder: str, depth: int | None) -> Iterator[str | None]:
        prefix = "" if _normal(folder) == "." else _normal(folder).rstrip("/") + "/"
        for path in self._files:
            yield path.removeprefix(prefix) if path.startswith(prefix) else None

    def absolute(self, path: str) -> str:
        return _normal(path)

    def expand_home(self, path: str) -> str:
        return path

    def _find(self, path: str) -> bytes | str | None:
        """A browser sends a file without its folder, so the bare name is accepted too."""
        wanted = _normal(path)
        return self._files.get(wanted, self._files.get(posixpath.basename(wanted)))


def _normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _starts_at_home(path: str) -> bool:
    if path.startswith("~") and path[1:2] not in ("", "/", "\\"):
        raise InvalidValue("only your own home folder can be written with ~")
    return path.startswith("~")
