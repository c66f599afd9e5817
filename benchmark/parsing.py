"""Settings as they are typed: `--set logits.steps=20`, and `logits@steps=20` in a row's name."""

import re
import tomllib
from datetime import date, time
from typing import Any

from benchmark.errors import BenchmarkError


def parse_override(text: str) -> dict[str, Any]:
    key, equals, literal = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise BenchmarkError(f"--set '{text}' isn't KEY=VALUE. Write it like logits.steps=20.")
    table, _, name = key.rpartition(".")
    return {table: {name: _value(literal)}} if table else {name: _value(literal)}


def split_name(name: str) -> tuple[str, list[str]]:
    """Split `lfaa@k=2,smooth=false` into the attack `lfaa` and that row's two settings."""
    base, *rest = re.split(r"@(?=\w+=)", name, maxsplit=1)
    return base, [setting for text in rest for setting in re.split(r",(?=\w+=)", text)]


def base_of(name: str) -> str:
    return split_name(name)[0]


def settings_of(name: str) -> dict[str, Any]:
    settings = {}
    for key, _, literal in (setting.partition("=") for setting in split_name(name)[1]):
        if key in settings:
            raise BenchmarkError(f"{name} gives '{key}' twice. Repeat the name for each value.")
        settings[key] = _value(literal)
    return settings


def _value(literal: str) -> Any:
    try:
        value = tomllib.loads(f"value = {literal}")["value"]
    except tomllib.TOMLDecodeError:
        return literal  # A word needs no quotes.
    # TOML would take the rows 10:20 for a time of day.
    return literal if isinstance(value, date | time) else value
