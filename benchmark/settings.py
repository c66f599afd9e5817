"""The base of every value that users configure."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from benchmark.errors import BenchmarkError, unknown


class Settings(BaseModel):
    """Frozen and validated. An unknown key is an error, so no option is read and ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str = "") -> Self:
        """Validate what a user wrote, and name the first fault in one line."""
        prefix = f"{owner}." if owner else ""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
        key = ".".join(part for part in fault["loc"] if isinstance(part, str))
        if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
            raise unknown("setting", prefix + key, (prefix + name for name in cls.model_fields))
        if fault["type"] == "missing":
            raise BenchmarkError(f"'{prefix}{key}' is missing. Give it a value.")
        reason = fault["msg"].removeprefix("Value error, ")
        raise BenchmarkError(f"Bad value {fault['input']!r} for '{prefix}{key}'. {reason}.")
