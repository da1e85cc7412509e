"""What tests of mirrors share."""

from schedweb.control.models import Mirror
from schedweb.control.services import mirrors
from schedweb.control.services.mirror_refresh import HUNG_AFTER, mirror_refresh
from schedweb.control.store.lease import Lease
from schedweb.formats.nomad.client import NomadClient


def job_text(name, count, memory, namespace="default"):
    return f"""job "{name}" {{
      namespace = "{namespace}"
      group "app" {{
        count = {count}
        task "main" {{
          driver = "docker"
          config {{ image = "app" }}
          resources {{ memory = {memory} }}
        }}
      }}
    }}"""


def refresh_mirrors(changed_jobs=None):
    """Refresh each mirror once, on this thread, as its follower would."""
    for mirror in Mirror.objects.all():
        lease = Lease.take(Mirror, mirror.pk, hung_after=HUNG_AFTER)
        with NomadClient(mirrors.stored_connection(mirror)) as client:
            mirror_refresh(lease, client, changed_jobs)
        lease.release()
