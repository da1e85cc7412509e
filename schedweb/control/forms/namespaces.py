"""A namespace's quota and weight."""

from django import forms

from schedweb.control.forms.fields import amount_field
from schedweb.domain.job import MAX_AMOUNT
from schedweb.domain.namespace import LEAST_WEIGHT, MOST_WEIGHT, QUOTA_RESOURCES, Namespace, Quota
from schedweb.formats.inventory.quantities import SIZE, SPEED


class QuotaForm(forms.Form):
    cpu = amount_field(SPEED, label="CPU", required=False, example="no limit")
    memory = amount_field(SIZE, required=False, example="no limit")
    gpus = forms.IntegerField(
        label="GPUs",
        required=False,
        min_value=0,
        max_value=MAX_AMOUNT,
        widget=forms.NumberInput({"placeholder": "no limit"}),
    )
    weight = forms.FloatField(
        initial=1,
        min_value=LEAST_WEIGHT,
        max_value=MOST_WEIGHT,
        help_text="Under fair share, twice the weight is due twice the room.",
    )

    def given(self) -> dict[str, object]:
        limits = {name: self.cleaned_data[name] for name in QUOTA_RESOURCES}
        return {"quota": Quota(**limits), "weight": self.cleaned_data["weight"]}


class NewNamespaceForm(QuotaForm):
    field_order = ["name"]

    name = forms.CharField(max_length=128, help_text="Letters, digits and dashes.")


def quota_values(namespace: Namespace) -> dict[str, object]:
    """As `QuotaForm` shows them."""
    limits = {name: getattr(namespace.quota, name) for name in QUOTA_RESOURCES}
    return limits | {"weight": f"{namespace.weight:.15g}"}
