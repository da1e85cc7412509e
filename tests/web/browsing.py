"""What the browser tests check on every page."""

from functools import cache

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PATIENCE_MS = 60_000  # tests wait for conditions, and the machine may be busy
expect.set_options(timeout=PATIENCE_MS)

_REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
  console.error(`CSP: ${event.violatedDirective} blocked ${event.blockedURI}`))"""
_axe = cache(Axe)


class Watcher:
    """Collects what goes wrong in a browser's pages."""

    def __init__(self, context):
        self.context, self._seen, self._expected = context, [], []
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(_REPORT_VIOLATIONS)
        context.on("weberror", lambda error: self._seen.append(str(error.error)))
        context.on("console", self._note)

    def allow(self, text):
        """For an error that the test provokes, such as "status of 400" for a refused form."""
        self._expected.append(text)

    @property
    def problems(self):
        return [seen for seen in self._seen if not any(text in seen for text in self._expected)]

    def _note(self, message):
        if message.type == "error":
            self._seen.append(f"{message.text} ({message.location['url']})")


def assert_accessible(page):
    """axe-core finds nothing serious or critical on the page as it is now."""
    found = _axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    serious = [
        f"{violation['id']}: {node['html'][:200]}: {node['failureSummary']}"
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]
    assert not serious, "\n".join([page.url, *serious])


def names_in(page, table):
    return page.locator(f"{table} td.name")
