import pytest

from schedweb.formats.inventory import read_inventory
from schedweb.formats.problems import Unreadable
from tests.formats.inventory.workbooks import Error, ods, xls, xlsx

CSV = "name,dc,cpu,memory,meta.rack\n101,Москва,4000,16384,7\nb,Москва,8000,512,r2"
CLEAN = read_inventory(CSV.encode()).nodes
HEADER = ["name", "dc", "cpu", "memory", "meta.rack"]
A, B = [101, "Москва", 4000, 16384, 7], ["b", "Москва", 8000, 512, "r2"]
UNTIDY = [
    ["Our machines"],
    [],
    [None, "Hostname ", "DC", "CPU (GHz)", "Memory (GiB)", "meta.rack"],
    [None, "101", "Москва", 4.000000000000001, "16", 7.0],
    [],
    [None, " b", "Москва", "8,0", 0.5, "r2", None, "ask before moving"],
    [None, None, "Total", 12, 16.5],
]
VARIANTS = {
    "clean": {"Nodes": [HEADER, A, B]},
    "untidy": {"Nodes": UNTIDY},
    "sheets": {"About": [["name", "Fleet"]], "One": [HEADER, A], "Empty": [], "Two": [HEADER, B]},
}


def refusal(data):
    with pytest.raises(Unreadable) as refused:
        read_inventory(data)
    return str(refused.value)


@pytest.mark.parametrize("write", [xlsx, xls, ods])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_workbook_reads_like_the_csv(write, variant):
    assert read_inventory(write(VARIANTS[variant])).nodes == CLEAN


def test_a_merged_cell_counts_for_each_row_and_a_hidden_sheet_for_nothing():
    def edit(book):
        book["Nodes"].merge_cells("B2:B3")
        book["Old"].sheet_state = "hidden"

    inventory = read_inventory(xlsx({"Nodes": [HEADER, A, B], "Old": [HEADER, A]}, edit))
    assert inventory.nodes == CLEAN
    assert 'Sheet "Old" is hidden, and was left out.' in inventory.notes


def test_a_number_is_never_taken_for_grouped_digits():
    header = ["name", "cpu (GHz)", "memory"]
    assert read_inventory(xlsx({"S": [header, ["a", 2.125, 512]]})).nodes[0].cpu == 2125
    assert "not a whole number of MB" in refusal(xlsx({"S": [header, ["a", 2, 512.125]]}))


def test_a_fault_is_named_by_sheet_row_and_column():
    sheets = {"One": [HEADER, A], "Two": [[], HEADER, A, ["c", "x", 4000, 64]]}
    twice, small = refusal(xlsx(sheets)).splitlines()
    assert twice == 'sheet "Two", row 3, column name: Row 2 of sheet "One" is "101" too.'
    assert small.startswith('sheet "Two", row 4, column memory: 64 MB is very little')


def test_a_damaged_workbook_is_refused():
    assert "cannot be read as an .xlsx" in refusal(xlsx(VARIANTS["clean"])[:500])


def test_a_cell_in_the_far_corner_is_refused_and_does_not_end_the_process():
    data = xlsx(VARIANTS["clean"], lambda book: book.active.cell(1_048_576, 60, "x"))
    assert "too large to read" in refusal(data)


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_cell_with_an_error_is_refused_by_its_place(write):
    rows = [HEADER, [Error("#REF!"), *A[1:]], [*B[:4], Error("#N/A")]]
    assert refusal(write({"One": [HEADER], "Two": rows})).splitlines() == [
        f'sheet "Two", row {row}, column {column}: It holds the error {error}. '
        "Correct its formula, or empty it."
        for row, column, error in [(2, "name", "#REF!"), (3, "meta.rack", "#N/A")]
    ]


@pytest.mark.parametrize(("write", "error"), [(xlsx, "#BLOCKED!"), (ods, "#NV")])
def test_an_error_is_known_by_its_type_and_not_by_its_text(write, error):
    said = refusal(write({"Nodes": [HEADER, A, [Error(error), *B[1:]]]}))
    assert said.startswith(f"row 3, column name: It holds the error {error}.")


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_an_error_in_a_column_that_is_not_read_does_no_harm(write):
    rows = [[*HEADER, "owner"], [*A, Error("#N/A")], B]
    assert read_inventory(write({"Nodes": rows})).nodes == CLEAN


def test_an_empty_cell_is_noted():
    note, *_ = read_inventory(xlsx({"Nodes": [HEADER, A, ["b", None, *B[2:]]]})).notes
    assert note.startswith('Column "dc" is empty in row 3.')


@pytest.mark.parametrize(
    ("row", "column"), [("a,#N/A,4000,512", "datacenter"), ("#REF!,east,4000,512", "name")]
)
def test_an_error_that_was_saved_in_a_csv_is_refused(row, column):
    said = refusal(f"name,dc,cpu,memory\n{row}\nb,east,4000,512".encode())
    assert f"row 2, column {column}: It holds the error #" in said
