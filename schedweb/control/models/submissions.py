"""The forms that have been sent, so that one which is sent again is not acted on again."""

from django.db import models


class Submission(models.Model):
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.FloatField(db_index=True)
    sealed_answer = models.TextField(blank=True, help_text="Empty until the action has ended.")

    class Meta:
        verbose_name = "form submission"

    def __str__(self) -> str:
        return self.digest[:8]
