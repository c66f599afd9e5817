"""The paper's claims, as comparisons that a run can settle. They are listed in claims.toml."""

import tomllib
from pathlib import Path

from benchmark.experiments.layout import Metric
from benchmark.settings import Settings

SURROGATES = "resnet50", "densenet121", "vgg19_bn"
VICTIMS = *SURROGATES, "inception_v3", "inception_v4", "inception_resnet_v2"


class Claim(Settings):
    statement: str
    experiment: str
    """Only runs of this experiment count."""
    source: str
    quoted: str
    """What the paper found."""
    ahead: tuple[str, ...]
    behind: tuple[str, ...] = ()
    """Names of rows, in which `*` is any text. With none, the rival is the clean images."""
    pooled: tuple[str, str] | None = None
    """What to call each side, if only the mean of one is said to be ahead of the other's."""
    metric: Metric = "tasr"
    surrogates: tuple[str, ...] = SURROGATES
    victims: tuple[str, ...] = VICTIMS
    white_box: bool = False
    """Whether it is about the surrogate itself, in place of the other victims."""
    complete: bool = False
    """Whether it is about all of the victims, so that some of them can't settle it."""
    stand_ins: tuple[str, ...] = ()
    """Victims to look at where the paper's fall short. They never settle it."""


def read_claims() -> list[Claim]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return [Claim.parse(fields) for fields in tomllib.loads(text)["claims"]]
