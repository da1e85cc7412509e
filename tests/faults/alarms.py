"""Jobs that cannot be placed, one for each fault. A webhook must hear each start, and each end."""

from collections import Counter
from contextlib import contextmanager, suppress

from tests.alerting import Webhook
from tests.faults.clusters import NODES, add_cluster, path
from tests.faults.moments import TIMEOUT
from tests.support import eventually

CLUSTER = "alarms"


class Alarms:
    def __init__(self, site, api, database, client):
        self._database, self._client = database, client
        self._hook, self._rung, self._stopped = site.enter_context(Webhook()), [], set()
        add_cluster(api, CLUSTER, nodes=NODES[:1])
        channel = {"name": "hook", "url": self._hook.url, "after": 0}
        api.post(path(CLUSTER, "channels/"), json=channel).raise_for_status()

    def ring(self):
        """Start one and end those that were heard, so that a fault meets both sorts of message."""
        self._stop(self._heard("failure"))
        self._rung.append(f"alarm-{len(self._rung):02}")
        self._client.submit(self._rung[-1], memory=100_000)

    @contextmanager
    def sending_one_of(self, processes):
        """Give the process that waits for the webhook, which then turns that message away."""
        hook = self._hook
        hook.may_answer.clear()
        self.ring()
        eventually(lambda: hook.waiting, TIMEOUT)
        ((holder,),) = self._database.rows("SELECT lease_holder FROM control_channel")
        yield next(each for each in processes if each.popen.pid == int(holder.split(":")[1]))
        hook.status = 503
        hook.may_answer.set()
        eventually(lambda: not hook.waiting, TIMEOUT)
        hook.status = 200

    def conclude(self, result):
        for tone, word in (("failure", "start"), ("success", "end")):
            with suppress(AssertionError):  # what is missing is named below
                eventually(lambda tone=tone: self._heard(tone) == self._rung, TIMEOUT)
            lost = set(self._rung).difference(self._heard(tone))
            result.problems += [f"the {word} of {name} was never told" for name in sorted(lost)]
            self._stop(self._rung)
        # One message may come twice, if its sender died before it could note that it was sent.
        distinct = list({str(each): each for each in self._hook.accepted}.values())
        for name in self._rung:
            tones = [each["type"] for each in distinct if name in each["message"]]
            if len(tones) > 1 and tones != ["failure", "success"]:
                result.problems.append(f"{name} was told as {tones}")
        result.counts += Counter(
            {
                "alerts": len(self._rung),
                "alerts sent twice": len(self._hook.accepted) - len(distinct),
            }
        )

    def _heard(self, tone):
        text = " ".join(each["message"] for each in self._hook.accepted if each["type"] == tone)
        return [name for name in self._rung if name in text]

    def _stop(self, names):
        for name in set(names) - self._stopped:
            self._client.stop(name)
            self._stopped.add(name)
