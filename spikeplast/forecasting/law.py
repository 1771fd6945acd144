"""Drift and diffusion as smooth functions of the weight, from the changes that frozen synapses tallied.

One synapse's tally is mostly noise. A regression over all of a pathway's synapses keeps what depends on
the weight, the source's rate, its class and the cell. The scatter between stretches gives the diffusion.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spikeplast.engine.cache import jit
from spikeplast.forecasting.code import Floats, Indices
from spikeplast.forecasting.ensemble import Cloud

_PARTICLES_PER_KNOT, _MOST_KNOTS = 100, 9


@dataclass(frozen=True)
class Law:
    """Row 0 of the arrays is the drift, and row 1 the variance per second.

    Beyond the weights that were seen, the drift goes on with `slope` and all else stays as it was.
    """

    slope: float
    knots: Floats
    shape: Floats  # at the knots; each particle scales it by its
    activity: Floats
    level: Floats  # by particle, as is
    tilt: Floats

    def at(self, w: Floats) -> Floats:
        """The drift and the diffusion."""
        return _rows(w, self.slope, self.knots, self.shape, self.activity, self.level, self.tilt)

    def drift(self, w: Floats) -> Floats:
        return self.at(w)[0]

    def diffusion(self, w: Floats) -> Floats:
        return self.at(w)[1]


@jit
def _rows(
    w: Floats, slope: float, knots: Floats, shape: Floats, activity: Floats, level: Floats, tilt: Floats
) -> Floats:
    found, last = np.empty((2, w.size)), knots.size - 1
    for p in range(w.size):
        seen, below = min(max(w[p], knots[0]), knots[last]), 0
        for k in range(1, last):
            below += seen >= knots[k]
        above = min(below + 1, last)
        share = (seen - knots[below]) / (knots[above] - knots[below]) if last else 0.0
        for row in range(2):
            height = shape[row, below] + share * (shape[row, above] - shape[row, below])
            found[row, p] = activity[p] * height + level[row, p] + tilt[row, p] * seen
        found[0, p] += slope * w[p]
        found[1, p] = max(found[1, p], 0.0)
    return found


def fit(cloud: Cloud, w: Floats, changes: Floats, length: float, source: Floats, target: Floats) -> Law:
    """`changes` has a row for each stretch. The rates `source` and `target` are relative to their means."""
    folds, within = len(changes), centred(cloud.bundle, w)
    spread = within.std() > 1e-6 * abs(w).max()
    scatter = _private(cloud, w * spread, changes - changes.mean(axis=0))
    noise = (scatter**2).sum(axis=0) / (folds - 1)
    slope = _clear_slope(cloud, w, source, changes.mean(axis=0), noise.mean() / folds) if spread else 0.0

    levels = np.linspace(0, 1, np.clip(w.size // _PARTICLES_PER_KNOT, 2, _MOST_KNOTS))
    knots: Floats = np.unique(np.quantile(w, levels)) if spread else w[:1]
    centre, width, activity = w.mean(), w.std() if spread else np.inf, source * target
    ones, zeros = np.ones(w.size), np.zeros(w.size, int)
    # Each cell has offsets of its own, so that only differences within cells decide the shape.
    factor = min(ones, source, key=lambda x: _misfit(cloud.bundle, x, changes.mean(axis=0) - slope * w))
    offsets = [_columns(labels, factor) for labels in (cloud.bundle, *cloud.classes)]
    shape = [_hats(knots, w, activity), _columns(zeros, (w - centre) / width)]
    design, first = sparse.hstack([*shape, *offsets, _columns(zeros, ones)], format="csr"), knots.size + 1
    # Where the weight cannot be told from the class or the cell, these get the credit.
    ridge = np.r_[np.full(first, 0.1), np.full(design.shape[1] - first, 1e-5)]
    wanted = np.c_[changes.mean(axis=0) - slope * w, noise * length]
    found = np.linalg.solve((design.T @ design).toarray() + np.diag(ridge), design.T @ wanted)
    rest = changes - slope * w - design @ found[:, 0]

    own = found[first : first + cloud.twins.size]
    own[:] = np.transpose([column - centred(cloud.twins, column) for column in own.T])
    tilt = np.outer(found[knots.size] / width, ones)
    level = (design[:, first:] @ found[first:]).T - tilt * centre
    for labels in (cloud.unit, *cloud.classes):
        if spread and labels.any():
            offset = centred(labels, within)
            extra = _shrunk(labels, offset, rest)
            tilt[0], level[0] = tilt[0] + extra, level[0] - extra * (w - centred(labels, w))
            rest = rest - extra * offset
    # One layout keeps to one compiled form of `_rows`.
    return Law(slope, *map(np.ascontiguousarray, (knots, found[: knots.size].T, activity, level, tilt)))


def without_edges(cloud: Cloud, w: Floats, changes: Floats, traces: list[Floats]) -> Floats:
    """Without the part of each tally that is due to where the traces stood at the ends of its stretch.

    Under fast, regular firing a spike's two lobes nearly cancel, and this remainder would pass for diffusion.
    """
    columns = [np.array([centred(cloud.bundle, row[cloud.items]) for row in trace]) for trace in traces]
    if not columns:
        return changes
    design = np.stack([x * factor for x in columns for factor in (1, w - w.mean())], axis=-1)
    design /= design.std(axis=(0, 1)) + 1e-300
    varying = (design - design.mean(axis=0)).reshape(changes.size, -1)
    return changes - design @ np.linalg.lstsq(varying.T @ varying, varying.T @ changes.ravel(), rcond=1e-9)[0]


def lasting_rates(cloud: Cloud, rates: Floats) -> Floats:
    """Each source's rate over the mean of all, without the part that is chance. A row for each stretch."""
    rates = np.array([row - centred(cloud.origin, row) for row in rates])
    mean = rates.mean(axis=0)
    if not mean.any():
        return np.ones(mean.size)
    labels = max(cloud.classes, key=lambda x: -centred(x, mean).var(), default=np.zeros(mean.size, int))
    within = np.array([centred(labels, row) for row in rates])
    own, chance = within.mean(axis=0), within.var(axis=0, ddof=1).mean() / len(rates)
    # The regression would scale up any remainder of chance, so differences must be four errors beyond it.
    error = np.sqrt(2 * len(rates) / (len(rates) - 1) / np.unique(cloud.origin).size)
    lasting = own.var() > chance * (1 + 4 * error)
    return (mean - own * (chance / own.var() if lasting else 1)) / mean.mean()


def trends(cloud: Cloud, w: Floats, source: Floats) -> Floats:
    """Columns for a coarser fit: a level for each pool, and a trend with the weight and the source's rate."""
    pools = cloud.mean_index[:, None] == np.arange(cloud.mean_index.min(), cloud.mean_index.max() + 1)
    offsets = [(centred(cloud.bundle, x), 1e-6 * abs(x).max()) for x in (w, source)]
    return np.column_stack([pools, *(x / x.std() if x.std() > tiny else 0 * x for x, tiny in offsets)])


def _columns(labels: Indices, values: Floats, number: int | None = None) -> sparse.csr_array:
    shape = labels.size, number or labels.max() + 1
    return sparse.csr_array((values, labels, np.arange(labels.size + 1)), shape)


def _hats(knots: Floats, w: Floats, heights: Floats) -> sparse.csr_array:
    """The columns of a function that is straight between the knots."""
    below, share = np.divmod(np.interp(w, knots, np.arange(knots.size)), 1)
    ends = (below, 1 - share), (np.minimum(below + 1, knots.size - 1), share)
    lower, upper = (_columns(knot.astype(int), heights * part, knots.size) for knot, part in ends)
    return lower + upper


def means_by(labels: Indices, x: Floats) -> Floats:
    return np.bincount(labels, x) / np.maximum(np.bincount(labels), 1)


def centred(labels: Indices, x: Floats) -> Floats:
    return x - means_by(labels, x)[labels]


def _misfit(labels: Indices, x: Floats, y: Floats) -> float:
    """Of taking y as proportional to x, for each label."""
    return float(y @ y - (np.bincount(labels, x * y) ** 2 / (np.bincount(labels, x**2) + 1e-300)).sum())


def _unexplained(labels: Indices, y: Floats, x: Floats) -> Floats:
    """What is left of y after a straight line in x, for each label."""
    offset = centred(labels, x)
    power = np.bincount(labels, offset**2) + 1e-18 * np.bincount(labels, x**2) + 1e-300
    return centred(labels, y) - (np.bincount(labels, offset * y) / power)[labels] * offset


def _private(cloud: Cloud, w: Floats, scatter: Floats) -> Floats:
    """Without what moves a cell's synapses of one class together, since that does not spread them apart."""
    labels = cloud.bundle
    if cloud.classes:
        labels = np.unique(labels * (cloud.classes[0].max() + 1) + cloud.classes[0], return_inverse=True)[1]
    number, rows = np.bincount(labels)[labels], [_unexplained(labels, row, w) for row in scatter]
    left = np.maximum(number - 1 - w.any(), 1)
    return np.where(number > 4, np.sqrt(number / left) * rows, scatter)


def _clear_slope(cloud: Cloud, w: Floats, source: Floats, drift: Floats, noise: float) -> float:
    """The slope of the drift at a given cell, class and source rate, if it is four errors from zero."""
    offset = w
    for labels in (cloud.bundle, *cloud.classes):
        offset = _unexplained(labels, offset, source)
    # Over a narrow spread, any remainder of what a cell does to all its synapses would pass for a slope.
    offset = centred(cloud.bundle, offset)
    power, product = offset @ offset, offset @ drift
    return float(product / power) if power > 1e-18 * (w @ w) and product**2 > 16 * noise * power else 0.0


def _shrunk(labels: Indices, offset: Floats, rest: Floats) -> Floats:
    """Each label's slope of `rest` on `offset`, drawn towards zero as far as the stretches disagree."""
    power = np.bincount(labels, offset**2)
    products = np.array([np.bincount(labels, offset * row) for row in rest])
    mean, chance = products.mean(axis=0), products.var(axis=0, ddof=1) / len(rest)
    signal = (mean**2 - chance).sum() / ((power**2).sum() + 1e-300)
    if signal <= 0:
        return np.zeros(labels.size)
    return (mean / (power + chance.sum() / power.sum() / signal + 1e-9 * power.max()))[labels]
