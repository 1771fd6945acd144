"""The chance in how far one class of synapses lies from the rest of its pool.

Synapses whose sources share a signal learn alike, so their errors do not average out.
"""

from dataclasses import dataclass

import numpy as np

from spikeplast.forecasting.code import Floats, Indices
from spikeplast.forecasting.ensemble import Cloud
from spikeplast.forecasting.law import centred, means_by


@dataclass(frozen=True)
class Contrasts:
    """One labelling of a cloud, with a column for each label.

    Row 0 is the variance of the forecast's error, and row 1 that of the chance which a real class shares.
    """

    cloud: Cloud
    labels: Indices
    spread: Floats  # the variance of each class's weights
    variances: Floats
    unworn: Floats  # what they would be if nothing were ever forgotten

    @classmethod
    def first(cls, cloud: Cloud, labels: Indices, w: Floats) -> Contrasts:
        nothing = np.zeros((2, labels.max() + 1))
        return cls(cloud, labels, means_by(labels, centred(labels, w) ** 2), nothing, nothing)

    def later(self, w: Floats, changes: Floats, diffusion: Floats, step: float, length: float) -> Contrasts:
        """`changes` has the drift that was tallied in each stretch of that `length`."""
        labels, folds = self.labels, len(changes)
        chance = [centred(self.cloud.bundle, row) for row in changes - changes.mean(axis=0)]
        in_cell = self.cloud.cell * self.spread.size + labels
        everywhere = sum(means_by(labels, row) ** 2 for row in chance) / (folds - 1)
        each = sum((row - centred(in_cell, row)) ** 2 for row in chance) / (folds - 1)
        shared = means_by(labels, length * each - diffusion / np.bincount(in_cell)[in_cell])
        added = np.array([step**2 * everywhere / folds, step * shared])

        # Bounds and drift wear a class's offset away as much as they hold its spread below free diffusion.
        spread = means_by(labels, centred(labels, w) ** 2)
        free = self.spread + step * means_by(labels, diffusion)
        kept = np.divide(spread, free, np.ones(free.size), where=free > 0)
        # An error of the drift lasts for the whole step, so where forgetting is quick it leaves less.
        worn = (self.variances + added) * [(2 * kept / (1 + kept)) ** 2, kept]
        unworn = self.unworn + added
        return Contrasts(self.cloud, labels, spread, np.clip(worn, -abs(unworn), abs(unworn)), unworn)

    def of(self, shares: Floats) -> Floats:
        """The two variances for a mean in which each particle has its share."""
        uneven = centred(self.cloud.bundle, shares / shares.sum())
        return np.maximum(self.variances @ np.bincount(self.labels, uneven) ** 2, 0)
