"""When an alert has lasted long enough to be told, and when it has been over long enough."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf

from schedweb.control.models import Alert, Channel
from schedweb.control.models.alerts import Subject
from schedweb.control.services.alerts.kinds import KINDS

MEMORY_SECONDS = 3600  # for which earlier spells and messages bear on new ones


def covers(channel: Channel, alert: Alert) -> bool:
    is_for_all = not channel.namespaces or KINDS[alert.kind].for_every_namespace
    return is_for_all or alert.namespace in channel.namespaces


class Timing:
    """The open alerts, with the earlier spells of the same trouble."""

    def __init__(self, alerts: Iterable[Alert], now: float, state_known_at: float) -> None:
        self.now, self._state_known_at = now, state_known_at
        self._spells: dict[Subject, list[Alert]] = defaultdict(list)
        for alert in alerts:
            self._spells[alert.subject].append(alert)
        self.open = [own[-1] for own in self._spells.values() if own[-1].resolved_at is None]

    def latest(self, subject: Subject) -> Alert | None:
        return self._spells[subject][-1] if subject in self._spells else None

    def lasted_at(self, alert: Alert, after: float) -> float:
        """When it will have lasted for `after` seconds.

        Recent short spells count too, or a job that crashes every minute would never be told.
        Time for which a mirror was not read does not count, since the trouble may be over.
        """
        kind = KINDS[alert.kind]
        if not kind.waits:
            return alert.since
        window_start = alert.since - 2 * after
        earlier = sum(
            max(each.resolved_at - max(each.since, window_start), 0)
            for each in self._spells[alert.subject]
            if each.resolved_at is not None and each.resolved_at - each.since < after
        )
        at = alert.since + max(after - earlier, 0)
        is_unknown = kind.reads_state and self._state_known_at < min(at, self.now)
        return inf if is_unknown else at

    def is_over(self, subject: Subject, seconds: float) -> bool:
        """Whether it has stayed away for that long."""
        last = self.latest(subject)
        return last is None or (last.resolved_at or inf) + seconds <= self.now
