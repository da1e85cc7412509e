import json

import pytest
from typer.testing import CliRunner

from schedweb.cli.main import app
from schedweb.formats.inventory import read_inventory
from schedweb.formats.problems import Unreadable
from schedweb.jobspec import job_source

PLACES = {
    "cp1250": ["Łódź", "Kraków", "Gdańsk"],
    "cp1251": ["Москва", "Казань"],
    "cp1252": ["Zürich", "São Paulo", "Besançon"],
    "shift_jis": ["東京", "大阪"],
    "mac_roman": ["Zürich", "Genève"],
}
JOB = """job "web" {
  datacenters = ["Москва"]
  group "app" {
    task "main" {
      driver = "docker"
      config { image = "app" }
    }
  }
}"""


def sheet(places):
    return "name,dc,cpu,memory\n" + "".join(f"n{n},{dc},4000,8192\n" for n, dc in enumerate(places))


@pytest.mark.parametrize("encoding", PLACES)
def test_a_csv_is_read_in_its_encoding_which_is_named(encoding):
    inventory = read_inventory(sheet(PLACES[encoding]).encode(encoding))
    assert [node.datacenter for node in inventory.nodes] == PLACES[encoding]
    assert inventory.notes[0].startswith("Read as ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("place", ["east", "Москва"])
def test_unicode_is_not_named(encoding, place):
    assert "Read as" not in "".join(read_inventory(sheet([place]).encode(encoding)).notes)


def test_the_whole_file_is_looked_at():
    text = "# padding\n" * 30_000 + JOB
    assert job_source(text.encode()).text == text


def test_ascii_that_looks_like_an_escape_stays_as_it_is():
    text = '# ~{ab~} +AGEAYg-\njob "x" {}'
    assert job_source(text.encode()).text == text


@pytest.mark.parametrize(
    ("encoding", "said"),
    [("utf-8", "not utf-8 text"), ("klingon", "not an encoding"), ("hex", "not an encoding")],
)
def test_a_wrong_encoding_is_refused(encoding, said):
    with pytest.raises(Unreadable, match=said):
        read_inventory(sheet(["Москва"]).encode("cp1251"), encoding=encoding)


def test_commands_name_the_encoding_and_take_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "web.hcl").write_text(JOB, "koi8-r")
    (tmp_path / "nodes.csv").write_text(sheet(["Москва"]), "cp1251")
    parsed = CliRunner().invoke(app, "parse --json web.hcl --encoding KOI8-R")
    assert json.loads(parsed.stdout)["job"]["Datacenters"] == ["Москва"]
    assert "web.hcl: Read as KOI8-R." in parsed.stderr
    garbled = CliRunner().invoke(app, "parse --json web.hcl --encoding cp1252")
    assert json.loads(garbled.stdout)["job"]["Datacenters"] == [
        "Москва".encode("koi8-r").decode("cp1252")
    ]
    asked = CliRunner().invoke(
        app, "what-if 'lose datacenter=Ìîñêâà' --cluster nodes.csv --encoding nodes.csv=cp1252"
    )
    assert (asked.exit_code, "Read as cp1252." in asked.stderr) == (0, True)


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("utf-8", word) for word in ("é", "ß", "°", "€", "Łódź", "Киев", "東京", "🚀")),
        *(("cp1252", word) for word in ("Zürich", "café", "São Paulo")),
        ("cp1250", "Győr"),
    ],
)
def test_one_word_in_a_short_file_is_not_garbled(encoding, word):
    text = f'job "a" {{\n  meta {{\n city = "{word}"\n }}\n}}\n'
    assert job_source(text.encode(encoding)).text == text
    assert read_inventory(sheet([word]).encode(encoding)).nodes[0].datacenter == word
