import pytest

from schedweb import hcl
from tests.hcl.helpers import expression, refusal, value_of

TREE = {"x.txt": "hi ${x}\n", "a/y.txt": "", "a/b/z.md": ""}


@pytest.fixture(params=["folder", "uploads"])
def files(request, tmp_path):
    for name, content in TREE.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    return hcl.FolderFiles(tmp_path) if request.param == "folder" else hcl.UploadedFiles(TREE)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('file("./a/../x.txt")', "hi ${x}\n"),
        ('filebase64("x.txt")', "aGkgJHt4fQo="),
        ('[fileexists("a/y.txt"), fileexists("z.md")]', [True, False]),
        ('fileset(".", "*")', ["x.txt"]),
        ('fileset(".", "**/*.txt")', ["a/y.txt", "x.txt"]),
        ('fileset("a", "**")', ["b/z.md", "y.txt"]),
        ('fileset(".", "{x,a/y}.tx?")', ["a/y.txt", "x.txt"]),
        ('fileset("a", "../[w-y].txt")', ["../x.txt"]),
    ],
)
def test_a_folder_and_uploads_read_alike(files, text, value):
    assert value_of(text, files=files) == value


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("absent", "no file"),
        (".", "not a regular file"),
        ("binary", "filebase64"),
        ("\\u0000", "NUL"),
    ],
)
def test_an_unreadable_file_in_a_folder_is_an_error(tmp_path, path, words):
    (tmp_path / "binary").write_bytes(b"\xff")
    assert words in refusal(value_of, f'file("{path}")', files=hcl.FolderFiles(tmp_path)).message


def test_without_a_folder_the_disk_and_home_are_never_seen(tmp_path, monkeypatch):
    (tmp_path / "secret").write_text("secret")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for path in ("secret", "~/secret", tmp_path / "secret"):
        with pytest.raises(hcl.MissingFile):
            value_of(f'file("{path}")')
        assert value_of(f'fileexists("{path}")') is False
    with pytest.raises(hcl.MissingFile):
        value_of(f'fileset("{tmp_path}", "*")')
    assert value_of('[abspath("a"), pathexpand("~/a")]') == ["a", "~/a"]


def test_a_pattern_that_matches_nothing_in_a_folder_is_empty(tmp_path):
    assert value_of('fileset("none", "*")', files=hcl.FolderFiles(tmp_path)) == []


def test_the_command_line_expands_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert value_of('pathexpand("~/a")', files=hcl.FolderFiles(".")) == str(tmp_path / "a")


def test_an_upload_is_found_by_its_bare_name():
    assert value_of('file("conf/app.yml")', files=hcl.UploadedFiles({"app.yml": b"a"})) == "a"


LOCALS = """locals {
  text = upper(file("app.yml"))
  both = { count = 3, data = local.text }
}"""


@pytest.mark.parametrize(
    "text",
    [
        '"a${local.text}"',
        "local.both",
        "local.both.data",
        'lookup(local.both, "data", "")',
        "jsonencode(local.both)",
        '[for item in local.both : item == ""]',
        "true ? local.both : {}",
        "[local.text][*]",
    ],
)
def test_a_missing_upload_shows_through_locals_and_functions(text):
    with pytest.raises(hcl.MissingFile) as caught:
        value_of(text, LOCALS)
    assert (caught.value.path, caught.value.diagnostics[0].line) == ("app.yml", 2)


@pytest.mark.parametrize(
    "text",
    [
        "local.both.count",
        "merge(local.both, { a = 1 }).count",
        "length(keys(local.both)) + 1",
        "false ? local.text : 3",
    ],
)
def test_what_does_not_need_the_missing_upload_is_still_known(text):
    assert value_of(text, LOCALS) == 3


@pytest.mark.parametrize(
    "text", ['try(file("size"), 2)', 'can(file("size")) ? 1 : 2', 'fileexists("size") ? 1 : 2']
)
def test_falling_back_from_a_missing_upload_is_warned_of(text):
    module = hcl.load(hcl.parse(""))
    assert module.scope.evaluate(expression(text)) == 2
    (warning,) = module.diagnostics
    assert warning.severity == "warning"
    assert '"size"' in warning.message
