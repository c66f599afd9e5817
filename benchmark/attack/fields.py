"""Types for attacks' settings, each of which refuses values outside its range."""

from typing import Annotated

from pydantic import AfterValidator, Field


def _odd(value: int) -> int:
    if value % 2 == 0:
        raise ValueError("Input should be odd")
    return value


Steps = Annotated[int, Field(ge=1, le=100_000)]
Copies = Annotated[int, Field(ge=1, le=1000)]
Group = Annotated[int, Field(ge=1, le=20)]
"""A number of images that are attacked together. It can't exceed a shard's."""
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Odd = Annotated[int, Field(ge=1, le=255), AfterValidator(_odd)]
