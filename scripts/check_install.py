"""Install schedweb as a user would, and see it serve the demo from outside the checkout.

python -m scripts.check_install [FORM...]     # wheel (the default), git, pip, editable, image
"""

import html
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.servers import Site
from tests.support import eventually

ROOT = Path(__file__).resolve().parent.parent
SHIPPED = ("schedweb", "templates", "static", "examples")


def run(*command, **options):
    subprocess.run([str(word) for word in command], check=True, **options)


def shipped_files():
    """Those that both the last commit and the work tree have, since some forms take each."""
    command = ["git", "ls-tree", "-rz", "--name-only", "HEAD", *SHIPPED]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return [name for name in names if (ROOT / name).is_file()]


def uv_install(requirement, venv):
    """With the newest dependencies that are allowed, as users get them, and not the locked ones."""
    run("uv", "venv", "--quiet", "--python", sys.executable, venv)
    run("uv", "pip", "install", "--quiet", "--python", venv, requirement, cwd=venv)


def pip_install(venv, *options):
    clone = venv.with_name("clone")
    run("git", "clone", "--quiet", ROOT, clone)
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "install", "--quiet", *options, ".", cwd=clone)
    return clone


def wheel(venv):
    run("uv", "build", "--quiet", "--out-dir", venv.with_name("dist"), ROOT)
    uv_install(*venv.with_name("dist").glob("*.whl"), venv)


def git(venv):
    uv_install(f"git+{ROOT.as_uri()}", venv)


def pip(venv):
    shutil.rmtree(pip_install(venv))


def editable(venv):
    pip_install(venv, "--editable")


def image(venv):
    """Follow the Dockerfile's build stage in a folder. It takes uv from this machine."""
    stage = (ROOT / "Dockerfile").read_text().split("\nFROM ")[1]
    source, variables = venv.with_name("src"), os.environ | {"UV_PYTHON": sys.executable}
    source.mkdir()
    for line in stage.replace("/opt/schedweb", str(venv)).splitlines():
        match shlex.split(line, comments=True):
            case ["ENV", *settings]:
                variables |= dict(setting.split("=", 1) for setting in settings)
            case ["COPY", *names, target]:
                run("cp", "-R", *(ROOT / name for name in names), target, cwd=source)
            case ["RUN", program, *arguments] if program != "pip":
                run(program, *arguments, cwd=source, env=variables)
    shutil.rmtree(source)


def check_files(venv, files):
    (package,) = venv.glob("lib/*/site-packages/schedweb")
    names = (name.removeprefix("schedweb/") for name in files)
    absent = [name for name in names if not (package / name).is_file()]
    assert not absent, f"not installed: {absent}"


def check_demo(venv, files):
    with Site(venv.parent, PYTHONPATH="") as site, httpx.Client(trust_env=False) as browser:
        site.command = [venv / "bin/schedweb"]
        web = site.serve("--demo")
        site.push(lambda failure, *_: failure and print(web.output, file=sys.stderr))
        browser.base_url, browser.follow_redirects, browser.timeout = web.url, True, 60
        (link,) = eventually(lambda: re.findall(r"http://\S+/sign-in/\S+", web.output))
        browser.get(link).raise_for_status()
        browser.post(link, headers={"X-CSRFToken": browser.cookies["csrftoken"]}).raise_for_status()

        short = browser.get("/api/v1/clusters/demo/evaluations/?job=cache-distinct").json()
        pages = {
            "/c/demo/jobs/": "cache-distinct",
            f"/c/demo/evaluations/{short['results'][-1]['id']}/": "distinct_hosts",
            "/api/docs/": "swagger",
            "/admin/": "/admin/control/cluster/",
        }
        assets = {f"/{name}" for name in files if name.startswith("static/")}
        for path, expected in pages.items():
            page = html.unescape(browser.get(path).raise_for_status().text)
            assert expected in page, f"{path} does not mention {expected}"
            assets.update(re.findall(r'"(/static/[^"]+)"', page))
        for path in assets:
            browser.get(path, follow_redirects=False).raise_for_status()
        assert web.stop() == 0, web.output
    return f"{len(pages)} pages and {len(assets)} static files"


def main(names):
    forms = {form.__name__: form for form in (wheel, git, pip, editable, image)}
    if not forms.keys() >= set(names):
        sys.exit(__doc__)
    for name in names:
        with tempfile.TemporaryDirectory(prefix="schedweb-install-") as folder:
            os.chdir(folder)
            files = shipped_files()
            forms[name](venv := Path(folder, "venv"))
            if name != "editable":
                check_files(venv, files)
            print(f"{name}: serves the demo ({check_demo(venv, files)})")


if __name__ == "__main__":
    main(sys.argv[1:] or ["wheel"])
