"""Scaling and dispatching jobs."""

from collections.abc import Mapping

from django import forms

from schedweb.domain.job import Parameterized


class ScaleForm(forms.Form):
    count = forms.IntegerField(min_value=0, widget=forms.NumberInput({"autofocus": True}))


class GroupScaleForm(ScaleForm):
    group = forms.CharField(required=False, help_text="Blank if the job has only one.")
    field_order = ["group"]


class DispatchForm(forms.Form):
    """A field for each thing that the job declares."""

    def __init__(self, data: Mapping[str, object] | None, declared: Parameterized) -> None:
        super().__init__(data)
        self.keys = (*declared.meta_required, *declared.meta_optional)
        for number, key in enumerate(self.keys):
            required = key in declared.meta_required
            self.fields[f"meta_{number}"] = forms.CharField(
                label=key, required=required, help_text="Required." if required else "Optional."
            )
        if declared.payload != "forbidden":
            self.fields["payload"] = forms.CharField(
                required=declared.payload == "required",
                help_text=f"{declared.payload.capitalize()}.",
                strip=False,
                widget=forms.Textarea({"rows": 6}),
            )

    def meta(self) -> dict[str, str]:
        values = (self.cleaned_data[f"meta_{number}"] for number in range(len(self.keys)))
        return {key: value for key, value in zip(self.keys, values, strict=True) if value}

    def payload(self) -> bytes:
        text: str = self.cleaned_data.get("payload", "")
        return text.replace("\r\n", "\n").encode()  # a browser sends every line's end as both
