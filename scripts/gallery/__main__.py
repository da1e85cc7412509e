"""`python -m scripts.gallery FOLDER [--large] [VIEW...]`. A second run reuses FOLDER's cluster."""

import argparse
import fnmatch
import json
import re
from pathlib import Path

import httpx
from playwright.sync_api import expect, sync_playwright

from scripts.gallery.stage import LARGE, stage
from scripts.gallery.views import VIEWS
from tests.servers import Site
from tests.support import need_chromium

TIMEOUT = 600  # seconds
FORMS = {"light": (1280, "light"), "dark": (1280, "dark"), "phone": (390, "light")}
HEIGHT = 800
TALLEST = 3000
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
SCROLLING = """[...document.querySelectorAll(".scroll:not(.code)")]
  .filter((region) => region.scrollWidth > region.clientWidth).map((region) => region.ariaLabel)"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("views", nargs="*", default=["*"], help="names, or patterns like job-*")
    parser.add_argument("--large", action="store_true", help=f"with {LARGE:,} nodes")
    options = parser.parse_intermixed_args()
    names = [name for name in VIEWS if any(fnmatch.fnmatch(name, v) for v in options.views)]
    options.folder.mkdir(parents=True, exist_ok=True)
    with Site(options.folder.resolve()) as site, sync_playwright() as playwright:
        web = site.serve("--demo")
        subjects = staged(site, web, options.large)
        browser = playwright.chromium.launch(executable_path=need_chromium(playwright.chromium))
        stranger, admin = (browser.new_page(base_url=web.url) for _ in range(2))
        admin.goto(sign_in_link(site))
        admin.get_by_role("button", name="Sign in").click()
        subjects["link"] = sign_in_link(site)
        for name in names:
            page = admin if VIEWS[name].signed_in else stranger
            show(page, VIEWS[name], subjects)
            photograph(page, options.folder, name)


def staged(site, web, large):
    kept = site.folder / "subjects.json"
    if not kept.exists():
        token = site.token()
        with web.client(token) as api:
            api.timeout = httpx.Timeout(TIMEOUT)
            kept.write_text(json.dumps(stage(api, token, large)))
    return json.loads(kept.read_text())


def sign_in_link(site):
    return re.search(r"/sign-in/\S+", site.run("link", "tester").stdout)[0]


def show(page, view, subjects):
    page.unroute_all()
    page.set_default_timeout(TIMEOUT * 1000)
    page.set_viewport_size({"width": 1280, "height": HEIGHT})
    page.goto(view.path.format(**subjects), wait_until="networkidle")
    if view.then:
        view.then(page)
        page.wait_for_load_state("networkidle")
    expect(page.locator(".htmx-request:not(#page), .searching")).to_have_count(
        0, timeout=TIMEOUT * 1000
    )
    page.mouse.move(0, 0)


def photograph(page, folder, name):
    for form, (width, scheme) in FORMS.items():
        page.set_viewport_size({"width": width, "height": HEIGHT})
        page.emulate_media(color_scheme=scheme)
        page.wait_for_timeout(200)  # for the admin's transitions
        clip = {"x": 0, "y": 0, "width": width, "height": TALLEST}
        page.screenshot(path=folder / f"{name}.{form}.png", full_page=True, clip=clip)
        if spill := page.evaluate(OVERFLOW):
            print(f"{name} is {spill} pixels too wide in the {form} form")
        if form == "light" and (tables := page.evaluate(SCROLLING)):
            print(f"{name} scrolls sideways in: {', '.join(tables)}")
    print(name, flush=True)


if __name__ == "__main__":
    main()
