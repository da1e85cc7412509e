"""The tables and columns that a backup holds."""

from django.db.migrations.state import ProjectState
from django.db.models import Model

ENCRYPTED_PREFIX = "sealed_"  # of the name of a column that `control.encryption` fills

_NOT_KEPT = (
    "django_session",  # restoring it would undo a sign-out
    "control_signinlink",  # or make a used link work again
    "control_processheartbeat",  # or report a worker that is gone
    "control_pulse",  # the same table in a database of 0.1.0
)


def kept_tables(schema: ProjectState) -> dict[str, type[Model]]:
    return {
        model._meta.db_table: model
        for model in schema.apps.get_models(include_auto_created=True)
        if model._meta.db_table not in _NOT_KEPT
    }


def kept_columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.local_concrete_fields]
