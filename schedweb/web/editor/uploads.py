"""Taking uploaded files into a draft, each as the job, a variable file or a companion."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from django.core.files.uploadedfile import UploadedFile
from django.utils.datastructures import MultiValueDict

from schedweb import hcl
from schedweb.domain.errors import Refused
from schedweb.domain.text import ENCODING_CHOICES
from schedweb.explain.words import listing
from schedweb.hcl.source import Source
from schedweb.jobspec import JobRefused, job_source
from schedweb.jobspec.source import var_files_of
from schedweb.web.editor.draft import Draft, unix_lines

MAX_COMPANIONS = 100
MAX_COMPANION_BYTES = 8 * 2**20  # in all

_VAR_FILE_NAME = re.compile(r"(^|[._-])(tf)?vars(\.hcl|\.json)?$", re.IGNORECASE)
_JOB_NAME = re.compile(r"\.(nomad|hcl|json|tf)$", re.IGNORECASE)
_JOB_TEXT = re.compile(r'^[ \t]*job[ \t]+("|[\w-]+[ \t]*\{)|"TaskGroups"\s*:', re.MULTILINE)
# Patterns, not the parser, since a file that is broken or lacks its variables still names its job.
_JOB_ID = re.compile(r'^[ \t]*job[ \t]+"?([^"{\s]+)|"ID"\s*:\s*"([^"]+)', re.MULTILINE)
_NAMESPACE = re.compile(r'^[ \t]*namespace[ \t]*=[ \t]*"?([^"\s]+)', re.MULTILINE)

Upload: TypeAlias = "UploadedFile[bytes]"
Taker = Callable[[Draft, Upload, "Uploaded"], None]


@dataclass
class Uploaded:
    """Notices and errors about the files of one post."""

    encoding: str = ""  # as the author set it, or "" to detect it
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    dropped: bool = False  # what belonged to the previous job was taken out of the draft
    offers_encoding: bool = False

    ENCODING_CHOICES = ENCODING_CHOICES

    def text_of(self, upload: Upload) -> str:
        try:
            source = _read(upload, self.encoding)
        except Refused:
            self.offers_encoding = True
            raise
        self.notes += [f"{upload.name}: {note}" for note in source.notes]
        self.offers_encoding |= bool(source.notes or self.encoding)
        return unix_lines(source.text)


def take_uploads(draft: Draft, uploads: MultiValueDict[str, Upload], encoding: str) -> Uploaded:
    """A file that is refused changes nothing."""
    uploaded = Uploaded(encoding)
    for take, upload in _sorted_out(draft, uploads):
        try:
            take(draft, upload, uploaded)
        except Refused as refusal:
            uploaded.refusals.append(f"{upload.name} was not taken. {refusal}")
    return uploaded


def _sorted_out(
    draft: Draft, uploads: MultiValueDict[str, Upload]
) -> Iterator[tuple[Taker, Upload]]:
    """The form's two inputs say what a file is. For a drop, its content and name must."""
    dropped = uploads.getlist("dropped")
    job = uploads.get("file") or _job_among(draft, dropped)
    if isinstance(job, UploadedFile):
        yield _take_job, job
    for upload in [*uploads.getlist("files"), *dropped]:
        if upload is not job:
            sets_variables = _is_var_file(upload) and not _is_used(draft, upload)
            yield (_take_var_file if sets_variables else _take_companion), upload


def _job_among(draft: Draft, dropped: list[Upload]) -> "Upload | None":
    unused = [upload for upload in dropped if not _is_used(draft, upload)]
    if job := next(filter(_holds_job, unused), None):
        return job
    # A broken job file is still meant as the job, and should be told what is wrong with it.
    is_alone = len(dropped) == len(unused) == 1 and not _is_var_file(unused[0])
    is_meant = is_alone and (not draft.text.strip() or _JOB_NAME.search(unused[0].name or ""))
    return unused[0] if is_meant else None


def _is_used(draft: Draft, upload: Upload) -> bool:
    """Whether the text passes its name to file() or a similar function."""
    call = rf'file\w*\([^()\n]{{0,200}}["/]{re.escape(upload.name or "")}"'
    return re.search(call, draft.text) is not None


def _is_var_file(upload: Upload) -> bool:
    return _VAR_FILE_NAME.search(upload.name or "") is not None


def _holds_job(upload: Upload) -> bool:
    try:
        return _JOB_TEXT.search(_read(upload).text) is not None
    except Refused:
        return False


def _read(upload: Upload, encoding: str = "") -> Source:
    upload.seek(0)
    try:
        return hcl.read_source(upload.read(hcl.MAX_SOURCE_BYTES + 1), encoding=encoding)
    except hcl.HclError as error:
        raise Refused(str(error)) from None


def _take_job(draft: Draft, upload: Upload, uploaded: Uploaded) -> None:
    """Variables and files stay only for another text of the same job, or if they came first."""
    text = uploaded.text_of(upload)
    if not text.strip():
        raise Refused("It is empty.")
    previous, draft.text = draft.text, text
    if not previous.strip() or not (inputs := _inputs_in_words(draft)):
        return
    if _job_named(text) == _job_named(previous):
        uploaded.notes.append(f"{upload.name} is the same job, so it keeps {inputs}.")
        return
    draft.values, draft.var_file, draft.files = {}, "", {}
    uploaded.dropped = True
    uploaded.notes.append(f"{upload.name} is another job, so it starts without {inputs}.")


def _job_named(text: str) -> tuple[str, str]:
    namespace, id = _NAMESPACE.search(text), _JOB_ID.search(text)
    return namespace[1] if namespace else "default", id[1] or id[2] if id else ""


def _inputs_in_words(draft: Draft) -> str:
    inputs = {
        "the values of the variables": draft.values,
        "the variable file": draft.var_file.strip(),
        listing(sorted(draft.files), limit=5): draft.files,
    }
    return listing([words for words, given in inputs.items() if given])


def _take_var_file(draft: Draft, upload: Upload, uploaded: Uploaded) -> None:
    new = hcl.VarFile(upload.name or "", uploaded.text_of(upload))
    try:
        held = var_files_of(job_source("", var_files=[draft.var_file]))
        others = [file for file in held if file.name != new.name]
        draft.var_file = job_source("", var_files=[*others, new]).var_file
    except JobRefused as refusal:
        raise Refused(refusal.errors[0].text) from None


def _take_companion(draft: Draft, upload: Upload, _: Uploaded) -> None:
    # The API can store a file with its folder, which a browser does not send.
    namesakes = [path for path in draft.files if posixpath.basename(path) == upload.name]
    path = namesakes[0] if len(namesakes) == 1 else upload.name or ""
    others = [content for name, content in draft.files.items() if name != path]
    if len(others) >= MAX_COMPANIONS:
        raise Refused(f"A job may have {MAX_COMPANIONS} companion files at most.")
    if sum(map(len, others)) + (upload.size or 0) > MAX_COMPANION_BYTES:
        raise Refused(f"Companion files may be {MAX_COMPANION_BYTES // 2**20} MB in all.")
    upload.seek(0)
    draft.files[path] = upload.read()
