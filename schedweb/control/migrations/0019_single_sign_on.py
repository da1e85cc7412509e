from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('control', '0018_grants'),
    ]

    operations = [
        migrations.AddField(
            model_name='user',
            name='sso_subject',
            field=models.CharField(blank=True, db_default='', default='', editable=False, max_length=64),
        ),
        migrations.AddConstraint(
            model_name='user',
            constraint=models.UniqueConstraint(models.F('sso_subject'), condition=models.Q(('sso_subject', ''), _negated=True), name='user_sso_subject'),
        ),
    ]
