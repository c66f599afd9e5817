"""What a row cost: its seconds, its gradient passes, and its networks' TFLOP."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmark.attack.generative import GenerativeAttack
from benchmark.attack.generator import Generator
from benchmark.models.hardware import CPU
from benchmark.runner.plan import Plan, PlannedRow
from benchmark.runner.resolved_model import ResolvedModel
from benchmark.training.generator_file import read_card


def compute_cost(plan: Plan, row: PlannedRow, crafted: dict[str, Any]) -> dict[str, Any]:
    """A gradient counts as two forward passes, or three if the network is being trained."""
    spent = {
        "seconds": round(float(crafted["seconds"].sum()), 2),
        "passes": int(crafted["passes"].sum()),
    }
    if row.surrogate not in plan.available:
        return spent
    attack, side, training = row.attack.instance, plan.protocol.size, 0.0
    resolved = plan.available[row.surrogate]
    surrogate = plan.context.keep_loaded(
        ("teraflop", resolved), lambda: _surrogate_teraflop(resolved)
    )
    crafting = float(crafted["surrogate_pixels"].sum()) / side**2 * surrogate
    if isinstance(attack, GenerativeAttack):
        generator = _generator_teraflop(attack, plan.models[row.surrogate].classes, side)
        crafting += generator * len(plan.selection.pairs)
        for card in (read_card(file.path) for file in row.generators):
            recipe = attack.from_card(card).training
            attempts = *card.abandoned_at, card.curve[-1].seen
            images = sum(recipe.work_until(seen / recipe.budget) for seen in attempts)
            training += images * len(card.targets) * (2 * surrogate + 3 * generator)
    elif attack.gradient_passes() == 0:
        return spent  # An official checkpoint, whose training cost isn't known.
    return spent | {"training_tflop": round(training, 3), "crafting_tflop": round(crafting, 6)}


def _surrogate_teraflop(resolved: ResolvedModel) -> float:
    classifier = resolved.model.load(resolved.size)
    return teraflop(lambda: classifier(torch.zeros(1, 3, resolved.side, resolved.side)))


def _generator_teraflop(attack: GenerativeAttack, classes: int, side: int) -> float:
    with CPU.seeded(0):
        generator = Generator(attack.network(classes, [0]).eval(), (0,), CPU)
    image, target = torch.zeros(1, 3, side, side), torch.tensor([0])
    return teraflop(lambda: attack.generate(generator, image, target, 1))


def teraflop(work: Callable[[], object]) -> float:
    """Count the TFLOP of its convolutions and matrix products. A multiply-add counts as two."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        work()
    return int(counter.get_total_flops()) / 1e12
