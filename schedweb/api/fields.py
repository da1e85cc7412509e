"""Fields for what callers send. In JSON, unlike in a form, a value must have the right type."""

import math
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, get_args

from django.http import QueryDict
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from schedweb.control import clock
from schedweb.formats import durations
from schedweb.formats.moments import LATEST_MOMENT
from schedweb.hcl.diagnostics import did_you_mean

Values = dict[str, Any]

LARGEST = 2**53 - 1  # every JSON reader holds it exactly


class Query(serializers.Serializer[None]):
    """Parameters in the URL. Those that it does not know are for the filters or the pager."""

    @classmethod
    def read(cls, data: object) -> Values:
        serializer = cls(data=data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


class Body(Query):
    """An object in a request's body. A misspelt field is refused, since it would have no effect."""

    default_error_messages = {"invalid": "Send a JSON object.", "null": "Send a JSON object."}

    def to_internal_value(self, data: Any) -> Any:
        unknown = [key for key in data if key not in self.fields] if isinstance(data, dict) else []
        if unknown:
            raise ValidationError({key[:100]: [self._no_such(key)] for key in unknown[:10]})
        if type(data) is dict:  # null leaves an optional field unset, unless it has a meaning there
            data = {key: v for key, v in data.items() if v is not None or self._takes_null(key)}
        return super().to_internal_value(data)

    def _takes_null(self, key: str) -> bool:
        return self.fields[key].required or self.fields[key].allow_null

    def _no_such(self, key: str) -> str:
        if meant := did_you_mean(key, self.fields):
            return f'There is no such field. Did you mean "{meant}"?'
        return f"There is no such field, only {', '.join(self.fields)}."


class Text(serializers.CharField):
    def __init__(self, max_length: int | None = 1024, **options: Any) -> None:
        super().__init__(max_length=max_length, trim_whitespace=False, **options)

    def to_internal_value(self, data: object) -> str:
        if not isinstance(data, str):
            raise ValidationError("This must be text.")
        return data


class Whole(serializers.IntegerField):
    def __init__(self, min_value: int = 0, max_value: int = LARGEST, **options: Any) -> None:
        super().__init__(min_value=min_value, max_value=max_value, **options)

    def to_internal_value(self, data: Any) -> int:
        if isinstance(data, str) and not _is_form(self.root):
            self.fail("invalid")
        return super().to_internal_value(data)


class Number(serializers.FloatField):
    def to_internal_value(self, data: object) -> float:
        if (number := _finite(data)) is None:
            self.fail("invalid")
        return number


class Flag(serializers.BooleanField):
    default_empty_html = serializers.empty

    def to_internal_value(self, data: Any) -> bool:
        if not isinstance(data, bool) and not _is_form(self.root):
            raise ValidationError("This must be true or false.")
        return super().to_internal_value(data)


class Word(serializers.ChoiceField):
    """One of some words, which may be given as a `Literal`."""

    def __init__(self, words: Any, **options: Any) -> None:
        super().__init__(get_args(words) or words, **options)

    def to_internal_value(self, data: object) -> str:
        if not isinstance(data, str) or data not in self.choices:
            raise ValidationError(f"This must be one of {', '.join(self.choices)}.")
        return data


@extend_schema_field({"type": ["string", "number"], "examples": ["15m"]})
class Duration(serializers.Field[float, object, float, None]):
    """Seconds, given as a number or as text such as "1h30m"."""

    def __init__(self, *, allow_zero: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.allow_zero = allow_zero

    def to_internal_value(self, data: object) -> float:
        try:
            seconds = durations.seconds(data) if isinstance(data, str) else _finite(data)
        except ValueError as error:
            raise ValidationError(str(error)) from None
        if seconds is None:
            raise ValidationError('Give seconds, or a duration such as "15m", "1h30m" or "7d".')
        if not 0 <= seconds <= durations.LONGEST_SECONDS or not (seconds or self.allow_zero):
            least = "zero or more" if self.allow_zero else "above zero"
            raise ValidationError(f"This must be {least}, and at most 100 years.")
        return seconds

    def to_representation(self, value: float) -> float:
        return value


class WholeDuration(Duration):
    def to_internal_value(self, data: object) -> int:
        if not (seconds := super().to_internal_value(data)).is_integer():
            raise ValidationError("This must be a whole number of seconds.")
        return int(seconds)


@extend_schema_field({"type": ["string", "number"], "examples": ["2030-01-31T12:00:00Z"]})
class Moment(serializers.Field[float, object, float, None]):
    """Seconds since the epoch, given as such or in RFC 3339."""

    def to_internal_value(self, data: object) -> float:
        moment = _number_or(data, _moment_in)
        if moment is None or not 0 <= moment <= LATEST_MOMENT:
            raise ValidationError(
                'Give seconds since 1970, or a time with its zone such as "2030-01-31T12:00:00Z".'
            )
        return moment


class Labels(serializers.DictField):
    """An object whose keys are checked as text too."""

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        for key in data if isinstance(data, Mapping) else ():
            Text().run_validation(key)
        return super().to_internal_value(data)


class Expiring(Body):
    """Reads either field as `expires_at`."""

    ttl = Duration(required=False, allow_null=True, help_text="How long from now it lasts.")
    expires_at = Moment(required=False, allow_null=True, help_text="Or when it ends.")

    def validate(self, given: Values) -> Values:
        if (ttl := given.pop("ttl", None)) is None:
            return given
        if given.get("expires_at") is not None:
            raise ValidationError({"ttl": "Give this or expires_at, not both."})
        return given | {"expires_at": clock.now() + ttl}


def _is_form(root: object) -> bool:
    return isinstance(getattr(root, "initial_data", None), QueryDict)


def _finite(data: object) -> float | None:
    if isinstance(data, bool) or not isinstance(data, int | float) or abs(data) > LARGEST:
        return None
    return None if math.isnan(data) else float(data)


def _number_or(data: object, read_text: Callable[[str], float | None]) -> float | None:
    if not isinstance(data, str):
        return _finite(data)
    try:
        return _finite(float(data))
    except ValueError:
        return read_text(data) if len(data) <= 100 else None


def _moment_in(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None
