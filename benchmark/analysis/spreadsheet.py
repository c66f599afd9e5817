"""CSV in which text stays text: a spreadsheet would run a cell such as `=cmd()` as a formula."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

GUARDED = r"^(?=[=+\-@\t\r'])"
"""Text that is escaped with a leading apostrophe. That includes text that starts with one."""


def to_csv(frame: pd.DataFrame) -> str:
    text = frame.select_dtypes(["string", "object"])
    guarded = {name: text[name].str.replace(GUARDED, "'", regex=True) for name in text}
    return str(frame.assign(**guarded).to_csv(index=False, lineterminator="\n"))


def read_csv(path: Path, types: Mapping[str, str]) -> pd.DataFrame:
    blanks = {name: [""] for name, kind in types.items() if kind == "float64"}
    frame = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=blanks)
    text = frame.select_dtypes("string")
    return frame.assign(**{name: text[name].str.removeprefix("'") for name in text})
