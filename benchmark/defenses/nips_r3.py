from collections import defaultdict
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmark.defenses.defended import Defended
from benchmark.defenses.defense import Defense
from benchmark.defenses.nips_r3_views import take_views
from benchmark.defenses.randomness import image_rngs
from benchmark.models.classifier import Classifier
from benchmark.settings import Settings

AUXILIARY = 1.8
"""The authors add 0.8 of an auxiliary head's logits. timm has none, so the main head is used."""
VOTES = {
    "inception_resnet_v2_ens": {"warped": 0.7 * AUXILIARY, "compressed": 0.1 * AUXILIARY},
    "inception_v3_adv": {"noisy": 0.2 * AUXILIARY, "compressed": 0.1 * AUXILIARY},
    "vgg16": {"small": 0.1},
}
VIEWS_COST = 1


class NipsR3(Defense[Settings]):
    """Third in the NIPS 2017 defense contest: networks vote on four distorted views.

    Its code: https://github.com/anlthms/nips-2017
    """

    kind, title, schema = "nips-r3", "NIPS-r3", Settings
    default_backbones = tuple(VOTES)
    is_random = True

    @property
    def is_ensemble(self) -> bool:
        return len(self.backbones) > 1

    def differences(self) -> Sequence[str]:
        if self.is_ensemble:
            return ["approximation: 3 of its 4 networks", "no auxiliary heads"]
        return ["its views on one network"]

    def work(self) -> float:
        voters = zip(self.backbones, self._votes(), strict=True)
        return VIEWS_COST + sum(model.cost * len(votes) for model, votes in voters)

    def defend(self, classifiers: Sequence[Classifier]) -> Defended:
        def score(images: Tensor) -> Tensor:
            views = take_views(images, image_rngs(images, self.run.seed))
            if not self.is_ensemble:
                # That view is cropped for VGG, which isn't used here.
                views["small"] = F.interpolate(views["small"], images.shape[-2:], mode="bilinear")
                # Splines overshoot, and a user's model may rely on its inputs' range.
                views = {name: view.clamp(0, 1) for name, view in views.items()}
            logits = [
                weight * classifier(views[view])
                for classifier, votes in zip(classifiers, self._votes(), strict=True)
                for view, weight in votes.items()
            ]
            return torch.stack(logits).sum(0)

        return Defended.at_size_of(classifiers, score)

    def _votes(self) -> list[dict[str, float]]:
        """Return each backbone's weight for each view. A single backbone gets all the views."""
        if self.is_ensemble:
            return list(VOTES.values())
        pooled: dict[str, float] = defaultdict(float)
        for votes in VOTES.values():
            for view, weight in votes.items():
                pooled[view] += weight
        return [pooled]
