"""The base class of everything that users configure."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from benchmark.errors import BenchmarkError, unknown

Goal = Literal["targeted", "untargeted"]
"""To have each image classified as its target, or as anything but its label."""


class Settings(BaseModel):
    """Frozen and validated. An unknown key is an error, so no option is read and ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """Return each setting's default. A required setting has `...`."""
        return {name: ... if f.is_required() else f.default for name, f in cls.model_fields.items()}

    def non_defaults(self) -> dict[str, Any]:
        defaults, values = self.defaults(), self.model_dump()
        return {name: value for name, value in values.items() if value != defaults[name]}

    def non_default_settings(self) -> list[str]:
        """Return `name=value` for each setting that differs from its default."""
        return [f"{name}={value}" for name, value in self.non_defaults().items()]

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str = "") -> Self:
        """Validate a user's values. Raise a one-line error for the first invalid one."""
        prefix = f"{owner}." if owner else ""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
        key = ".".join(part for part in fault["loc"] if isinstance(part, str))
        if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
            raise unknown("setting", prefix + key, (prefix + name for name in cls.defaults()))
        if fault["type"] == "missing":
            raise BenchmarkError(f"'{prefix}{key}' is missing. Give it a value.")
        reason = fault["msg"].removeprefix("Value error, ")
        raise BenchmarkError(f"Bad value {fault['input']!r} for '{prefix}{key}'. {reason}.")
