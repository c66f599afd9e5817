"""`torchattacks:NAME`: any targeted L∞ attack of that library, with its arguments as settings."""

import inspect
from typing import Any

from pydantic import create_model
from torch import Tensor, nn

from benchmark.attack.interface import Attack, Batch, Surrogate
from benchmark.errors import BenchmarkError

EPS_ARGUMENTS = ("eps", "max_epsilon")


def adapt(library_attack: Any, name: str) -> type[Attack]:
    arguments = inspect.signature(library_attack).parameters
    eps_argument = next((key for key in EPS_ARGUMENTS if key in arguments), None)
    if not (
        eps_argument and "Linf" in (library_attack.__doc__ or "") and _is_targeted(library_attack)
    ):
        raise BenchmarkError(f"{name} isn't a targeted L∞ attack. Try torchattacks:PGD.")

    class Adapted(Attack):
        title = name
        goals = ("targeted", "untargeted")
        fast_surrogate = True

        def craft(self, model: Surrogate, batch: Batch) -> Tensor:
            if batch.eps == 0:  # Several of the library's attacks divide by ε.
                return batch.images
            attack = library_attack(model, **{str(eps_argument): batch.eps}, **self.model_dump())
            if batch.goal == "targeted":
                attack.set_mode_targeted_by_label(quiet=True)
            images: Tensor = attack(batch.images, batch.targets)
            return images

        def gradient_passes(self) -> int:
            return int(getattr(self, "steps", 1))

    settings: dict[str, Any] = {
        key: (_setting_type(argument.default), argument.default)
        for key, argument in arguments.items()
        if key not in ("model", "norm", eps_argument)
    }
    return create_model(library_attack.__name__, __base__=Adapted, **settings)


def _is_targeted(library_attack: Any) -> bool:
    return "targeted" in library_attack(nn.Linear(1, 1)).supported_mode


def _setting_type(default: object) -> Any:
    """Return a setting's type. A default of 0 or 1 doesn't mean that it must be an integer."""
    if type(default) is int and default < 2:
        return int | float
    return Any if default is None else type(default)
