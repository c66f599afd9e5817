"""What only a GPU can show. Nothing here needs a download."""

import pytest
import torch
import torch.nn.functional as F
from networks import gradient, made_up
from torch.nn.utils import parameters_to_vector

from baselines.iterative.dim import DIM
from benchmark.attack.interface import Batch
from benchmark.models.classifier import Classifier
from benchmark.models.fast.tuning import tuned
from benchmark.models.hardware import Hardware
from benchmark.runner.batching import Batcher
from benchmark.training.generator_task import GeneratorTask
from benchmark.training.trainer import Trainer
from lfaa.attack import LFAA

pytestmark = pytest.mark.cuda


@pytest.fixture
def gpu():
    return Hardware.choose("cuda").device


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("architecture", ["resnet18", "densenet121"])
def test_replayed_gradients_are_the_plain_ones(gpu, architecture, dtype):
    plain = Classifier(made_up(architecture))
    eager, replayed = tuned(plain, gpu, dtype), tuned(plain, gpu, dtype, fused=True)
    for side in [64, 71] * 12:
        images = torch.rand(2, 3, side, side, device=gpu)
        alike = F.cosine_similarity(gradient(replayed, images), gradient(eager, images), dim=0)
        assert alike > (0.999 if dtype == torch.float32 else 0.9)
    assert len(replayed.network.forward.graphs) == 2


def test_a_step_never_waits_for_the_gpu(gpu):
    model = tuned(Classifier(made_up("resnet18")), gpu, torch.bfloat16, fused=True)
    classes = torch.tensor([1, 2], device=gpu)
    batch = Batch(torch.rand(2, 3, 64, 64, device=gpu), classes, classes + 1, 0.1)
    attack = DIM(steps=60, kernel=5)
    attack.craft(model, batch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        assert attack.craft(model, batch).is_cuda
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_scoring_is_true_fp32(gpu):
    plain, images = Classifier(made_up("resnet18")), torch.rand(4, 3, 224, 224)
    found, expected = tuned(plain, gpu, torch.float32, True)(images.to(gpu)).cpu(), plain(images)
    assert (found - expected).norm() < 2e-5 * expected.norm()  # TF32 would be near 3e-4.


def test_a_batch_halves_when_memory_really_runs_out(gpu):
    batcher, sixth = Batcher(20), torch.cuda.get_device_properties(gpu).total_memory // 6

    def work(rows):
        count = rows.stop - rows.start
        return len(torch.empty(count, sixth if count > 6 else 1, dtype=torch.uint8, device=gpu))

    assert list(batcher.map(work, 20)) == [5] * 4


@pytest.mark.parametrize("optimiser", ["muon", "adam"])
def test_graphed_training_ends_where_plain_training_does(gpu, optimiser, tmp_path):
    hardware = Hardware.choose("cuda", "fp32")
    # With one photo to train on and no augmentation, the random draws have no effect.
    photos = torch.randint(256, (2, 3, 256, 256), dtype=torch.uint8)
    attack = LFAA(width=4, blocks=1, dropout=0, conditional=False, crop=64, batch=2, budget=80)
    recipe = {"warmup": 0.5, "decay": True, "optimiser": optimiser, "centring": 1, "checks": 4}
    attack = LFAA.parse(attack.model_dump() | recipe)

    def trainer(graphed):
        with hardware.seeded(0):
            surrogate = tuned(Classifier(made_up("resnet18")), gpu, torch.float32, fused=True)
            task = GeneratorTask(attack, surrogate, 1000, photos, (3,), 0.06, hardware)
        return Trainer(task, attack.training, 0, hardware, graphed)

    def weights(trainer):
        return parameters_to_vector(p.contiguous() for p in trainer.task.network.parameters())

    plain, interrupted, resumed = trainer(False), trainer(True), trainer(True)
    start = weights(plain)
    list(plain.run(tmp_path / "plain"))
    next(point for point in interrupted.run(tmp_path / "graphed") if point and point.seen >= 60)
    resumed.restore(tmp_path / "graphed")
    list(resumed.run(tmp_path / "graphed"))
    assert all(trainer.graph.graph for trainer in (interrupted, resumed))
    expected, found = weights(plain) - start, weights(resumed) - start
    assert F.cosine_similarity(found, expected, dim=0) > 0.8
    assert found.norm().item() == pytest.approx(expected.norm().item(), rel=0.1)
