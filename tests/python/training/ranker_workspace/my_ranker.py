"""A minimal class that implements the custom ranker protocol."""

import numpy as np


class MyRanker:
    """Ridge regression on a bootstrap sample."""

    def __init__(self, ridge=1.0, seed=0):
        self.ridge, self.seed = ridge, seed

    def fit(self, features, labels, groups):
        rows = np.random.default_rng(self.seed).integers(len(groups), size=len(groups))
        inputs = encode_features(features[rows])
        gram = inputs.T @ inputs + self.ridge * np.eye(inputs.shape[1])
        self.weights = np.linalg.solve(gram, inputs.T @ labels[rows])

    def score(self, features):
        return encode_features(features) @ self.weights


def encode_features(features):
    return np.hstack([np.arcsinh(np.nan_to_num(features), dtype=np.float64), np.isnan(features)])
