"""People and machines, and the secrets by which they prove who they are."""

from functools import lru_cache
from typing import ClassVar

import msgspec
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models

from schedweb.control import clock
from schedweb.control.models.clusters import Cluster


class Role(models.TextChoices):
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"
    MACHINE = "machine"


class BoundNode(msgspec.Struct, frozen=True):
    """A node that a machine token may act for. `name` is its name when the token was made."""

    cluster: str
    id: str
    name: str

    def __str__(self) -> str:
        return f"{self.cluster}/{self.name}"

    def is_node(self, cluster: Cluster, node_id: str) -> bool:
        """An id comes from a name, so nodes of different clusters may share it."""
        return (self.cluster, self.id) == (cluster.name, node_id)


def bound_nodes(stored: str) -> list[BoundNode] | None:
    """Read `Token.node_data`. None stands for all nodes."""
    return msgspec.json.decode(stored, type=list[BoundNode]) if stored else None


EVERY_CLUSTER = "*"


class Grant(msgspec.Struct, frozen=True):
    """A role in one cluster or in all: in the namespaces that a name or glob matches, or with
    None in the whole cluster.
    """

    cluster: str
    namespace: str | None
    role: str

    def __str__(self) -> str:
        if self.namespace is None:
            return f"{self.role}@{self.cluster}"
        return f"{self.cluster}/{self.namespace}={self.role}"


@lru_cache(maxsize=256)
def _grants(stored: str) -> tuple[Grant, ...]:
    return msgspec.json.decode(stored, type=tuple[Grant, ...]) if stored else ()


class UserManager(BaseUserManager["User"]):
    def create_superuser(self, username: str, password: str | None = None) -> "User":
        """For `manage.py createsuperuser`."""
        user = self.model(username=username, role=Role.ADMIN)
        user.set_password(password)
        user.save()
        return user


class User(AbstractBaseUser):
    """What a user may do follows from their role and their grants: see `control.access`."""

    username = models.CharField(
        max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    is_active = models.BooleanField("active", default=True)
    # Not simply "has clusters": deleting a user's last cluster must not open all the others.
    is_limited = models.BooleanField(
        "limited", default=False, help_text="Sees only the clusters named here."
    )
    clusters = models.ManyToManyField(Cluster, blank=True, related_name="users")
    # Not a table, so that it is read with the user and costs no query.
    grant_data = models.TextField("namespaces", blank=True, default="", db_default="")
    # A digest of the provider's issuer and subject, for a user who came by single sign-on.
    sso_subject = models.CharField(
        max_length=64, blank=True, default="", db_default="", editable=False
    )
    session_generation = models.PositiveIntegerField(
        default=0, help_text="Raised to end all of the user's sessions."
    )

    objects: ClassVar[UserManager] = UserManager()

    # Set for a request that came with a token, which may allow less than the user may do.
    token_id: int | None = None
    token_role = ""
    token_expires_at: float | None = None
    token_nodes: list[BoundNode] | None = None
    token_namespaces: tuple[str, ...] = ()

    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]
        constraints = [
            models.UniqueConstraint(
                "sso_subject", condition=~models.Q(sso_subject=""), name="user_sso_subject"
            )
        ]

    @property
    def grants(self) -> tuple[Grant, ...]:
        return _grants(self.grant_data)

    @property
    def roles(self) -> list[str]:
        """Their own role and their grants, as single sign-on's settings write them."""
        limited = (f"{self.role}@{cluster.name}" for cluster in self.clusters.all())
        return [*(limited if self.is_limited else [self.role]), *map(str, self.grants)]

    @property
    def is_staff(self) -> bool:
        """Whether the user runs the whole site, with every cluster and user in it."""
        is_admin = self.role == Role.ADMIN and self.token_role in ("", Role.ADMIN)
        return is_admin and self.is_active and not (self.is_limited or self.token_namespaces)

    @property
    def is_superuser(self) -> bool:
        return self.is_staff

    def get_session_auth_hash(self) -> str:
        """Django ends any session that was started under another value of this."""
        return super().get_session_auth_hash() + str(self.session_generation or "")

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.is_staff

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_staff


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    role = models.CharField(max_length=16, choices=Role)
    prefix = models.CharField(max_length=16, help_text="Enough to tell it from the others.")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.FloatField()
    expires_at = models.FloatField(null=True, blank=True)
    revoked_at = models.FloatField(null=True, blank=True)
    last_used_at = models.FloatField(null=True, blank=True, help_text="To the nearest minute.")
    made_by = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="made",
        help_text="The token that made it. Revoking that revokes this.",
    )
    node_data = models.TextField("nodes", blank=True, default="", help_text="Blank for all.")
    namespace_data = models.TextField(
        "namespaces", blank=True, default="", db_default="", help_text="Blank for its user's."
    )

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name or f"{self.prefix}…"

    @property
    def nodes(self) -> list[BoundNode] | None:
        return bound_nodes(self.node_data)

    @property
    def namespaces(self) -> list[str] | None:
        return self.namespace_data.split() or None

    @property
    def reach(self) -> str:
        """The nodes of a machine token, or the namespaces that another is confined to, in words."""
        if self.role != Role.MACHINE:
            return ", ".join(self.namespaces or ())
        return ", ".join(map(str, self.nodes)) if self.nodes else "all nodes"

    @property
    def state(self) -> str:
        if self.revoked_at is not None:
            return "revoked"
        expired = self.expires_at is not None and self.expires_at <= clock.now()
        return "expired" if expired else "active"


class SignInLink(models.Model):
    """Deleted when it is used."""

    user = models.ForeignKey(User, models.CASCADE, related_name="sign_in_links")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.FloatField()

    class Meta:
        verbose_name = "sign-in link"

    def __str__(self) -> str:
        return f"sign-in link for {self.user}"
