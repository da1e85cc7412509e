"""The names that stand in for those which a reader must not learn."""

from dataclasses import dataclass, field
from hashlib import blake2b

from schedweb.domain.job import ANONYMOUS, JobKey
from schedweb.domain.scope import Scope


@dataclass(frozen=True, slots=True)
class Aliases:
    """An alias is a keyed hash: the same at every request, and no help in guessing the name."""

    scope: Scope
    _key: bytes = field(repr=False)

    @classmethod
    def for_scope(cls, scope: Scope, secret: str) -> "Aliases":
        return cls(scope, blake2b(f"aliases {scope!r} {secret}".encode()).digest())

    def of(self, *names: str) -> str:
        """The empty name stays empty."""
        if not any(names):
            return ""
        text = "\0".join(names).encode(errors="replace")
        return ANONYMOUS + blake2b(text, key=self._key, digest_size=8).hexdigest()

    def hides(self, key: JobKey) -> bool:
        return key.namespace not in self.scope

    def job(self, key: JobKey) -> JobKey:
        """Reservations belong to the cluster, so each of their keys has an alias."""
        if key.is_reservation:
            return JobKey.of_reservation(self.of(key.id))
        return JobKey(self.of(key.namespace), self.of(*key)) if self.hides(key) else key
