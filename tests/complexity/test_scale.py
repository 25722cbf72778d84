import numpy as np
import pytest
from scipy.optimize import approx_fprime

from airops_pipeline.complexity.ordinal import EncodedRatings, _Posterior, fit_ordinal
from airops_pipeline.complexity.scale import REFERENCE, OrdinalScale

SLIPPING = [[0.8, 0.2], [0.1, 0.9]]
SCALE = OrdinalScale(np.zeros(1), np.array([np.log(3), 0]), np.array([SLIPPING, np.eye(2)]))


def test_a_raters_offset_and_slips_by_hand():
    score, rater = np.zeros(1), np.array([0])
    assert SCALE.levels(score)[0] == pytest.approx([0.5, 0.5])
    # They see the levels as 1/4 and 3/4, and write the first in 0.8/4 + 0.1 * 3/4 of cases.
    assert SCALE.ratings(score, rater)[0] == pytest.approx([0.275, 0.725])
    # Written 1 and truly 1 is 0.5 * 0.9 of that 0.725 if the blur is the traffic's, else 0.5.
    assert SCALE.wrong_probability(score, rater, np.array([1])) == pytest.approx(
        1 - (0.45 / 0.725 + 0.5) / 2
    )


def test_the_trees_gradient_is_the_likelihoods():
    score, rater, rating = (
        np.array([-1.0, 0.5, 2]),
        np.array([0, REFERENCE, 0]),
        np.array([1, 0, 0]),
    )

    def loss(scores):
        return -np.log(SCALE.ratings(scores, rater)[np.arange(3), rating]).sum()

    gradient, curvature = SCALE.newton_terms(score, rater, rating)
    assert gradient == pytest.approx(approx_fprime(score, loss), abs=1e-5)
    assert (curvature > 0).all()


@pytest.mark.parametrize("levels", [2, 3, 5])
def test_every_parameters_gradient_is_the_likelihoods(levels):
    rng = np.random.default_rng(levels)
    labels = EncodedRatings(rng.integers(0, levels, 50), rng.integers(REFERENCE, 3, 50), levels, 3)
    posterior = _Posterior(rng.normal(size=(50, 4)), np.zeros(4, int), labels)
    point = posterior.mean + rng.normal(0, 0.5, len(posterior.mean))
    point[posterior.part["cuts"]] = np.linspace(-2, 2, levels - 1)
    expected = approx_fprime(point, posterior._log_likelihood)
    assert posterior._gradients(point).sum(axis=0) == pytest.approx(expected, abs=1e-4)


def test_a_fit_recovers_the_weights_offsets_and_slips_that_made_the_ratings():
    rng = np.random.default_rng(0)
    design, rater = rng.normal(size=(6000, 4)), rng.integers(0, 3, 6000)
    weights, offsets, cuts = np.array([4, -2, 0, 0]), np.array([-1.5, 0, 1.5]), [-5, -1, 2, 6]
    seen = np.searchsorted(cuts, design @ weights + offsets[rater] + rng.logistic(size=6000))
    wild = (rater == 1) & (rng.random(6000) < 0.5)
    labels = EncodedRatings(np.where(wild, rng.integers(0, 5, 6000), seen), rater, 5, 3)
    fit = fit_ordinal(design, np.zeros(4, int), labels)
    assert fit.weights == pytest.approx(weights, abs=0.35)
    assert fit.scale.offsets[:3] == pytest.approx(offsets, abs=0.3)
    assert fit.scale.cuts == pytest.approx(cuts, abs=0.6)
    kept = fit.scale.confusion[:3].diagonal(axis1=1, axis2=2).mean(axis=1)
    assert kept == pytest.approx([1, 0.6, 1], abs=0.07)
