from pathlib import Path

import pytest

from schedweb.formats.inventory import read_inventory, table
from schedweb.formats.problems import Unreadable

CLEAN = (Path(__file__).parent / "samples/machines.csv").read_text("utf-8")
HEADER, _, BODY = CLEAN.partition("\n")


def read(text):
    return read_inventory(text if isinstance(text, bytes) else text.encode())


def problems(text):
    with pytest.raises(Unreadable) as refusal:
        read(text)
    return [problem.text for problem in refusal.value.problems]


@pytest.mark.parametrize(
    ("text", "cores"),
    [
        ("name,memory,cpu\na,4096,8 x 3 GHz", 8),
        ("name,memory,cpu\na,4096,24 GHz", 12),
        ("name,memory,cpu,cores\na,4096,8 x 3 GHz,16", 16),
        ("name,memory,cores,cpu\na,4096,16,8 x 3 GHz", 16),
    ],
)
def test_cores_come_from_their_column_or_else_from_the_cpu(text, cores):
    (node,) = read(text).nodes
    assert (node.cpu, len(node.cores)) == (24_000, cores)


def test_a_row_gives_every_column_to_its_node():
    node = read(CLEAN).nodes[2]
    assert (node.name, node.datacenter, node.pool) == ("web-03", "west", "default")
    assert (node.node_class, node.cpu, node.memory, node.disk) == ("small", 9600, 16384, 102400)
    assert node.drivers == {"docker": True}
    assert node.meta == {"rack": "r1", "site": "Malmö"}
    assert node.attributes["cpu.arch"] == "arm64"
    assert node.attributes["kernel.arch"] == "aarch64"


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "a BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no BOM": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "accents apart, as macOS saves them": CLEAN.replace("ö", "o\N{COMBINING DIAERESIS}"),
    "capitals": f"{HEADER.upper()}\n{BODY}",
    "title case": f"{HEADER.title()}\n{BODY}",
    "other headings": CLEAN.replace("name,", "Host name,").replace("memory", "RAM (MB)"),
    "a title": "Our machines; name, size and place\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "two files joined": CLEAN.replace("db-01", f"{HEADER}\ndb-01"),
    "a total": CLEAN + "Total,,,,153600,376832\n",
    "units in the cells": CLEAN.replace("16384", "16 GiB").replace("9600", "9.6GHz"),
    "thousands": CLEAN.replace("16384", '"16,384"').replace("131072", "131\N{NO-BREAK SPACE}072"),
    "decimal commas": CLEAN.replace(",", ";").replace("9600", "9,6 GHz").replace("8000", "8.000"),
    "exponents": CLEAN.replace("8000", "8.000E+03").replace("16384", "16384.00"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(way):
    assert read(SAVED[way]).nodes == read(CLEAN).nodes


@pytest.mark.parametrize("top", ["name,cpu_ghz,Memory in GB", "name,cpu,memory\n,GHz,(GiB)"])
def test_a_heading_or_the_row_below_it_may_give_the_unit(top):
    (node,) = read(f"{top}\nweb,8 x 2.4,16\n").nodes
    assert (node.cpu, node.memory) == (19_200, 16_384)


def test_every_wrong_cell_is_named_by_row_and_column():
    found = problems('Title\nname,cpu,memory\na,fast,4096\nb,4000,\nc,8,"1,500 GiB"\na,4000,4096\n')
    assert [text.partition(":")[0] for text in found] == [
        "row 3, column cpu",
        "row 4, column memory",
        "row 5, column cpu",
        "row 5, column memory",
        "row 6, column name",
    ]
    assert '"8 x 2.4 GHz"' in found[2]
    assert "could be 1.5 or 1500" in found[3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,cpu,memory\na,4000,16,384\n", "row 2: It has more cells than the header"),
        ("name,cpu,memory,disk\na,4000,16,384\n", "row 2, column memory: 16 MB is very little"),
        ("name,cpu,memory\na,4000,16.000\n", "could be 16 or 16000"),
        ("name,cpu,memory\na,4000,-4096\n", "is not an amount"),
        ("name,cpu,memory\na,4000,1e30\n", "more than any machine has"),
        ("name,cpu,memroy\na,4000,4096\n", 'There is no column "memory". Is it "memroy"?'),
        ("name,cpu,memory,RAM (GB)\na,4000,4096,4\n", "Two columns give the memory"),
        ('name,cpu,memory,note\na,4000,4096,"old\nb,4000,4096,new\n', "Is a quote left open?"),
        ("name,cpu,memory,pool\na,4000,4096,all\n", 'the pool "all"'),
        ("name,cpu,memory\n", "no nodes"),
        ("Dear operator,\nhello\n", "no kind of inventory"),
        (b"\x1f\x8b\x08\x00\x00", "not a text file"),
        (" \n", "nothing in this file"),
    ],
)
def test_a_refusal_names_the_cause(text, cause):
    assert cause in problems(text)[0]


def test_notes_tell_of_unknown_columns_defaults_and_likely_slips():
    inventory = read("name,cpu,memory,dsik,dc\na,4000,4096,9,east\nb,4000,4096,9,East\n")
    assert 'Column "dsik" is unknown, and was left out. Did you mean "disk"?' in inventory.notes
    assert "Default disk for 2 nodes: 1 TiB." in inventory.notes
    assert '"East" and "east" are not the same datacenter.' in inventory.notes


def test_a_driver_attribute_is_not_overruled_by_the_default_drivers():
    (node,) = read("name,cpu,memory,attr.driver.docker\na,4000,4096,0\n").nodes
    assert "docker" not in node.drivers
    assert node.attributes["driver.docker"] == "0"


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(table, "MAX_NODES", 5)
    assert problems(CLEAN) == ["This file has more than 5 rows, which is the limit."]
