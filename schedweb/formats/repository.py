"""Finding the job files of a repository, and each one's var files."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import msgspec

from schedweb import hcl
from schedweb.domain.errors import Refused
from schedweb.domain.text import decode
from schedweb.formats.problems import Unreadable
from schedweb.formats.text import read_bytes, read_text

CONFIG = "schedweb.toml"
OWN_VAR_FILES = (".vars", ".vars.hcl", ".vars.json")

_ENDING = re.compile(r"(\.nomad|\.job)?\.(nomad|job|hcl|json)$", re.IGNORECASE)
_SURELY_A_JOB = re.compile(r"\.nomad(\.hcl|\.json)?$", re.IGNORECASE)
_TEMPLATE = re.compile(r"\.(nomad|hcl)\.(tpl|tmpl|tftpl|j2)$", re.IGNORECASE)
_JOB = re.compile(r'^[ \t]*job[ \t]+"?([^"\s{=][^"\n{]*?)"?[ \t]*(?:\{|$)', re.MULTILINE)
_TASK = re.compile(r'^[ \t]*task[ \t]+"', re.MULTILINE)
_JSON_JOB = re.compile(r'\A\s*\{.*?"TaskGroups"\s*:', re.DOTALL)
_JSON_ID = re.compile(r'"ID"\s*:\s*"([^"\n]*)"')
_NOT_OURS = ("node_modules",)


class Config(msgspec.Struct, forbid_unknown_fields=True):
    """What `schedweb.toml` says. Its patterns and paths start at its own folder."""

    exclude: list[str] = []
    ignore_jobs: list[str] = []
    var_files: dict[str, list[str]] = {}


class Found(NamedTuple):
    path: Path
    own_var_files: list[Path]
    shared_var_files: list[Path]  # which may set variables that the job does not have
    is_named: bool  # on the command line, and not found in a folder


class Repository:
    """Gathers job files from paths. Its methods raise Unreadable."""

    def __init__(self, config: Path | None = None) -> None:
        self.files: list[Found] = []
        self.notes: list[str] = []
        self._given = config
        self._configs: dict[Path, Config] = {}

    @property
    def ignore_jobs(self) -> list[str]:
        return [pattern for config in self._configs.values() for pattern in config.ignore_jobs]

    def add_file(self, path: Path) -> None:
        """Like `nomad job run`, it takes no var file unasked, unless a config applies."""
        if self._config_of(path.parent):
            self.files.append(self._found(path, is_named=True))
        else:
            self.files.append(Found(path, [], [], is_named=True))

    def add_folder(self, folder: Path) -> None:
        paths = [path for path in self._below(folder) if not self._is_excluded(path)]
        jobs = [path for path in paths if is_job_file(path)]
        if not jobs:
            raise Unreadable(f"There is no job file in {folder} or below it.")
        # JSON beside HCL is mostly rendered from it, and a job's first file is the one planned.
        jobs.sort(key=lambda path: (path.suffix == ".json", path.parts))
        known = {each.path for each in self.files}
        self.files += [self._found(path, is_named=False) for path in jobs if path not in known]
        for path in sorted(set(paths) - set(jobs)):
            if path.is_dir():
                self.notes.append(f"{path} is a link to a folder, and was not searched.")
            elif _SURELY_A_JOB.search(path.name):
                self.notes.append(f"{path} holds no job.")
            elif _TEMPLATE.search(path.name) and _JOB.search(_head(path)):
                self.notes.append(f"{path} is a template, and was not planned. Render it first.")

    def _below(self, folder: Path) -> Iterator[Path]:
        """Files, and links to folders."""

        def refuse(error: OSError) -> None:
            raise Unreadable(f"Cannot read {error.filename}: {(error.strerror or '').lower()}.")

        for parent, folders, names in os.walk(folder, onerror=refuse):
            inner = (Path(parent, name) for name in sorted(folders) if _is_ours(name))
            kept = [each for each in inner if not self._is_excluded(each)]
            folders[:] = [each.name for each in kept]
            yield from filter(Path.is_symlink, kept)
            yield from (Path(parent, name) for name in sorted(names) if _is_ours(name))

    def _found(self, path: Path, *, is_named: bool) -> Found:
        name = _ENDING.sub("", path.name)
        own = [file for ending in OWN_VAR_FILES if (file := path.with_name(name + ending)).exists()]
        shared: list[Path] = []
        if config := self._config_of(path.parent):
            for pattern, entries in self._configs[config].var_files.items():
                for entry in entries if _matches(path, config, pattern) else ():
                    var_file = config.parent / entry.replace("{name}", name)
                    if "{name}" not in entry or var_file.exists():
                        shared.append(var_file)
        return Found(path, own, shared, is_named)

    def _is_excluded(self, path: Path) -> bool:
        file = self._config_of(path.parent)
        return file is not None and any(
            _matches(path, file, p) for p in self._configs[file].exclude
        )

    def _config_of(self, folder: Path) -> Path | None:
        file = self._given or _nearest_config(folder)
        if file and file not in self._configs:
            self._configs[file] = read_config(file)
        return file


def read_config(file: Path) -> Config:
    data = read_bytes(file, hcl.MAX_SOURCE_BYTES)
    try:
        return msgspec.convert(tomllib.loads(read_text(data).text.removeprefix("\ufeff")), Config)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, Unreadable, RecursionError) as error:
        raise Unreadable(f"{file}: {str(error).removesuffix('.')}.") from None


def is_job_file(path: Path) -> bool:
    """By its content. A broken file counts if it looks like a job, so that it gets reported."""
    if not _ENDING.search(path.name) or path.name.endswith(OWN_VAR_FILES) or path.is_dir():
        return False
    text, is_named_so = _head(path), bool(_SURELY_A_JOB.search(path.name))
    if text.lstrip().startswith("{") and path.suffix.lower() != ".hcl":
        return is_named_so or bool(_JSON_JOB.match(text))
    has_job = bool(_JOB.search(text))
    if not (is_named_so or has_job or _TASK.search(text)) or path.suffix.lower() == ".json":
        return is_named_so
    if is_named_so and has_job:
        return True
    try:
        blocks = hcl.parse(text).blocks
    except hcl.HclError:
        return is_named_so or has_job
    # A block with groups is a job whose keyword is misspelt.
    return not text.strip() or any(
        block.type == "job" or any(inner.type == "group" for inner in block.body.blocks)
        for block in blocks
    )


def job_id_in(text: str) -> str | None:
    """The id that a file which cannot be read seems to have."""
    found = _JOB.search(text) or _JSON_ID.search(text)
    return found[1] if found else None


def _head(path: Path) -> str:
    with suppress(OSError, Refused):
        if path.is_file():
            with path.open("rb") as file:
                text = decode(file.read(hcl.MAX_SOURCE_BYTES)).text
            return "\n".join(text.removeprefix("\ufeff").splitlines())
    return ""


def _is_ours(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_OURS


def _nearest_config(folder: Path) -> Path | None:
    """In the folder or above it, as far as the top of its Git repository."""
    start = folder.resolve()
    for each in (start, *start.parents):
        if (each / CONFIG).is_file():
            return each / CONFIG if folder.is_absolute() else Path(os.path.relpath(each / CONFIG))
        if (each / ".git").exists():
            break
    return None


def _matches(path: Path, config: Path, pattern: str) -> bool:
    """`*` matches slashes too, and a folder's name matches all that is in it."""
    relative = Path(
        os.path.relpath(path.parent.resolve() / path.name, config.parent.resolve())
    ).as_posix()
    pattern = pattern.removeprefix("./").rstrip("/")
    return fnmatchcase(relative, pattern) or fnmatchcase(relative, f"{pattern}/*")
