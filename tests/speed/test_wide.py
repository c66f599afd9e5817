"""Every other feature, with no peer: the time of each, so that a slow one stands out."""

import pytest
from contest import IMAGES, sample

from benchmark.api import craft, score
from benchmark.data.photos import content_digests, prepare
from benchmark.data.sets import open_set

ITERATIVE = ["mi-fgsm", "dim", "tim", "po-trip", "logits", "cfm", "s4st"]


@pytest.mark.parametrize(
    "attack", [*(f"{name}@steps=10" for name in ITERATIVE), "cda", "c-gsp", "lfaa", "lfaa-plus"]
)
def test_craft(benchmark, attack):
    pixels, labels, targets = sample()
    benchmark.group = f"api.craft on {IMAGES} images, loading included"
    crafted = benchmark.pedantic(craft, [pixels, targets, attack], {"labels": labels})
    assert (255 * crafted - pixels).abs().max() > 1


@pytest.mark.parametrize("front", ["", "jpeg+", "fd+", "nips-r3+"])
def test_score(benchmark, front):
    pixels, labels, targets = sample()
    benchmark.group = f"api.score on {IMAGES} images, loading included"
    table = benchmark.pedantic(score, [pixels, targets, f"{front}resnet50"], {"labels": labels})
    assert table.accuracy.min() >= 50


@pytest.mark.parametrize(
    "work", [content_digests, lambda photos: prepare(photos, 224)], ids=["hash", "decode"]
)
def test_reading_500_photos(benchmark, shared, work):
    photos = open_set(str(shared / "data/nips2017"), "val", 0)
    benchmark.group = "500 photos"
    assert len(benchmark.pedantic(work, [photos])) == 500
