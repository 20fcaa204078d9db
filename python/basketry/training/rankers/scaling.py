"""Turn raw features, which are skewed and often missing, into inputs that a linear model or a network can use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.kernels import compile_kernel
from basketry.training.rankers.frame import Floats

_MAX_DEVIATIONS = 6.0
# Its square still fits in single precision.
_MAX_UNITS = 1e18


class Scaler(NamedTuple):
    """Takes each feature's inverse hyperbolic sine, which is linear near zero and logarithmic far from it, and
    standardises that. A missing value becomes the mean, and sets a flag if training saw one in that feature.
    """

    units: Floats
    means: Floats
    deviations: Floats
    flagged: NDArray[np.int64]
    missing_shares: Floats

    @classmethod
    def fit(cls, features: Floats) -> Scaler:
        units, means, deviations = np.ones((3, features.shape[1]), np.float32)
        for index, column in enumerate(features.T):
            finite_values = column[np.isfinite(column)].astype(np.float64)
            if finite_values.any():
                units[index] = np.median(np.abs(finite_values[finite_values != 0]))
            transformed = np.arcsinh(finite_values / units[index]) if len(finite_values) else np.zeros(1)
            means[index] = transformed.mean()
            # An infinite deviation scales a constant feature to zero.
            deviations[index] = transformed.std() if transformed.std() > 1e-6 else np.inf
        missing = np.isnan(features)
        shares = missing.mean(axis=0, dtype=np.float32)
        # The features of one model tend to be missing together, and then one flag serves them all.
        patterns = {missing[:, n].tobytes(): n for n in np.flatnonzero((shares > 0) & (shares < 1))[::-1]}
        flagged = np.array(sorted(patterns.values()), np.int64)
        return cls(units, means, deviations, flagged, shares[flagged])

    @property
    def width(self) -> int:
        return len(self.units) + len(self.flagged)

    def transform(self, features: Floats) -> Floats:
        """The scaled features and then the flags, all centred, so that zeros stand for an average row."""
        inputs = np.empty((self.width, len(features)), np.float32)
        scaled = inputs[: len(self.units)]
        columns = np.ascontiguousarray(features.T)
        # NumPy's logarithm uses vector instructions on every processor, and its arcsinh doesn't.
        _compute_exp_arcsinh(columns, self.units, scaled)
        np.log(scaled, out=scaled)
        _standardise(columns, self.means, self.deviations, scaled)
        np.subtract(np.isnan(columns[self.flagged]), self.missing_shares[:, None], out=inputs[len(self.units) :])
        return inputs.T

    def sum_by_feature(self, by_input: Floats) -> Floats:
        """Add each flag's column to its feature's."""
        totals = by_input[:, : len(self.units)].copy()
        totals[:, self.flagged] += by_input[:, len(self.units) :]
        return totals


@compile_kernel
def _compute_exp_arcsinh(columns: Floats, units: Floats, out: Floats) -> None:
    for column in range(len(columns)):
        for row in range(columns.shape[1]):
            magnitude = np.abs(columns[column, row]) / units[column]
            magnitude = magnitude if magnitude < np.float32(_MAX_UNITS) else np.float32(_MAX_UNITS)
            out[column, row] = magnitude + np.sqrt(magnitude * magnitude + np.float32(1))


@compile_kernel
def _standardise(columns: Floats, means: Floats, deviations: Floats, magnitudes: Floats) -> None:
    """Give `magnitudes` the signs of the values that they came from, and scale them in place."""
    limit = np.float32(_MAX_DEVIATIONS)
    for column in range(len(columns)):
        mean, scale = means[column], np.float32(1) / deviations[column]
        for row in range(columns.shape[1]):
            value = columns[column, row]
            scaled = ((-magnitudes[column, row] if value < 0 else magnitudes[column, row]) - mean) * scale
            magnitudes[column, row] = np.float32(0) if np.isnan(value) else min(max(scaled, -limit), limit)
