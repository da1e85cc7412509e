"""When a failed allocation is replaced."""

from schedweb.domain.allocation import Allocation, Reschedule
from schedweb.domain.job import ReschedulePolicy

_REMEMBERED = 5  # earlier failures, under a policy with no limit on attempts


def next_reschedule(allocation: Allocation, policy: ReschedulePolicy | None) -> Reschedule | None:
    """This failure and the delay that it earns, or None if its attempts are used up."""
    if policy is None:
        return None
    failed_at = allocation.ended_at or allocation.unknown_since or allocation.created_at
    recent = [r for r in allocation.reschedules if failed_at - r.at < policy.interval]
    if not policy.unlimited and len(recent) >= policy.attempts:
        return None
    delay = _delay(allocation.reschedules, policy, failed_at)
    return Reschedule(failed_at + delay, allocation.node_id, delay)


def history(
    allocation: Allocation, policy: ReschedulePolicy | None, latest: Reschedule
) -> tuple[Reschedule, ...]:
    """What the replacement must know of the failures before it."""
    if policy is None or policy.unlimited:
        return (*allocation.reschedules[-_REMEMBERED:], latest)
    return (*(r for r in allocation.reschedules if latest.at - r.at <= policy.interval), latest)


def _delay(earlier: tuple[Reschedule, ...], policy: ReschedulePolicy, failed_at: float) -> float:
    if not earlier or policy.delay_function == "constant":
        return policy.delay
    last = earlier[-1].delay
    if policy.delay_function == "exponential":
        delay = 2 * last
    elif len(earlier) < 2 or (last == policy.delay and earlier[-2].delay == policy.max_delay):
        delay = policy.delay  # the series starts, or starts again, with two equal steps
    else:
        delay = last + earlier[-2].delay
    if 0 < policy.max_delay < delay:
        outlived_the_cap = failed_at - earlier[-1].at > policy.max_delay
        return policy.delay if outlived_the_cap else policy.max_delay
    return delay
