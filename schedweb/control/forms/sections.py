"""A long form, whose fields are grouped under headings."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from django import forms


class SectionedForm(forms.Form):
    SECTIONS: ClassVar[Mapping[str, Sequence[str]]]  # the names of the fields under each heading

    @property
    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [
            (title, [self[name] for name in names if name in self.fields])
            for title, names in self.SECTIONS.items()
        ]
