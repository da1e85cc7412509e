import django.db.models.deletion
from django.db import migrations, models


# The events from before the timeline are its first entries.
COPY_EVENTS = """
    INSERT INTO control_timelineentry (
        cluster_id, "index", seen_at, username, "count", "at", last_at, "type", kind, "object",
        summary, subjects, likeness, namespace, job_id, pool, node_id, node_ids, allocation_id,
        evaluation_id
    )
    SELECT
        e.cluster_id, c."index", first_at, '', "count", first_at, last_at, "type", reason,
        CASE
            WHEN SUBSTR("object", 1, 4) = 'job/' THEN SUBSTR("object", 5)
            WHEN SUBSTR("object", 1, 5) = 'node/' THEN SUBSTR("object", 6)
            ELSE COALESCE(reservation, "object")
        END,
        message, 1, fingerprint,
        CASE WHEN reservation IS NULL THEN namespace ELSE '/reservations' END,
        COALESCE(job_id, reservation), '', node_id, '', COALESCE(allocation_id, ''), evaluation_id
    FROM control_event e JOIN control_cluster c ON c.id = e.cluster_id
    ORDER BY e.id
"""


class Migration(migrations.Migration):

    dependencies = [
        ('control', '0013_shared_job_text'),
    ]

    operations = [
        migrations.CreateModel(
            name='Sample',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('namespace', models.TextField(blank=True, help_text='Empty for a pool.')),
                ('name', models.TextField(blank=True, help_text='Empty for the whole cluster.')),
                ('at', models.FloatField()),
                ('until', models.FloatField(blank=True, help_text='Empty while they hold.', null=True)),
                ('missing', models.BigIntegerField()),
                ('data', models.TextField()),
                ('cluster', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to='control.cluster')),
            ],
            options={
                'indexes': [models.Index(fields=['cluster', 'namespace', 'name', 'at'], name='sample_series')],
                'constraints': [models.UniqueConstraint(condition=models.Q(('until__isnull', True)), fields=('cluster', 'namespace', 'name'), name='sample_current')],
            },
        ),
        migrations.CreateModel(
            name='TimelineEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('index', models.BigIntegerField(help_text='Of the write, which the journal has.')),
                ('at', models.FloatField()),
                ('seen_at', models.FloatField(help_text='When it was written. In a mirror that is after `at`.')),
                ('last_at', models.FloatField()),
                ('count', models.BigIntegerField(default=1)),
                ('username', models.TextField(blank=True, verbose_name='user')),
                ('type', models.TextField(choices=[('Normal', 'Normal'), ('Warning', 'Warning')])),
                ('kind', models.TextField()),
                ('object', models.TextField()),
                ('summary', models.TextField()),
                ('subjects', models.BigIntegerField(default=1, help_text='How many things it is about.')),
                ('likeness', models.TextField(help_text='Close entries that share it are shown as one.')),
                ('spell', models.TextField(blank=True, help_text='Retries share it.', null=True)),
                ('namespace', models.TextField(blank=True)),
                ('job_id', models.TextField(blank=True, null=True, verbose_name='job or reservation')),
                ('pool', models.TextField(blank=True)),
                ('node_id', models.TextField(blank=True, null=True, verbose_name='node')),
                ('node_ids', models.TextField(blank=True, help_text='Between newlines, if node is *.')),
                ('allocation_id', models.TextField(blank=True, verbose_name='allocation')),
                ('evaluation_id', models.TextField(blank=True, verbose_name='evaluation')),
                ('cluster', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to='control.cluster')),
            ],
            options={
                'verbose_name_plural': 'timeline',
                'indexes': [models.Index(fields=['cluster', 'at'], name='timeline_by_time'), models.Index(condition=models.Q(('job_id__isnull', False)), fields=['cluster', 'job_id', 'at'], name='timeline_by_job_id'), models.Index(condition=models.Q(('node_id__isnull', False)), fields=['cluster', 'node_id', 'at'], name='timeline_by_node_id')],
                'constraints': [models.UniqueConstraint(condition=models.Q(('spell__isnull', False)), fields=('cluster', 'spell'), name='timeline_spell')],
            },
        ),
        migrations.RunSQL([COPY_EVENTS], migrations.RunSQL.noop),
    ]
