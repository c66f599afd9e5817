import numpy as np
import pytest
from scipy.stats import binomtest, bootstrap

from benchmark.analysis.rates import difference, rate

IMAGES = np.arange(20)


@pytest.mark.parametrize("confidence", [95, 99])
@pytest.mark.parametrize("hits", [0, 1, 7, 20])
def test_one_trial_an_image_gives_wilsons_interval(hits, confidence):
    expected = binomtest(hits, 20).proportion_ci(confidence / 100, method="wilson")
    found = rate(hits > IMAGES, IMAGES, confidence)
    assert found == pytest.approx((5 * hits, 100 * expected.low, 100 * expected.high))


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_repeating_each_image_does_not_narrow_an_interval(hits):
    repeated = np.tile(IMAGES, 4)
    assert rate(repeated < hits, repeated) == pytest.approx(rate(hits > IMAGES, IMAGES))
    once = difference(hits > IMAGES, IMAGES < 3, IMAGES)
    assert difference(repeated < hits, repeated < 3, repeated) == pytest.approx(once)


def test_one_more_success_never_lowers_an_interval():
    images = np.tile(IMAGES, 4)
    found = np.array([rate(np.arange(80) < hits, images) for hits in range(81)])
    assert (np.diff(found, axis=0) > 0).all()


def test_with_many_images_the_intervals_are_the_bootstraps():
    random = np.random.default_rng(0)
    ease = random.random((2000, 1))
    first, second = random.random((2, 2000, 4)) < [ease, 0.7 * ease]
    images = np.repeat(np.arange(2000), 4)

    def resampled(scores):
        found = bootstrap([100 * scores], np.mean, n_resamples=3000, method="basic", rng=random)
        return pytest.approx(tuple(found.confidence_interval), abs=0.2)

    assert rate(first.ravel(), images)[1:] == resampled(first.mean(1))
    gains = first.mean(1) - second.mean(1)
    assert difference(first.ravel(), second.ravel(), images)[1:] == resampled(gains)


@pytest.mark.parametrize("images", [5, 20, 100])
@pytest.mark.parametrize("success", [0.03, 0.4])
def test_the_intervals_cover_the_truth_where_images_differ_in_ease(images, success):
    random, names, covered = np.random.default_rng(0), np.repeat(np.arange(images), 4), []
    for _ in range(400):
        ease = random.beta(success, 1 - success, (images, 1))
        first, second = (random.random((2, images, 4)) < [ease, ease / 2]).reshape(2, -1)
        alone, lead = rate(first, names), difference(first, second, names)
        covered.append(
            [alone.low <= 100 * success <= alone.high, lead.low <= 50 * success <= lead.high]
        )
    assert (np.mean(covered, axis=0) > 0.93).all()


def test_attacks_that_never_differ_are_not_proved_equal():
    unseen = 100 * binomtest(0, 20).proportion_ci(method="wilson").high
    assert difference(IMAGES < 7, IMAGES < 7, IMAGES) == pytest.approx((0, -unseen, unseen))


def test_four_wins_out_of_four_settle_nothing():
    assert (
        difference([1] * 4, [0] * 4, range(4)).low < 0 < difference([1] * 8, [0] * 8, range(8)).low
    )


def test_pairing_finds_a_lead_that_the_two_intervals_hide():
    images = np.arange(200)
    assert rate(images < 110, images).low < rate(images < 100, images).high
    assert difference(images < 110, images < 100, images).low > 0
