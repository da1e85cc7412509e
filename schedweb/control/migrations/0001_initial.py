import django.contrib.auth.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "username",
                    models.CharField(
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("operator", "Operator"),
                            ("admin", "Admin"),
                            ("machine", "Machine"),
                        ],
                        default="viewer",
                        max_length=16,
                    ),
                ),
                ("is_active", models.BooleanField(default=True, verbose_name="active")),
                (
                    "is_limited",
                    models.BooleanField(
                        default=False,
                        help_text="Sees only the clusters named here.",
                        verbose_name="limited",
                    ),
                ),
            ],
            options={
                "ordering": ["username"],
            },
        ),
        migrations.CreateModel(
            name="Allocation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("create_index", models.BigIntegerField()),
                ("modify_index", models.BigIntegerField()),
                ("modified_at", models.FloatField()),
                ("namespace", models.TextField()),
                ("job_id", models.TextField(verbose_name="job")),
                ("allocation_id", models.TextField(verbose_name="allocation id")),
                ("name", models.TextField()),
                ("group", models.TextField()),
                ("node_id", models.TextField(verbose_name="node id")),
                (
                    "node_name",
                    models.TextField(
                        help_text="The node's name when this was placed.", verbose_name="node"
                    ),
                ),
                ("evaluation_id", models.TextField(blank=True, verbose_name="evaluation")),
                ("version", models.BigIntegerField()),
                (
                    "desired",
                    models.TextField(
                        choices=[("run", "run"), ("stop", "stop"), ("evict", "evict")]
                    ),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("pending", "pending"),
                            ("running", "running"),
                            ("complete", "complete"),
                            ("failed", "failed"),
                            ("lost", "lost"),
                            ("unknown", "unknown"),
                        ]
                    ),
                ),
                (
                    "is_history",
                    models.BooleanField(help_text="It can no longer bear on any decision."),
                ),
                ("data", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.FloatField(db_index=True)),
                (
                    "username",
                    models.TextField(
                        blank=True, help_text="Empty for the command line.", verbose_name="user"
                    ),
                ),
                ("cluster_name", models.TextField(blank=True, verbose_name="cluster")),
                ("action", models.TextField()),
                ("target", models.TextField(blank=True)),
                ("detail", models.TextField(blank=True)),
            ],
            options={
                "verbose_name_plural": "audit trail",
            },
        ),
        migrations.CreateModel(
            name="Blob",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.TextField()),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Cluster",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=63, unique=True)),
                (
                    "mode",
                    models.TextField(
                        choices=[
                            ("simulated", "simulated"),
                            ("reported", "reported"),
                            ("mirror", "mirror"),
                        ],
                        default="simulated",
                    ),
                ),
                ("policy_data", models.TextField(default="{}")),
                (
                    "policy_index",
                    models.BigIntegerField(default=0, help_text="When the policy last changed."),
                ),
                (
                    "is_default",
                    models.BooleanField(
                        default=False,
                        help_text="Nomad's clients get this cluster when they name no region.",
                    ),
                ),
                (
                    "heartbeat_ttl",
                    models.FloatField(
                        blank=True,
                        help_text="Seconds of silence after which a node is marked down.",
                        null=True,
                    ),
                ),
                (
                    "retention_days",
                    models.FloatField(
                        default=7,
                        help_text="How long evaluations, events and ended allocations are kept.",
                    ),
                ),
                ("created_at", models.FloatField()),
                (
                    "index",
                    models.BigIntegerField(
                        default=0, help_text="Raised by every write but a heartbeat."
                    ),
                ),
                (
                    "stamp",
                    models.TextField(
                        default="", help_text="Unique to the write that made this index."
                    ),
                ),
                (
                    "horizon",
                    models.BigIntegerField(
                        default=0,
                        help_text="A snapshot older than this has missed rows that are now pruned.",
                    ),
                ),
                (
                    "due_at",
                    models.FloatField(
                        blank=True, help_text="When the next timer is due.", null=True
                    ),
                ),
                ("lease_holder", models.TextField(blank=True, default="")),
                ("lease_until", models.FloatField(default=0)),
                (
                    "tally",
                    models.TextField(
                        default="{}", editable=False, help_text="Totals, for the metrics."
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="DecisionRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("evaluation_id", models.TextField(verbose_name="evaluation")),
                ("digests", models.TextField(blank=True, help_text="Of the blobs that it needs.")),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Deployment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("create_index", models.BigIntegerField()),
                ("modify_index", models.BigIntegerField()),
                ("modified_at", models.FloatField()),
                ("namespace", models.TextField()),
                ("job_id", models.TextField(verbose_name="job")),
                ("deployment_id", models.TextField(verbose_name="deployment id")),
                ("version", models.BigIntegerField()),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("running", "running"),
                            ("paused", "paused"),
                            ("successful", "successful"),
                            ("failed", "failed"),
                            ("cancelled", "cancelled"),
                        ]
                    ),
                ),
                ("created_at", models.FloatField()),
                ("data", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("create_index", models.BigIntegerField()),
                ("modify_index", models.BigIntegerField()),
                ("modified_at", models.FloatField()),
                ("namespace", models.TextField()),
                ("job_id", models.TextField(verbose_name="job")),
                ("evaluation_id", models.TextField(verbose_name="evaluation id")),
                (
                    "job_type",
                    models.TextField(blank=True, help_text='A job\'s type, or "reservation".'),
                ),
                ("priority", models.IntegerField()),
                ("trigger", models.TextField(help_text="Nomad's name for what asked for it.")),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("pending", "pending"),
                            ("blocked", "blocked"),
                            ("complete", "complete"),
                            ("failed", "failed"),
                            ("canceled", "canceled"),
                        ]
                    ),
                ),
                ("created_at", models.FloatField()),
                (
                    "queued_at",
                    models.FloatField(help_text="Its age in the queue. Woken work keeps its own."),
                ),
                (
                    "due_at",
                    models.FloatField(
                        blank=True, help_text="It must not run before this.", null=True
                    ),
                ),
                (
                    "backoff_until",
                    models.FloatField(
                        blank=True,
                        help_text="Until this it runs only if nothing else is due.",
                        null=True,
                    ),
                ),
                (
                    "starts",
                    models.IntegerField(default=0, help_text="Attempts after a worker had died."),
                ),
                (
                    "previous_id",
                    models.TextField(
                        blank=True, help_text="The one that left this.", verbose_name="previous"
                    ),
                ),
                (
                    "blocked_id",
                    models.TextField(
                        blank=True, help_text="The one that this left.", verbose_name="blocked"
                    ),
                ),
                ("decided_at", models.FloatField(blank=True, null=True)),
                (
                    "seconds",
                    models.FloatField(blank=True, help_text="How long deciding took.", null=True),
                ),
                (
                    "version",
                    models.BigIntegerField(
                        blank=True, help_text="Of the job, as decided.", null=True
                    ),
                ),
                ("deployment_id", models.TextField(blank=True, verbose_name="deployment")),
                ("fits", models.BooleanField(blank=True, null=True)),
                ("wanted", models.BigIntegerField(default=0)),
                (
                    "placed",
                    models.BigIntegerField(
                        default=0, help_text="Of those wanted, how many have a place."
                    ),
                ),
                ("placements", models.IntegerField(default=0, help_text="New allocations.")),
                ("evictions", models.IntegerField(default=0)),
                ("summary", models.TextField(blank=True)),
                ("cause", models.TextField(blank=True, help_text="Why it failed or was canceled.")),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("type", models.TextField(choices=[("Normal", "Normal"), ("Warning", "Warning")])),
                ("reason", models.TextField()),
                ("object", models.TextField()),
                ("message", models.TextField()),
                ("count", models.BigIntegerField(default=1)),
                ("first_at", models.FloatField()),
                ("last_at", models.FloatField()),
                ("fingerprint", models.TextField(help_text="Repeats share it.")),
                ("namespace", models.TextField(blank=True)),
                ("job_id", models.TextField(blank=True, null=True, verbose_name="job")),
                ("node_id", models.TextField(blank=True, null=True, verbose_name="node")),
                (
                    "allocation_id",
                    models.TextField(blank=True, null=True, verbose_name="allocation"),
                ),
                ("reservation", models.TextField(blank=True, null=True)),
                ("evaluation_id", models.TextField(blank=True, verbose_name="evaluation")),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("create_index", models.BigIntegerField()),
                ("modify_index", models.BigIntegerField()),
                ("modified_at", models.FloatField()),
                ("namespace", models.TextField()),
                ("job_id", models.TextField(verbose_name="job")),
                ("name", models.TextField(blank=True)),
                (
                    "type",
                    models.TextField(
                        choices=[
                            ("service", "service"),
                            ("batch", "batch"),
                            ("system", "system"),
                            ("sysbatch", "sysbatch"),
                        ]
                    ),
                ),
                ("priority", models.IntegerField()),
                ("version", models.BigIntegerField()),
                ("stopped", models.BooleanField()),
                ("parent_id", models.TextField(blank=True, verbose_name="parent")),
                ("submitted_at", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="JobVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("create_index", models.BigIntegerField()),
                ("modify_index", models.BigIntegerField()),
                ("modified_at", models.FloatField()),
                ("namespace", models.TextField()),
                ("job_id", models.TextField(verbose_name="job")),
                ("version", models.BigIntegerField()),
                ("stable", models.BooleanField()),
                ("stopped", models.BooleanField()),
                ("submitted_at", models.FloatField()),
                (
                    "submitted_by",
                    models.TextField(blank=True, help_text="Empty if the scheduler made it."),
                ),
                ("data", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Node",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("create_index", models.BigIntegerField()),
                ("modify_index", models.BigIntegerField()),
                ("modified_at", models.FloatField()),
                ("node_id", models.TextField(verbose_name="node id")),
                ("name", models.TextField()),
                ("datacenter", models.TextField()),
                ("pool", models.TextField()),
                ("node_class", models.TextField(blank=True, verbose_name="class")),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("ready", "ready"),
                            ("down", "down"),
                            ("initializing", "initializing"),
                            ("disconnected", "disconnected"),
                        ]
                    ),
                ),
                (
                    "state",
                    models.TextField(help_text='"ready", or the reason that it takes no work.'),
                ),
                ("heartbeat_at", models.FloatField(blank=True, null=True)),
                ("heartbeat_due", models.FloatField(blank=True, null=True)),
                ("data", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="Reservation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("create_index", models.BigIntegerField()),
                ("modify_index", models.BigIntegerField()),
                ("modified_at", models.FloatField()),
                ("name", models.TextField()),
                (
                    "phase",
                    models.TextField(
                        choices=[
                            ("pending", "pending"),
                            ("available", "available"),
                            ("succeeded", "succeeded"),
                            ("failed", "failed"),
                        ]
                    ),
                ),
                ("is_placeholder", models.BooleanField(help_text="Held by a waiting gang.")),
                ("created_at", models.FloatField()),
                (
                    "message",
                    models.TextField(blank=True, db_default="", help_text="From the last attempt."),
                ),
                (
                    "evaluation_id",
                    models.TextField(blank=True, db_default="", verbose_name="evaluation"),
                ),
                ("data", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="SignInLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.FloatField()),
            ],
            options={
                "verbose_name": "sign-in link",
            },
        ),
        migrations.CreateModel(
            name="Sweep",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "target",
                    models.TextField(help_text="The attribute, as a constraint would name it."),
                ),
                ("username", models.TextField(blank=True, verbose_name="user")),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("queued", "queued"),
                            ("running", "running"),
                            ("complete", "complete"),
                            ("cancelled", "cancelled"),
                            ("failed", "failed"),
                        ],
                        default="queued",
                    ),
                ),
                ("cause", models.TextField(blank=True, help_text="Why it failed.")),
                ("data", models.TextField(editable=False)),
                ("created_at", models.FloatField()),
                (
                    "attended_at",
                    models.FloatField(help_text="When it was last worked on, or ended."),
                ),
                ("seconds", models.FloatField(default=0, help_text="Spent on it by workers.")),
                (
                    "first_index",
                    models.BigIntegerField(help_text="The cluster's, when it was asked for."),
                ),
                (
                    "last_index",
                    models.BigIntegerField(help_text="The cluster's, for the last loss tried."),
                ),
                ("lease_holder", models.TextField(blank=True)),
                ("lease_until", models.FloatField(default=0)),
                (
                    "starts",
                    models.IntegerField(
                        default=0, help_text="Turns begun since it last made progress."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=100)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("operator", "Operator"),
                            ("admin", "Admin"),
                            ("machine", "Machine"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "prefix",
                    models.CharField(help_text="Enough to tell it from the others.", max_length=16),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.FloatField()),
                ("expires_at", models.FloatField(blank=True, null=True)),
                ("revoked_at", models.FloatField(blank=True, null=True)),
                (
                    "last_used_at",
                    models.FloatField(blank=True, help_text="To the nearest minute.", null=True),
                ),
            ],
            options={
                "verbose_name": "API token",
            },
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.TextField(
                        choices=[("node", "node"), ("job", "job"), ("waiting", "waiting")]
                    ),
                ),
                ("namespace", models.TextField(blank=True)),
                ("name", models.TextField()),
                ("modify_index", models.BigIntegerField()),
                ("modified_at", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="Waiting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("create_index", models.BigIntegerField()),
                ("modify_index", models.BigIntegerField()),
                ("modified_at", models.FloatField()),
                ("namespace", models.TextField()),
                ("job_id", models.TextField(verbose_name="job")),
                ("priority", models.IntegerField()),
                ("since", models.FloatField()),
                ("evaluation_id", models.TextField(blank=True, verbose_name="last attempt")),
                ("data", models.TextField()),
            ],
            options={
                "verbose_name": "waiting work",
                "verbose_name_plural": "waiting work",
            },
        ),
        migrations.CreateModel(
            name="WhatIf",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("what_if_id", models.CharField(max_length=36, unique=True)),
                (
                    "borrowed",
                    models.BooleanField(default=False, help_text="Another user wrote its changes."),
                ),
                ("asked_at", models.FloatField()),
                ("index", models.BigIntegerField(help_text="The cluster's, when it was asked.")),
                ("title", models.TextField()),
                ("summary", models.TextField()),
                ("safe", models.BooleanField()),
                ("packed_steps", models.BinaryField()),
                ("packed_outcome", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Mirror",
            fields=[
                (
                    "cluster",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="mirror",
                        serialize=False,
                        to="control.cluster",
                    ),
                ),
                ("address", models.TextField()),
                ("region", models.TextField(blank=True)),
                ("sealed_token", models.TextField(blank=True, editable=False)),
                ("ca_cert", models.TextField(blank=True)),
                ("ca_path", models.TextField(blank=True)),
                ("client_cert", models.TextField(blank=True)),
                ("client_key", models.TextField(blank=True)),
                ("tls_server_name", models.TextField(blank=True)),
                ("skip_verify", models.BooleanField(default=False)),
                (
                    "interval",
                    models.IntegerField(default=30, help_text="Seconds between refreshes."),
                ),
                (
                    "cursor",
                    models.TextField(
                        default="{}", help_text="Nomad's indexes at the last success."
                    ),
                ),
                ("due_at", models.FloatField(default=0)),
                ("lease_holder", models.TextField(blank=True)),
                ("lease_until", models.FloatField(default=0)),
                ("progress", models.TextField(blank=True)),
                ("succeeded_at", models.FloatField(blank=True, null=True)),
                ("failed_at", models.FloatField(blank=True, null=True)),
                (
                    "failure",
                    models.TextField(blank=True, help_text="Why the last failed refresh failed."),
                ),
                (
                    "warnings",
                    models.JSONField(
                        default=list, help_text="What the last success could not see."
                    ),
                ),
            ],
            options={
                "base_manager_name": "objects",
            },
        ),
        migrations.AddConstraint(
            model_name="cluster",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_default", True)), fields=("is_default",), name="one_default"
            ),
        ),
        migrations.AddField(
            model_name="blob",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="allocation",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="clusters",
            field=models.ManyToManyField(blank=True, related_name="users", to="control.cluster"),
        ),
        migrations.AddField(
            model_name="decisionrecord",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="deployment",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="evaluation",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="event",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="jobversion",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="node",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="reservation",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="signinlink",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sign_in_links",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="sweep",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tokens",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="tombstone",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="waiting",
            name="cluster",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="whatif",
            name="cluster",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="control.cluster"
            ),
        ),
        migrations.AddField(
            model_name="whatif",
            name="user",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="blob",
            constraint=models.UniqueConstraint(fields=("cluster", "digest"), name="blob_key"),
        ),
        migrations.AddIndex(
            model_name="allocation",
            index=models.Index(fields=["cluster", "modify_index"], name="allocation_changes"),
        ),
        migrations.AddIndex(
            model_name="allocation",
            index=models.Index(fields=["cluster", "job_id"], name="allocation_by_job"),
        ),
        migrations.AddIndex(
            model_name="allocation",
            index=models.Index(fields=["cluster", "node_id"], name="allocation_by_node"),
        ),
        migrations.AddConstraint(
            model_name="allocation",
            constraint=models.UniqueConstraint(
                fields=("cluster", "allocation_id"), name="allocation_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="decisionrecord",
            constraint=models.UniqueConstraint(
                fields=("cluster", "evaluation_id"), name="record_key"
            ),
        ),
        migrations.AddIndex(
            model_name="deployment",
            index=models.Index(fields=["cluster", "modify_index"], name="deployment_changes"),
        ),
        migrations.AddIndex(
            model_name="deployment",
            index=models.Index(fields=["cluster", "job_id"], name="deployment_by_job"),
        ),
        migrations.AddConstraint(
            model_name="deployment",
            constraint=models.UniqueConstraint(
                fields=("cluster", "deployment_id"), name="deployment_key"
            ),
        ),
        migrations.AddIndex(
            model_name="evaluation",
            index=models.Index(fields=["status", "cluster", "job_id"], name="evaluation_queue"),
        ),
        migrations.AddIndex(
            model_name="evaluation",
            index=models.Index(fields=["cluster", "job_id"], name="evaluation_by_job"),
        ),
        migrations.AddIndex(
            model_name="evaluation",
            index=models.Index(fields=["cluster", "create_index"], name="evaluation_by_age"),
        ),
        migrations.AddConstraint(
            model_name="evaluation",
            constraint=models.UniqueConstraint(
                fields=("cluster", "evaluation_id"), name="evaluation_key"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["cluster", "last_at"], name="event_timeline"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("job_id__isnull", False)),
                fields=["cluster", "job_id"],
                name="event_by_job_id",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("node_id__isnull", False)),
                fields=["cluster", "node_id"],
                name="event_by_node_id",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("allocation_id__isnull", False)),
                fields=["cluster", "allocation_id"],
                name="event_by_allocation_id",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("reservation__isnull", False)),
                fields=["cluster", "reservation"],
                name="event_by_reservation",
            ),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(fields=("cluster", "fingerprint"), name="event_key"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                fields=("cluster", "job_id", "namespace"), name="job_key"
            ),
        ),
        migrations.AddIndex(
            model_name="jobversion",
            index=models.Index(fields=["cluster", "modify_index"], name="job_version_changes"),
        ),
        migrations.AddConstraint(
            model_name="jobversion",
            constraint=models.UniqueConstraint(
                fields=("cluster", "job_id", "namespace", "version"), name="job_version_key"
            ),
        ),
        migrations.AddIndex(
            model_name="node",
            index=models.Index(fields=["cluster", "modify_index"], name="node_changes"),
        ),
        migrations.AddIndex(
            model_name="node",
            index=models.Index(
                condition=models.Q(("heartbeat_due__isnull", False)),
                fields=["heartbeat_due"],
                name="node_heartbeats",
            ),
        ),
        migrations.AddConstraint(
            model_name="node",
            constraint=models.UniqueConstraint(fields=("cluster", "node_id"), name="node_key"),
        ),
        migrations.AddIndex(
            model_name="reservation",
            index=models.Index(fields=["cluster", "modify_index"], name="reservation_changes"),
        ),
        migrations.AddConstraint(
            model_name="reservation",
            constraint=models.UniqueConstraint(fields=("cluster", "name"), name="reservation_key"),
        ),
        migrations.AddIndex(
            model_name="sweep",
            index=models.Index(fields=["cluster", "id"], name="sweep_list"),
        ),
        migrations.AddConstraint(
            model_name="sweep",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ("queued", "running"))),
                fields=("cluster", "target"),
                name="one_sweep_at_a_time",
            ),
        ),
        migrations.AddIndex(
            model_name="tombstone",
            index=models.Index(fields=["cluster", "modify_index"], name="tombstone_changes"),
        ),
        migrations.AddIndex(
            model_name="waiting",
            index=models.Index(fields=["cluster", "modify_index"], name="waiting_changes"),
        ),
        migrations.AddConstraint(
            model_name="waiting",
            constraint=models.UniqueConstraint(
                fields=("cluster", "job_id", "namespace"), name="waiting_key"
            ),
        ),
    ]
