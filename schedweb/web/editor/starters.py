"""Job files to start from. Each is in templates/editor/starters/."""

from django.conf import settings

STARTERS = {
    "service": "A web service",
    "spread": "A service across datacenters",
    "batch": "A batch job",
    "periodic": "A job on a schedule",
    "system": "An agent on every node",
    "gang": "A gang: all or none",
    "variables": "A job with variables",
}


def starter_text(name: str) -> str:
    """Empty for a name that is not known."""
    if name not in STARTERS:
        return ""
    path = settings.ASSETS_DIR / "templates" / "editor" / "starters" / f"{name}.nomad.hcl"
    return path.read_text(encoding="utf-8")
