"""The tables of a schema, and what a backup treats apart."""

from django.db.migrations.state import ProjectState
from django.db.models import Model

SEALED_PREFIX = "sealed_"  # of a column whose text `control.sealing` made

# Restoring these would undo a sign-out, revive a used link, or vouch for a worker that is gone.
_PASSING = ("django_session", "control_signinlink", "control_pulse")


def kept_tables(schema: ProjectState) -> dict[str, type[Model]]:
    return {
        model._meta.db_table: model
        for model in schema.apps.get_models(include_auto_created=True)
        if model._meta.db_table not in _PASSING
    }


def kept_columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.local_concrete_fields]
