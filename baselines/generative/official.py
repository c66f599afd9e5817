"""The generators that the authors of CDA, TTP and C-GSP released, as attacks."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor

from baselines.generative.c_gsp import CGSP
from baselines.generative.cda import CDA
from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import Generator
from benchmark.attack.interface import Attack, AttackError, Batch, Surrogate
from benchmark.generators.network import ResNetGenerator
from benchmark.models.checkpoint import read_checkpoint
from benchmark.models.hardware import Hardware


class OfficialCDA(Attack):
    """CDA with its authors' checkpoints, one for each target."""

    title = "CDA (official)"
    rule: ClassVar[GenerativeAttack] = CDA()

    checkpoint: str
    """Its path, in which `{target}` stands for the class's index."""

    def craft(self, model: Surrogate, batch: Batch) -> Tensor:
        hardware = Hardware(batch.images.device, "fp32")
        targets = batch.targets.unique().tolist()
        generators = [
            Generator(
                _load(file, file.stat().st_mtime_ns, self.rule.generator.conditional, hardware),
                (target,),
                hardware,
            )
            for target, file in zip(targets, self.files(targets), strict=True)
        ]
        return self.rule.using(generators).craft(model, batch)

    def files(self, targets: Sequence[int]) -> list[Path]:
        if "{target}" not in self.checkpoint and len(targets) > 1:
            raise AttackError(
                f"{self.checkpoint} is for one class. Name it with --target, or write {{target}} "
                "in the path where the class's index is."
            )
        return [Path(self.checkpoint.replace("{target}", str(t))).expanduser() for t in targets]

    def gradient_passes(self) -> int:
        return 0


class OfficialTTP(OfficialCDA):
    """TTP (Naseer et al., ICCV 2021) with its authors' checkpoints: CDA's rule, smoothed."""

    title = "TTP (official)"
    rule = CDA(smooth=True)


class OfficialCGSP(OfficialCDA):
    """C-GSP with its authors' checkpoint, which has several targets."""

    title = "C-GSP (official)"
    rule = CGSP()

    classes: tuple[int, ...] = (62, 150, 426, 507, 590, 715, 843, 952)
    """The targets that it was trained for, which the file doesn't record."""

    def files(self, targets: Sequence[int]) -> list[Path]:
        if missing := set(targets) - set(self.classes):
            raise AttackError(
                f"{self.checkpoint} is assumed to have the classes {list(self.classes)}, and not "
                f"{min(missing)}. Choose among them, or set c-gsp-official.classes."
            )
        return [Path(self.checkpoint).expanduser()] * len(targets)


@lru_cache(maxsize=16)
def _load(file: Path, modified: int, conditional: bool, hardware: Hardware) -> torch.nn.Module:
    try:
        network = ResNetGenerator.from_official(read_checkpoint(file))
    except RuntimeError:
        network = None
    if network is None or bool(network.classes) != conditional:
        raise AttackError(f"{file} isn't laid out like this attack's generator. Check the path.")
    return hardware.place(network).requires_grad_(False)
