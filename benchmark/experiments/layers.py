"""Merging the layers that a Protocol is resolved from, so that nothing a user wrote is ignored."""

from collections.abc import Sequence
from typing import Any

from benchmark.data.sets import BUILT_IN
from benchmark.errors import BenchmarkError, unknown
from benchmark.experiments.files import Layer
from benchmark.experiments.protocol import Protocol


def merged_fields(layers: Sequence[Layer]) -> Layer:
    """All but the tables of settings. A later layer overrides an earlier one."""
    return {
        key: value
        for layer in layers
        for key, value in layer.items()
        if key in Protocol.model_fields or not isinstance(value, dict)
    }


def merged_table(layers: Sequence[Layer], *names: str) -> dict[str, Any]:
    tables = (layer.get(name) for layer in layers for name in names)
    return {k: v for table in tables if isinstance(table, dict) for k, v in table.items()}


def without_our_limits(ours: Sequence[Layer], theirs: Sequence[Layer]) -> list[Layer]:
    """A profile's or a built-in experiment's choice of rows is meant for its own image set."""
    default, chosen = merged_fields(ours).get("data"), merged_fields(theirs).get("data")
    if default is None or chosen in (None, default):
        return [*ours]
    return [*ours, {"images": None} if chosen in BUILT_IN else {"images": None, "max_images": None}]


def rows_within_limit(protocol: Protocol, layers: Sequence[Layer]) -> str | None:
    """Its `images`, cut short if a later layer than theirs sets `max_images`."""
    last = next((layer for layer in reversed(layers) if {"images", "max_images"} & {*layer}), {})
    if protocol.images is None or protocol.max_images is None or "images" in last:
        return protocol.images
    rows = protocol.rows
    return f"{rows.start}:{min(rows.stop, rows.start + protocol.max_images)}"


def refuse_conflicts(typed: Sequence[Layer]) -> None:
    seen: dict[str, Any] = {}
    for layer in typed:
        for key, value in layer.items():
            entries = value.items() if isinstance(value, dict) else [("", value)]
            for name, entry in ((f"{key}.{k}" if k else key, v) for k, v in entries):
                if str(seen.setdefault(name, entry)) != str(entry):
                    raise BenchmarkError(
                        f"'{name}' is given as both {seen[name]} and {entry}, and takes one value. "
                        "Run the command once for each."
                    )


def refuse_stray_tables(layers: Sequence[Layer], known: Sequence[str]) -> None:
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, dict) and key not in known:
                raise unknown("attack or defense to configure", key, dict.fromkeys(known))
