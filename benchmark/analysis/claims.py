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
    """Names of rows, in which `*` is any text. If empty, `ahead` is compared with clean images."""
    pooled: tuple[str, str] | None = None
    """If set, the two sides' means are compared, and these are the sides' names."""
    metric: Metric = "tasr"
    surrogates: tuple[str, ...] = SURROGATES
    victims: tuple[str, ...] = VICTIMS
    targets: int = 0
    """The number of target classes that it needs."""
    white_box: bool = False
    """Whether the claim is about success on the surrogate, and not on the other victims."""
    complete: bool = False
    """Whether the claim can be judged only if all of its victims were scored."""
    stand_ins: tuple[str, ...] = ()
    """Victims to use if the paper's are unavailable. They give only a stand-in verdict."""


def read_claims() -> list[Claim]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return [Claim.parse(fields) for fields in tomllib.loads(text)["claims"]]
