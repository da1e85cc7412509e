"""The job files that `schedweb plan` was given, each read with its own variables."""

import glob
import os
from pathlib import Path

from schedweb.advice.gate.redaction import safe_error
from schedweb.advice.gate.report import MAX_FILES, FileReport, JobFile
from schedweb.cli.job_options import diagnostic_documents, print_diagnostics, source_text
from schedweb.domain.errors import Refused
from schedweb.domain.job import Source
from schedweb.explain.words import listing
from schedweb.formats.repository import Found, Repository, job_id_in
from schedweb.hcl import VarFile
from schedweb.jobspec import JobRefused, declared_variables, job_source, read_job, var_file_for


class JobFiles:
    """Finds the files at once, and reads them when the cluster's limits are known."""

    def __init__(
        self,
        paths: list[str],
        config: Path | None,
        var: list[str] | None,
        var_file: list[Path] | None,
        encoding: list[str] | None,
    ) -> None:
        self._repository = repository = Repository(config)
        self._names: list[str] = []  # a named file keeps the spelling that it was given in
        self.named: set[str] = set()
        self.has_folder = False
        for given in paths:
            if given != "-" and Path(given).is_dir():
                self.has_folder = True
                repository.add_folder(Path(given))
                self._names += [_shown(f.path) for f in repository.files[len(self._names) :]]
            else:
                repository.add_file(Path(given))
                self._names.append(_shown(given))
                self.named.add(_shown(given))
        if len(self._names) > MAX_FILES:
            raise Refused(f"There are {len(self._names):,} job files; the limit is {MAX_FILES:,}.")
        self.notes = list(map(_shown, repository.notes))
        self.ignore_jobs = tuple(repository.ignore_jobs)
        self.unread: dict[str, list[dict[str, object]]] = {}  # errors in full, by file
        self._variables = dict(assignment.split("=", 1) for assignment in var or ())
        self._var_files, self._encoding = var_file or [], encoding
        self._texts: dict[Path, str] = {}  # of var files
        self._offered: set[str] = set(self._variables)
        self._declared: set[str] = set()

    def read(self, max_priority: int) -> list[JobFile | FileReport]:
        """Problems are printed to standard error as they are found."""
        pairs = zip(self._names, self._repository.files, strict=True)
        files = [self._read(name, found, max_priority) for name, found in pairs]
        # A file that cannot be read may be the one that declares it.
        if (unused := sorted(self._offered - self._declared)) and not self.unread:
            names = listing([f'"{name}"' for name in unused], limit=5)
            raise Refused(f"A value was given for {names}, but no job has such a variable.")
        return files

    def _read(self, name: str, found: Found, max_priority: int) -> JobFile | FileReport:
        path, text, source = found.path, "", None
        try:
            text = source_text(path, self._encoding).removeprefix("\ufeff")
            source = self._source(text, found)
            job, warnings = read_job(source, folder=path.parent, max_priority=max_priority)
        except JobRefused as refusal:
            print_diagnostics(path, text, refusal.diagnostics)
            self.unread[name] = diagnostic_documents(refusal.errors)
            if id := job_id_in(text):  # its job does have a file
                self.ignore_jobs += (glob.escape(id),)
            return FileReport.refused(name, [safe_error(each, source) for each in refusal.errors])
        print_diagnostics(path, text, warnings)
        return JobFile(name, job, path.parent, overrides=found.is_named)

    def _source(self, text: str, found: Found) -> Source:
        """Of the values that several jobs share, each gets those that it has a variable for."""
        variables, given = self._variables, list(map(self._var_file, self._var_files))
        shared = list(map(self._var_file, found.shared_var_files))
        if variables or given or shared:
            declared = {each.name for each in declared_variables(job_source(text))}
            shared = [var_file_for(declared, file)[0] for file in shared]
            self._declared |= declared
            if len(self._names) > 1 or self.has_folder:
                variables = {name: variables[name] for name in variables if name in declared}
                narrowed = [var_file_for(declared, file) for file in given]
                given = [file for file, _ in narrowed]
                self._offered.update(*(names for _, names in narrowed))
        var_files = [*map(self._var_file, found.own_var_files), *shared, *given]
        return job_source(text, variables=variables, var_files=var_files, environment=os.environ)

    def _var_file(self, path: Path) -> VarFile:
        if path not in self._texts:
            self._texts[path] = source_text(path, self._encoding)
        return VarFile(_shown(path), self._texts[path])


def _shown(name: str | Path) -> str:
    """A file's name need not be valid text, but a report must be."""
    return os.fsencode(name).decode(errors="replace")
