import os

from playwright.sync_api import expect

from tests.builders import group, job, node
from tests.web.browsing import assert_accessible

INVENTORY = "/c/main/nodes/add/inventory/"


def test_a_file_that_was_corrected_on_disk_is_asked_for_again(main, page, tmp_path):
    file = tmp_path / "nodes.csv"
    file.write_text("name,cpu,memory\na,4000,64\n")
    page.goto(INVENTORY)
    page.get_by_label("Choose or drop").set_input_files(file)
    expect(page.locator("#preview")).to_contain_text("very little")
    file.write_text("name,cpu,memory\na,4000,64 GiB\n")
    os.utime(file, (0, file.stat().st_mtime + 5))
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("Choose it again")
    expect(page.locator("#offline")).to_be_hidden()
    page.get_by_label("Choose or drop").set_input_files(file)
    page.get_by_role("button", name="Import 1 node").click()
    expect(page.get_by_text("Nodes: 1 added")).to_be_visible()


def test_a_chosen_file_outlasts_a_change_of_encoding_and_a_conflict(main, page, tmp_path):
    main.add(node("a"), node("b"))
    file = tmp_path / "nodes.csv"
    file.write_text("name,dc,cpu,memory\na,Москва,4000,1024\nb,Казань,4000,1024\n", "cp1251")
    page.goto(INVENTORY)
    page.get_by_label("Choose or drop").set_input_files(file)
    expect(page.locator("#preview")).to_contain_text("Read as Windows-1251")
    page.get_by_label("Encoding").select_option("Windows-1252")
    expect(page.locator("#preview")).to_contain_text("Ìîñêâà")
    page.get_by_label("Encoding").select_option("")
    expect(page.locator("#preview")).to_contain_text("Москва")

    main.run(job("web", group(memory=2048)))
    page.get_by_role("button", name="Import 2 nodes").click()
    expect(page.locator("#preview")).to_contain_text("Nothing was imported")
    expect(page.locator("#preview")).to_contain_text("This stops 1 allocation")
    assert_accessible(page)
    page.get_by_role("button", name="Import 2 nodes").click()
    expect(page.get_by_text("Stopped 1 allocation")).to_be_visible()
    assert main.snapshot.node("a").datacenter == "Москва"
