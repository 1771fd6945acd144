"""The rank-order test of whether weights changed by a common factor or by a common amount."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from brian2 import Quantity
from numpy.typing import NDArray
from scipy.stats import ks_2samp

from spikeplast.errors import ParameterError
from spikeplast.units import si, si_array

Floats = NDArray[np.float64]
_CANDIDATES = 401
# A fit that pushes most of a sample below the threshold is judged on too little to mean anything.
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Fit:
    """The best factor or shift, and the Kolmogorov-Smirnov distance and p-value once it is undone.

    Fitting lowers the distance, so the p-value errs on the side of accepting.
    """

    value: float
    distance: float
    p_value: float


@dataclass(frozen=True)
class RankOrder:
    """Matched quantiles of both samples, the line through them and the two fits, in SI units."""

    control: NDArray[np.floating]
    treated: NDArray[np.floating]
    slope: float
    offset: float
    multiplicative: Fit
    additive: Fit


def rank_order(
    control: Quantity | Floats, treated: Quantity | Floats, threshold: Quantity | float | None = None
) -> RankOrder:
    """Compare two samples of amplitudes, of any sizes, as Turrigiano et al. (1998) did.

    Amplitudes at or below `threshold`, by default zero, count as undetected. That bends the line, so
    each fit compares only the range that both samples could show (Kim, Tsien and Alger 2012).
    """
    before = si_array("control", control, control, "non-negative").ravel()
    after = si_array("treated", treated, control, "non-negative").ravel()
    floor = 0.0 if threshold is None else si("threshold", threshold, control, "non-negative")
    before, after = np.sort(before[before > floor]), np.sort(after[after > floor])
    if any(sample.size < 10 or sample[0] == sample[-1] for sample in (before, after)):
        raise ParameterError(
            f"Only {before.size} control and {after.size} treated amplitudes are above the threshold. "
            "Give at least 10 of each, not all equal."
        )
    size = min(before.size, after.size)
    x, y = (np.quantile(sample, (np.arange(size) + 0.5) / size, method="hazen") for sample in (before, after))
    slope, offset = np.polyfit(x, y, 1)

    def best(candidates: Floats, undo: Callable[[Floats, float], Floats]) -> Fit:
        def shared_range(value: float) -> tuple[Floats, Floats]:
            restored, lowest = undo(after, value), max(floor, float(undo(np.array(floor), value)))
            return before[before > lowest], restored[restored > lowest]

        def misfit(value: float) -> float:
            a, b = shared_range(value)
            if a.size < _LEAST_SHARE * before.size or b.size < _LEAST_SHARE * after.size:
                return np.inf
            return _distance(a, b)

        value = min(candidates, key=misfit)
        test = ks_2samp(*shared_range(value), method="asymp")
        return Fit(float(value), float(test.statistic), float(test.pvalue))

    # A threshold hides part of the change, so search well beyond what the means show.
    reach = abs(after.mean() - before.mean()) + before.std()
    factors = after.mean() / before.mean() * np.geomspace(1 / 2, 2, _CANDIDATES)
    shifts = after.mean() - before.mean() + np.linspace(-reach, reach, _CANDIDATES)
    return RankOrder(x, y, float(slope), float(offset), best(factors, np.divide), best(shifts, np.subtract))


def _distance(a: Floats, b: Floats) -> float:
    """The Kolmogorov-Smirnov distance of two sorted samples, without the cost of a p-value."""
    # The gap is widest just before or just after one of the steps of a.
    steps = np.arange(a.size + 1) / a.size
    before, after = (np.searchsorted(b, a, side) / b.size for side in ("left", "right"))
    return max((before - steps[:-1]).max(), (steps[1:] - after).max())
