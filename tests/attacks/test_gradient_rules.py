"""The attacks that change where gradients are taken, or how they are combined."""

import pytest
import torch
import torch.nn.functional as F

from baselines.iterative.admix import Admix, AdmixRDI
from baselines.iterative.bsr import BSR, rotate
from baselines.iterative.decowa import DeCowA, warp
from baselines.iterative.everywhere import Everywhere
from baselines.iterative.logit_margin import LogitMargin
from baselines.iterative.loop import State
from baselines.iterative.ni_fgsm import NIFGSM
from baselines.iterative.rdi import RDI
from baselines.iterative.s4st import S4ST
from baselines.iterative.sia import OPERATIONS, SIA
from baselines.iterative.sim import SIM, SIRDI
from baselines.iterative.vmi_fgsm import VMIFGSM
from benchmark.attack.interface import Batch
from benchmark.errors import BenchmarkError

pytestmark = pytest.mark.usefixtures("seeded")


@pytest.fixture
def seeded():
    torch.manual_seed(0)


def state_at(images, gradient=lambda images: images):
    """Return a state, and the list of points at which it is asked for a gradient.

    By default the loss is half the sum of squares, so a point is its own gradient.
    """
    seen = []

    def gradient_at(point):
        seen.append(point.detach())
        return gradient(point.detach())

    batch = Batch(images, None, None, eps=0.1)
    return State(batch, images, torch.zeros_like(images), 0.01, gradient_at, None), seen


def greys(*levels):
    return torch.tensor(levels).view(-1, 1, 1, 1)


def ramp(height, width):
    """One image whose red is each pixel's row, and whose green is its column."""
    rows, columns = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    return torch.stack([rows, columns, torch.ones_like(rows)])[None].float()


def test_rdi_shows_the_whole_image_at_299_to_339_of_340_parts():
    views = [RDI().transform(torch.ones(1, 1, 299, 299)) for _ in range(100)]
    assert {view.shape[2:] for view in views} == {(299, 299)}
    sides = [view.sum().sqrt() for view in views]
    assert min(sides) == pytest.approx(299 * 299 / 340, abs=2)
    assert max(sides) == pytest.approx(299 * 339 / 340, abs=2)


def test_ni_fgsm_looks_one_momentum_step_ahead():
    state, _ = state_at(greys(0.5, 1.0))
    state.velocity = greys(4.0, -2.0)
    found = NIFGSM(momentum=0.5).gradient(state)
    assert found.flatten().tolist() == pytest.approx([0.48, 1.01])


def test_vmi_fgsm_adds_the_last_steps_variance():
    state, seen = state_at(torch.ones(1, 3, 100, 100), gradient=lambda x: x**2)
    attack = VMIFGSM()
    assert attack.gradient(state).unique().tolist() == [1]
    assert [seen[1].min(), seen[1].max()] == pytest.approx([0.85, 1.15], abs=1e-3)
    # For noise u within ±0.15, the mean of (x + u)² − x² is 0.15²/3 = 0.0075.
    state.images = state.images * 0.5
    for _ in range(2):
        assert attack.gradient(state).mean() == pytest.approx(0.25 + 0.0075, abs=7e-4)


@pytest.mark.parametrize(
    ("attack", "copies", "gradient"),
    [
        (SIM(scales=3), [0.8, 0.4, 0.2], (0.8 + 0.4 / 2 + 0.2 / 4) / 3),
        (SIRDI(scales=3), [0.8, 0.65, 0.575], (0.8 + 0.65 / 2 + 0.575 / 4) / 3),
    ],
)
def test_scale_invariance_differentiates_through_the_scaling(attack, copies, gradient):
    state, seen = state_at(greys(0.8))
    assert attack.gradient(state).item() == pytest.approx(gradient)
    assert [copy.item() for copy in seen] == pytest.approx(copies)


def test_admix_scales_the_unclipped_sum_and_holds_the_partner_constant():
    state, seen = state_at(greys(0.9))
    assert Admix(partners=1, scales=2).gradient(state).item() == pytest.approx((1.08 + 0.27) / 2)
    assert [copy.item() for copy in seen] == pytest.approx([1.08, 0.54])


def test_admix_rdi_clips_its_sum_with_an_adversarial_partner():
    state, seen = state_at(greys(0.0, 0.0))
    state.images = greys(0.5, 0.95)
    found = AdmixRDI(partners=20).gradient(state).flatten()
    assert {round(copy[0].item(), 4) for copy in seen} == {0.6, 0.69}
    assert {copy[1].item() for copy in seen} == {1}
    assert found[1] == 0


@pytest.mark.parametrize("kind", [SIA, BSR, S4ST])
@pytest.mark.parametrize(("count", "batches"), [(1, [5]), (3, [6, 6, 3]), (8, [8] * 5)])
def test_copies_fill_a_small_batch_and_give_the_same_gradient(kind, count, batches):
    weights, sizes, gradients = torch.randn(3 * 32 * 32, 4) / 50, [], []
    targets = torch.arange(count) % 4
    batch = Batch(torch.rand(count, 3, 32, 32), targets, targets, eps=0.1)

    def model(images):
        sizes.append(len(images))
        return images.flatten(1) @ weights

    class Recorded(kind):
        batches_copies: bool

        def can_batch_copies(self):
            return self.batches_copies and super().can_batch_copies()

        def smooth(self, gradient):
            gradients.append(gradient)
            return gradient

    for batches_copies in (True, False):
        torch.manual_seed(1)
        Recorded(steps=1, copies=5, batches_copies=batches_copies).craft(model, batch)
    assert sizes == batches + [count] * 5
    torch.testing.assert_close(*gradients)


def test_sias_seven_operations():
    block = torch.tensor([[[[0.0, 0.2], [0.4, 1.0]]]])
    *moves, scale, noise = (
        torch.stack([operation(block).flatten() for _ in range(100)]) for operation in OPERATIONS
    )
    assert [(5 * results).unique(dim=0).tolist() for results in moves] == [
        [[0, 1, 2, 5], [2, 5, 0, 1]],
        [[0, 1, 2, 5], [1, 0, 5, 2]],
        [[2, 5, 0, 1]],
        [[1, 0, 5, 2]],
        [[5, 2, 1, 0]],
    ]
    torch.testing.assert_close(scale, scale[:, 3:] * block.flatten())
    assert [scale[:, 3].min(), scale[:, 3].max()] == pytest.approx([0, 1], abs=0.05)
    assert (noise - block.flatten()).abs().max() == pytest.approx(16 / 255, abs=1e-3)
    assert [noise.min(), noise.max()] == [0, 1]


def test_sia_changes_each_of_nine_blocks_in_place(monkeypatch):
    monkeypatch.setattr("baselines.iterative.sia.OPERATIONS", OPERATIONS[4:5])
    for _ in range(20):
        # After a half turn, a pixel's old and new positions add up to a constant in each block.
        sums = SIA().transform(ramp(5, 40)) + ramp(5, 40)
        assert [len(sums[0, axis].unique()) for axis in (0, 1)] == [3, 3]


def test_bsr_shuffles_nine_blocks_of_a_fifth_to_a_half_of_each_side(monkeypatch):
    strips = []
    monkeypatch.setattr(
        "baselines.iterative.bsr.rotate", lambda x, angle: strips.append((x.shape, angle)) or x
    )
    image, counts = ramp(100, 200), []
    for _ in range(40):
        view = BSR().transform(image)
        assert (200 * view[0, 0] + view[0, 1]).flatten().sort().values.equal(torch.arange(20_000.0))
        counts.append(len((1000 * (view - image)[0, 0] + (view - image)[0, 1]).unique()))
    assert max(counts) == 9
    shares = [shape[2] * shape[3] / 20_000 for shape, _ in strips]
    assert 0.19 <= min(shares) < 0.26
    assert 0.42 < max(shares) <= 0.51
    assert {shape[2] == 100 for shape, _ in strips} == {True, False}
    angles = [angle for _, angle in strips]
    assert [min(angles), max(angles)] == pytest.approx([-24, 24], abs=1.5)


def test_bsr_rotates_an_oblong_strip_without_stretching_it():
    strip = torch.tensor([[[[1.0, 2, 3, 4], [5, 6, 7, 8]]]])
    expected = torch.tensor([[[[0.0, 3, 7, 0], [0, 2, 6, 0]]]])
    torch.testing.assert_close(rotate(strip, 90), expected)


def test_decowas_warp_is_a_thin_plate_spline():
    image = ramp(5, 10)
    moved = warp(image, torch.tensor([0.2, 0])) - image
    # Pixel (2, 7) is halfway from the centre to the right edge. Solved by hand, the spline has the
    # weights 0.5692 (centre), −0.2247 (edges), 0.0824 (corners) and the constant 0.5432.
    assert moved[0, :, 2, 7].tolist() == pytest.approx([0, 0.5656, 0], abs=2e-4)
    torch.testing.assert_close(warp(image, torch.zeros(2)), image)


def test_decowa_moves_each_warp_up_the_mean_loss():
    # The loss is the green of the centre pixel. An offset of 1 moves that by 21/2 columns.
    images = ramp(21, 21).repeat(2, 1, 1, 1)
    centre = torch.zeros_like(images)
    centre[:, 1, 10, 10] = 1
    state, seen = state_at(images, gradient=lambda _: centre)
    found = DeCowA(copies=1).gradient(state)
    drawn, adjusted = (view[0, :2, 10, 10] for view in seen)
    assert (adjusted - drawn).tolist() == pytest.approx([0, 0.01 * 10.5**2], abs=1e-4)
    # The gradient reaches the pixels that the adjusted warp read.
    assert (found[0, 1] * images[0, 1]).sum() == pytest.approx(adjusted[1].item())


@pytest.mark.parametrize(("temperature", "divisor"), [(None, 4), (5, 5)])
def test_logit_margin_divides_by_a_constant(temperature, divisor):
    logits = torch.tensor([[6.0, 2]], requires_grad=True)
    loss = LogitMargin(temperature=temperature).loss(
        logits, Batch(None, None, torch.tensor([1]), 0)
    )
    lead = torch.tensor(4 / divisor)
    assert loss.item() == pytest.approx(F.softplus(lead).item())
    slope = lead.sigmoid().item() / divisor
    assert torch.autograd.grad(loss, logits)[0][0].tolist() == pytest.approx([slope, -slope])


def test_everywhere_averages_the_whole_image_and_nine_different_cells():
    state, seen = state_at(torch.ones(1, 3, 299, 299))
    found = Everywhere(diversity=0).gradient(state)
    assert seen[0].equal(state.images)
    for view in seen[1:]:
        assert view[0, 0].unique().tolist() == pytest.approx([0.485, 1])
        assert view.amin((0, 2, 3)).tolist() == pytest.approx([0.485, 0.456, 0.406])
    cells = F.avg_pool2d(found[0, :1], 75, ceil_mode=True).flatten()
    assert sorted(cells.tolist()) == pytest.approx([0.1] * 7 + [0.2] * 9, abs=1e-4)


def test_everywhere_shrinks_once_a_step_and_before_it_paints():
    sides = set()
    for _ in range(150):
        state, seen = state_at(torch.ones(1, 3, 299, 299))
        Everywhere(diversity=1, grid=2, cells=1).gradient(state)
        whole, local = (view[0, 0] for view in seen)
        painted = local == 0.485
        assert painted.sum().item() in {299**2 - 150**2, 299**2 - 150 * 149, 299**2 - 149**2}
        assert local[~painted].equal(whole[~painted])
        sides.add(int(whole.sum().sqrt()))
    assert (min(sides), max(sides)) == (270, 298)


def test_everywhere_refuses_more_cells_than_its_grid_has():
    with pytest.raises(BenchmarkError, match=r"9 for 'everywhere\.cells'.*only 4 cells"):
        Everywhere.parse({"grid": 2}, owner="everywhere")
