import json
from typing import Any

from django.db import migrations, models


def drop_copied_roles(apps: Any, schema_editor: Any) -> None:
    """A maker's roles in a fork were copies, which outlived the roles in its source."""
    clusters = apps.get_model("control", "Cluster").objects.using(schema_editor.connection.alias)
    for fork in clusters.exclude(forked_by=None):
        maker = fork.forked_by
        maker.clusters.remove(fork)
        kept = [g for g in json.loads(maker.grant_data or "[]") if g["cluster"] != fork.name]
        maker.grant_data = json.dumps(kept, separators=(",", ":")) if kept else ""
        maker.save(update_fields=["grant_data"])
        if not clusters.filter(name__in=fork.forked_from.split(), pk__lt=fork.pk).exists():
            clusters.filter(pk=fork.pk).update(forked_from="")


class Migration(migrations.Migration):

    dependencies = [
        ('control', '0021_forked_by'),
    ]

    operations = [
        migrations.AlterField(
            model_name='cluster',
            name='forked_from',
            field=models.TextField(db_default='', default='', editable=False, help_text="The clusters in which its maker's roles also hold here, separated by spaces."),
        ),
        migrations.RunPython(drop_copied_roles, migrations.RunPython.noop),
    ]
