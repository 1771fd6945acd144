"""The chance in how far one class of synapses lies from the rest of its pool.

Synapses whose sources share a signal learn alike, so their errors do not average out.
"""

from dataclasses import dataclass

import numpy as np

from spikeplast.forecasting.code import Floats
from spikeplast.forecasting.ensemble import Cloud
from spikeplast.forecasting.law import centred


@dataclass(frozen=True)
class Contrasts:
    """For each of a cloud's labellings, the variances of the error and of a cell's scatter, by label."""

    cloud: Cloud
    variances: list[Floats]

    @classmethod
    def none(cls, cloud: Cloud) -> Contrasts:
        return cls(cloud, [np.zeros((2, labels.max() + 1)) for labels in cloud.classes])

    def later(self, changes: Floats, step: float, length: float, slope: float) -> Contrasts:
        """`changes` has the drift in each stretch of that `length`, and `slope` pulls a weight back."""
        cloud, found = self.cloud, []
        chance = [centred(cloud.bundle, row) for row in changes - changes.mean(axis=0)]
        for labels, before in zip(cloud.classes, self.variances, strict=True):
            number, folds = np.bincount(labels), len(changes)
            in_cell = cloud.cell * number.size + labels
            everywhere = sum((np.bincount(labels, row) / number) ** 2 for row in chance)
            each = sum(np.bincount(labels, (row - centred(in_cell, row)) ** 2) / number for row in chance)
            added = np.array([step**2 * everywhere / folds, step * length * each]) / (folds - 1)
            found.append((before + added) / (1 - step * min(slope, 0)) ** 2)
        return Contrasts(cloud, found)

    def of(self, shares: Floats) -> Floats:
        """The two variances for a mean in which each particle has its share."""
        uneven = centred(self.cloud.bundle, shares / shares.sum())
        parts = zip(self.cloud.classes, self.variances, strict=True)
        return sum((variances @ np.bincount(labels, uneven) ** 2 for labels, variances in parts), np.zeros(2))
