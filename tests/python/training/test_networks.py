"""The networks' loss and sampling."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

from basketry.training.rankers import Frame, create_ranker, networks
from basketry.training.rankers.network_training import compute_loss_gradient


@pytest.mark.parametrize("listwise_share", [0, 0.3, 1])
def test_loss_gradient_matches_finite_differences(listwise_share):
    scores, labels = np.random.default_rng(0).normal(size=7), np.array([1.0, 0, 0, 1, 1, 0, 0])

    def compute_loss(scores):
        softmax_loss = -labels @ np.concatenate([log_softmax(scores[:3]), log_softmax(scores[3:])])
        logistic_loss = np.logaddexp(0, scores).sum() - labels @ scores
        return listwise_share * softmax_loss + (1 - listwise_share) * logistic_loss

    gradient = compute_loss_gradient(scores, labels, np.array([3, 4]), listwise_share)
    np.testing.assert_allclose(gradient, approx_fprime(scores, compute_loss), atol=1e-5)


def test_softmax_loss_ignores_query_level_feature_in_sampled_frame(monkeypatch):
    monkeypatch.setattr(networks, "MAX_ROWS", 6000)
    generator, groups = np.random.default_rng(0), np.arange(8000) // 20
    features = np.column_stack([generator.normal(size=8000), generator.normal(size=400)[groups]]).astype(np.float32)
    frame = Frame(features, generator.logistic(size=8000) < features.sum(axis=1) - 1, groups, groups)
    importances = []
    for listwise_share in (0, 1):
        parameters = {"listwise_share": listwise_share, "hidden_sizes": [], "weight_decay": 0.01, "learning_rate": 0.05}
        ranker = create_ranker("neural_ranker", 1, parameters)
        ranker.fit(frame)
        importances.append(ranker.get_importances()[1])
    assert importances[0] > 0.3
    assert importances[1] < 0.1
