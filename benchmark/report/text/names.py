"""What rows, models, classes and numbers are called, the same wherever they appear."""

import math
import re
from collections.abc import Iterable, Sequence

from benchmark.analysis.manifest import Manifest, ModelInfo, RowInfo
from benchmark.analysis.rates import Rate
from benchmark.analysis.verdicts import OUR_METHOD, is_texture
from benchmark.experiments.layout import Metric, Panel
from benchmark.experiments.protocol import NO_SURROGATE
from benchmark.parsing import base_of, settings_of, split_name

ABSENT = "n/a"
METRICS: dict[Metric, str] = {
    "tasr": "targeted success",
    "uasr": "untargeted success",
    "accuracy": "accuracy under attack",
    "asr_correct": "success on the images that were right when clean",
}
IN_WORDS = {
    r"width=(\d+)": "width {}",
    r"photos=(\d+)": "{:,} training photos",
    r"budget=(\d+)": "{:,} training crops",
    "pretrained=false": "trained from scratch",
}
"""The settings that a reader of the paper's tables meets, and what they are called there."""


def label(manifest: Manifest, row: RowInfo, inline: bool = True) -> str:
    """Return a row's title, with its own settings and the tags `ours` and `texture`."""
    attack, settings = split_name(row.attack)
    same_title = {base_of(r.attack) for r in manifest.rows if r.title == row.title}
    tags = [
        _own_settings(settings) if inline else "",
        "ours" if is_ours(row) else "",
        "texture" if is_texture(manifest, row) else "",
    ]
    title = row.title if len(same_title) == 1 else attack
    return f"{title} ({', '.join(filter(None, tags))})" if any(tags) else title


def _own_settings(settings: Sequence[str]) -> str:
    """Several stay as the user wrote them."""
    return _in_words(settings[0]) if len(settings) == 1 else ",".join(settings)


def _in_words(setting: str) -> str:
    for pattern, words in IN_WORDS.items():
        if match := re.fullmatch(pattern, setting):
            return words.format(*map(int, match.groups()))
    return setting


def entry(manifest: Manifest, row: RowInfo) -> str:
    """Return a row's label on a leaderboard, without the steps that were set to fit the passes."""
    given = next(choice.entry for choice in manifest.protocol.attacks if choice.name == row.attack)
    return label(manifest, row.model_copy(update={"attack": given or row.attack}))


def is_ours(row: RowInfo) -> bool:
    return base_of(row.attack) == OUR_METHOD


def variant(changes: Sequence[str]) -> str:
    """Abbreviate changed settings to the first. The notes list them all."""
    first = _in_words(changes[0]) if changes else ""
    return f"{first}, …" if len(changes) > 1 else first


def first_change(row: RowInfo) -> str:
    """Return the first changed setting that a row's label doesn't show, or an empty string."""
    return variant(unlabelled_settings(row)[:1])


def unlabelled_settings(row: RowInfo) -> list[str]:
    """Return the changed settings that a row's label doesn't show."""
    shown = (*(f"{setting}=" for setting in settings_of(row.attack)), "generator=texture")
    return [setting for setting in row.changed_settings if not setting.startswith(shown)]


def title(manifest: Manifest, name: str) -> str:
    """Return a model's title, with any settings that its name gives a defense."""
    info, settings = manifest.models[name], split_name(name.partition("+")[0])[1]
    return f"{info.title} ({','.join(settings)})" if info.backbone and settings else info.title


def model(manifest: Manifest, name: str) -> str:
    """Return a model's title and any backbone, or its name if two models have that title."""

    def full_title(name: str, info: ModelInfo) -> str:
        backbone = f" on {info.backbone}" if info.backbone and not info.reason else ""
        return title(manifest, name) + backbone

    titles = {other: full_title(other, info) for other, info in manifest.models.items()}
    return titles[name] if [*titles.values()].count(titles[name]) == 1 else name


def surrogate(manifest: Manifest, name: str) -> str:
    """Return a surrogate's title and, for a defense, its backbone."""
    return " + ".join(filter(None, [title(manifest, name), manifest.models[name].backbone]))


def model_variant(manifest: Manifest, name: str) -> list[str]:
    info = manifest.models[name]
    if original := manifest.protocol.stands_in_for(name):
        return [f"stand-in for {manifest.models[original].title}"]
    return [f"on {info.backbone}", *info.notes] if info.backbone else [*info.notes]


def crafted_on(manifest: Manifest, name: str) -> str:
    if name == NO_SURROGATE:
        return ""
    text = f"crafted on {surrogate(manifest, name)}"
    if manifest.protocol.stands_in_for(name):
        return f"{text}, a {model_variant(manifest, name)[0]}"
    return text


def mean(manifest: Manifest, panel: Panel) -> str:
    crafted = any(row.surrogate != NO_SURROGATE for row in manifest.rows)
    return "Black-box mean" if panel.mean == "black-box" and crafted else "Average"


def quoted(manifest: Manifest) -> str:
    """The word that marks a quoted figure. In a report, 'paper' alone means the LFAA paper."""
    return "published" if manifest.quotes_another_paper else "paper"


def category(manifest: Manifest, index: int) -> str:
    name = manifest.target_names.get(index) or manifest.class_names.get(index)
    return "no label" if index < 0 else name or f"class {index}"


def success_axis(manifest: Manifest) -> str:
    return f"{heading(METRICS[manifest.success_metric])} (%)"


def level(manifest: Manifest) -> str:
    return f"{manifest.layout.confidence:g}%"


def bounds(rate: Rate, digits: int = 0) -> tuple[float, float]:
    """Return the interval's ends rounded outwards, so that it contains the exact one."""
    low, high = (round(end * 10**digits, 6) for end in (rate.low, rate.high))
    return math.floor(low) / 10**digits, math.ceil(high) / 10**digits


def interval(rate: Rate, digits: int = 0) -> str:
    return "–".join(f"{end:.{digits}f}" for end in bounds(rate, digits))


def signed_interval(rate: Rate, digits: int = 0) -> str:
    return " to ".join(signed(end, digits) for end in bounds(rate, digits))


def signed(value: float, digits: int = 1) -> str:
    size = f"{abs(value):.{digits}f}"
    return size if not float(size) else f"{'+' if value > 0 else '−'}{size}"


def number(value: float | None, digits: int = 1) -> str:
    return ABSENT if value is None else f"{value:,.{digits}f}".replace("inf", "∞")


def count(amount: int, noun: str) -> str:
    return f"1 {noun}" if amount == 1 else f"{amount:,} {noun}s"


def join(names: Iterable[str]) -> str:
    *most, last = dict.fromkeys(names)
    return f"{', '.join(most)} and {last}" if most else last


def grouped[Key](pairs: Iterable[tuple[Key, str]]) -> dict[Key, list[str]]:
    groups: dict[Key, list[str]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def heading(*parts: str) -> str:
    text = ", ".join(filter(None, parts))
    return text[:1].upper() + text[1:]


def starred(text: str, white_box: bool) -> str:
    return f"{text}*" if white_box else text
