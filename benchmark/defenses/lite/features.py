"""A classifier's early features, which NRP's attack distorts and its purifier restores."""

from contextlib import suppress

from torch import Tensor, nn

from benchmark.errors import BenchmarkError
from benchmark.models.classifier import Classifier

SHRINKAGE = 5
"""Features are at most this many times narrower than the image. In VGG-16 they are conv3_3's."""


class _TooDeep(Exception):
    """Ends a forward pass early."""


def early_features(model: nn.Module, images: Tensor) -> Tensor:
    """Return the last feature map that is still wide enough, without running the later layers."""
    maps: list[Tensor] = []
    width = model.input_size(images)[-1] if isinstance(model, Classifier) else images.shape[-1]

    def keep(layer: nn.Module, inputs: object, output: object) -> None:
        # A map of one pixel belongs to a side branch, such as squeeze-and-excitation.
        if isinstance(output, Tensor) and output.ndim == 4 and output.shape[-1] > 1:
            if SHRINKAGE * output.shape[-1] < width:
                raise _TooDeep
            if maps or isinstance(layer, nn.Conv2d):  # Normalised pixels aren't features.
                maps[:] = [output]

    layers = (layer for layer in model.modules() if not list(layer.children()))
    hooks = [layer.register_forward_hook(keep) for layer in layers]
    try:
        with suppress(_TooDeep):
            model(images)
    finally:
        for hook in hooks:
            hook.remove()
    if not maps:
        raise BenchmarkError(
            "This model has no early feature map for nrp-lite to learn from. Leave out "
            "--surrogate, since the purifier goes in front of any model, or train hgd-lite."
        )
    return maps[0].float()
