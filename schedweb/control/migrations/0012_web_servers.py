from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('control', '0011_journal'),
    ]

    operations = [
        migrations.CreateModel(
            name='WebServer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField(unique=True)),
                ('listening_since', models.FloatField(help_text='Its start, or when it last may have lost one.')),
                ('heard_until', models.FloatField()),
            ],
        ),
        # The one row that all web servers shared.
        migrations.RunSQL('DELETE FROM control_processheartbeat WHERE id = 2', migrations.RunSQL.noop),
    ]
