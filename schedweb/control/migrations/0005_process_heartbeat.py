from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("control", "0004_resume_rollouts")]

    operations = [
        migrations.RenameModel("Pulse", "ProcessHeartbeat"),
        migrations.RenameField("cluster", "tally", "totals"),
    ]
