"""Take the README's pictures of the demo: `python -m scripts.screenshots`."""

import io
import re
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.servers import Site
from tests.support import eventually, need_chromium

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
PATIENCE_MS = 300_000
PICTURES = {  # the path, the colour scheme, and what must have appeared
    "evaluation": ("/c/demo/jobs/default/api/why/", "light", "text=places all"),
    "overview": ("/c/demo/", "dark", "#attention"),
    "editor": ("/c/demo/jobs/default/api/edit/", "light", "text=places all"),
}


def main():
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        web = site.serve("--demo")
        (link,) = eventually(lambda: re.findall(r"http://\S+/sign-in/\S+", web.output))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=need_chromium(playwright.chromium))
            page = browser.new_page(base_url=web.url, viewport={"width": 1360, "height": 860})
            page.set_default_timeout(PATIENCE_MS)
            page.goto(link)
            page.get_by_role("button", name="Sign in").click()
            page.wait_for_selector("#attention")
            page.mouse.move(0, 0)
            for name, (path, scheme, awaited) in PICTURES.items():
                page.emulate_media(color_scheme=scheme)
                page.goto(path)
                page.wait_for_selector(awaited)
                save(page.screenshot(), IMAGES / f"{name}.png")


def save(png, path):
    """A palette takes a third of the bytes. Without k-means it tints the background."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(
        path, optimize=True
    )
    print(f"{path}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
