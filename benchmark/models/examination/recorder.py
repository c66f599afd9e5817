"""Watching the PyTorch functions that a user's module calls."""

from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

ACTIVATIONS = ("softmax", "log_softmax", "sigmoid")


class Recorder(TorchFunctionMode):
    """A context manager around a forward pass."""

    def __init__(self) -> None:
        super().__init__()
        self.last_activated: Tensor | None = None
        """The input of the last softmax or sigmoid."""
        self.parameters: dict[int, Tensor] = {}
        """Every parameter that was used, even one of a module that is kept in a plain list."""
        self.takes_gradients = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        arguments = [*args, *kwargs.values()]
        if name in ACTIVATIONS:
            self.last_activated = arguments[0]
        if name in ("grad", "backward"):
            self.takes_gradients = True
        self.parameters |= {id(a): a for a in arguments if isinstance(a, nn.Parameter)}
        return func(*args, **kwargs)
