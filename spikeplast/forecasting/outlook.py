"""A finished forecast, and the questions that it answers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from brian2 import Hz, Quantity, second
from numpy.typing import ArrayLike

from spikeplast._util.readable import printable, readable
from spikeplast.engine.adapter.blueprint import Connections, parent_of
from spikeplast.errors import ParameterError, TheoryError, unknown_name
from spikeplast.forecasting.circuit import Circuit
from spikeplast.forecasting.code import Floats, Indices
from spikeplast.forecasting.doubts import Doubt
from spikeplast.forecasting.records import Record
from spikeplast.forecasting.response import level_of
from spikeplast.forecasting.sampling import Sample
from spikeplast.forecasting.words import sentences
from spikeplast.rates.prediction.fokker_planck import WeightDistribution
from spikeplast.units import si_array

_QUANTILES, _CELLS = 4000, 1000


class Estimate(NamedTuple):
    """A forecast value in SI units, its standard `error`, and the SD by which real runs `scatter`."""

    value: float
    error: float
    scatter: float


class _Piece(NamedTuple):
    """Particles of one cloud, each of which stands for `shares` real synapses."""

    record: Record
    cloud: int
    shares: Floats
    cells: float


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """What a network is expected to do. Print it for a summary in words.

    Groups and synapses are given as Brian2 objects or by name. A time `at` counts from the start of the
    forecast and defaults to its end. `doubts` lists the stretches for which the forecast does not hold: a
    single time in one of them is an error, and in an array of times it gives NaN, unless `anyway` is set.
    """

    times: Quantity
    doubts: tuple[Doubt, ...]
    _circuit: Circuit
    _sample: Sample
    _records: list[Record]
    _rates: list[Floats]  # for each record, by moment and chosen cell

    @property
    def populations(self) -> list[str]:
        """The names of the groups whose rates are forecast."""
        return [
            name for name in self._circuit.populations if "spike" in self._circuit.plan.cells[name].events
        ]

    @property
    def pathways(self) -> dict[str, str]:
        """The name of each Synapses that learns, with that of its weight."""
        return {c.name: names[0] for c in self._circuit.connections if (names := self._circuit.slow_names(c))}

    @property
    def recurrent(self) -> bool:
        return bool(self._circuit.looped)

    @property
    def worth(self) -> float:
        """How many runs of a single cell would have the same sampling error as the forecast."""
        steps = np.diff(np.asarray(self.times))
        return float(steps.sum() / (steps**2 / self._records[0].watched[1:]).sum())

    def holds(self, start: Quantity, stop: Quantity | None = None, *, weights: bool = False) -> Any:
        """Whether the rates, or also the `weights`, hold at the times `start` or from there to `stop`."""
        first, last = self._seconds(start), self._seconds(start if stop is None else stop)
        found = np.ones(first.shape, bool)
        doubts = [doubt for doubt in self.doubts if weights or not doubt.weights_only]
        # The end of a doubt holds only if good time follows it.
        ends = {float(self.times[-1]), *(float(doubt.start) for doubt in doubts)}
        for doubt in doubts:
            after = first > float(doubt.stop) if float(doubt.stop) in ends else first >= float(doubt.stop)
            found &= after | (last <= float(doubt.start)) & (doubt.start > 0 * second)
        return found[()]

    def rate(self, group: Any, at: Quantity | None = None, *, anyway: bool = False) -> Quantity:
        """The mean firing rate of a group or a subgroup, at one time or at each of several."""
        times = self._vouched(at, anyway)
        return np.interp(times, np.asarray(self.times), self._rate_course(group)[0]) * Hz

    def rate_error(self, group: Any, at: Quantity | None = None, *, anyway: bool = False) -> Quantity:
        """The standard error of `rate`."""
        times = self._vouched(at, anyway)
        return np.sqrt(np.interp(times, np.asarray(self.times), self._rate_course(group)[1])) * Hz

    def mean_rate(
        self, group: Any, start: Quantity = 0 * second, stop: Quantity | None = None, *, anyway: bool = False
    ) -> Estimate:
        """The rate averaged from `start` to `stop`. Its scatter includes that of counting spikes."""
        stop = self.times[-1] if stop is None else stop
        first, last = float(self._seconds(start)), float(self._seconds(stop))
        if last <= first:
            raise ParameterError(f"stop cannot be {stop}. Give a time after start, {start}.")
        if not anyway and not self.holds(start, stop):
            raise self._refusal(f"all the time from {readable(start)} to {readable(stop)}")
        *courses, cells = self._rate_course(group)
        inside = first + (last - first) * (np.arange(200) + 0.5) / 200
        rate, error, scatter = (np.interp(inside, np.asarray(self.times), x).mean() for x in courses)
        return Estimate(rate, np.sqrt(error), np.sqrt(scatter + rate / cells / (last - first)))

    def cv(self, group: Any, start: Quantity, stop: Quantity) -> float:
        """The SD of a cell's intervals over their mean, in that stretch; NaN if it fires too seldom.

        It is that of frozen weights. Learning itself can make a cell less regular, by about a tenth.
        """
        name, selected = self._selection(group)
        inside = np.linspace(float(self._seconds(start)), float(self._seconds(stop)), 200)
        own = [record for record in self._records if record.ensemble.kind.group == name]
        found = [
            (np.interp(inside, np.asarray(self.times), r.cvs).mean(), self._shares(r, selected).sum())
            for r in own
        ]
        total = sum(cv * cells for cv, cells in found if cells) / selected.size
        return float(total) if self.holds(start, stop) else np.nan

    def weights(
        self,
        synapses: Any,
        at: Quantity | None = None,
        *,
        pre: ArrayLike | None = None,
        post: ArrayLike | None = None,
        anyway: bool = False,
    ) -> WeightDistribution:
        """The distribution of the weights in SI units, with `mean`, `sd` and `cdf`.

        `pre` and `post` keep only the synapses from or onto those cells, counted in their whole groups.
        """
        values = self._quantiles(self._pieces(synapses, pre, post), self._one_time(at, anyway))
        margin = 1e-9 * (abs(values).max() or 1)
        width = max(np.ptp(values), margin) / (_CELLS - 1)
        # The outermost values lie in the middles of their cells, so that weights on a bound keep the mean.
        edges = values[0] + width * (np.arange(_CELLS + 1) - 0.5)
        return WeightDistribution(edges, np.histogram(values, edges)[0] / values.size)

    def mean_weight(
        self,
        synapses: Any,
        at: Quantity | None = None,
        *,
        pre: ArrayLike | None = None,
        post: ArrayLike | None = None,
        anyway: bool = False,
    ) -> Estimate:
        """The mean of `weights`, with its error."""
        pieces, time = self._pieces(synapses, pre, post), self._one_time(at, anyway)
        values, number = self._quantiles(pieces, time), sum(piece.shares.sum() for piece in pieces)
        error = scatter = 0.0
        for record, cloud, shares, cells in pieces:
            part = (shares.sum() / number) ** 2
            own, wander = (
                np.interp(time, np.asarray(self.times), x) for x in record.mean_variances(cloud, shares)
            )
            # The cell holds the mean of all its weights, but not that of a few of them.
            chance = values.var() * (1 - np.count_nonzero(shares) / shares.size)
            error += part * (own + chance / np.count_nonzero(shares))
            scatter += part * (wander / cells + chance / shares.sum())
        return Estimate(float(values.mean()), np.sqrt(error), np.sqrt(scatter))

    def weight_sd(
        self,
        synapses: Any,
        at: Quantity | None = None,
        *,
        post: ArrayLike | None = None,
        anyway: bool = False,
    ) -> Estimate:
        """The SD of `weights`, with its error."""
        pieces = self._pieces(synapses, None, post)
        values = self._quantiles(pieces, self._one_time(at, anyway))
        # The variance of the SD of a sample, times that sample's size.
        variance = ((values - values.mean()) ** 2).var() / (4 * values.var() + 1e-300)
        particles = sum(np.count_nonzero(piece.shares) for piece in pieces)
        sampled = particles * min(1, self.worth / self._sample.copies)
        real = sum(piece.shares.sum() for piece in pieces)
        return Estimate(float(values.std()), np.sqrt(variance / sampled), np.sqrt(variance / real))

    def course(self, synapses: Any, *, post: ArrayLike | None = None) -> tuple[Floats, Floats, Floats]:
        """The times in seconds, with the weights' mean and SD at each; NaN where it does not hold."""
        pieces, times = self._pieces(synapses, None, post), np.asarray(self.times)
        values = np.array([self._quantiles(pieces, time) for time in times])
        values[~self.holds(self.times, weights=True)] = np.nan
        return times, values.mean(axis=1), values.std(axis=1)

    def __repr__(self) -> str:
        return printable("\n".join(sentences(self, self._circuit)))

    def _seconds(self, at: Quantity) -> Floats:
        times, end = si_array("at", at, second, "non-negative"), float(self.times[-1])
        if (times > end * (1 + 1e-6)).any():
            raise ParameterError(
                f"The forecast ends after {readable(end * second)}, before {readable(times.max() * second)}. "
                "Ask for an earlier time, or forecast a longer one."
            )
        return np.minimum(times, end)

    def _vouched(self, at: Quantity | None, anyway: bool, weights: bool = False) -> Floats:
        times = self._seconds(self.times[-1] if at is None else at)
        good = self.holds(times * second, weights=weights) | anyway
        if not times.ndim and not good:
            raise self._refusal(f"at {readable(times * second)}")
        return np.where(good, times, np.nan)

    def _one_time(self, at: Quantity | None, anyway: bool) -> float:
        if at is not None and np.ndim(at):
            raise ParameterError("at must be a single time here. For all times, use course(synapses).")
        return float(self._vouched(at, anyway, weights=True))

    def _refusal(self, when: str) -> TheoryError:
        reasons = " ".join(f"It fails {doubt}." for doubt in self.doubts)
        return TheoryError(
            f"The forecast does not hold {when}. {reasons} Run the network for that stretch, or "
            "pass anyway=True for the number that cannot be trusted."
        )

    def _rate_course(self, group: Any) -> tuple[Floats, Floats, Floats, int]:
        """The rate, the variances of its error and of its scatter, and the number of cells."""
        name, selected = self._selection(group)
        rate, error, scatter = np.zeros((3, self.times.size))
        lasting = np.zeros((self.times.size, len(self._records)))
        for record, rates in zip(self._records, self._rates, strict=True):
            kind = record.ensemble.kind
            if kind.group == name and (shares := self._shares(record, selected) / selected.size).any():
                own = rates @ shares / shares.sum()
                scale = (shares.sum() * np.exp(level_of(own))) ** 2
                seen = np.count_nonzero(shares)
                lasting += np.sqrt(scale)[:, None] * record.choice_errors
                # Which cells happened to be chosen matters the more, the fewer are in the selection.
                choice = rates[:, shares > 0].var(axis=1) * shares.sum() ** 2 * (1 / seen - 1 / shares.size)
                rate, error = rate + rates @ shares, error + scale * record.level_errors + choice
                scatter = scatter + scale * record.level_scatters / (shares.sum() * selected.size)
        return rate, error + (lasting**2).sum(axis=1), scatter, selected.size

    def _selection(self, group: Any) -> tuple[str, Indices]:
        name = group if isinstance(group, str) else getattr(parent_of(group)[0], "name", group)
        if name not in self.populations:
            raise unknown_name("population", name, self.populations)
        size = self._circuit.plan.cells[name].size
        selected = np.arange(size) if isinstance(group, str) else parent_of(group)[1] + np.arange(len(group))
        return name, selected

    def _shares(self, record: Record, selected: Indices) -> Floats:
        kind = record.ensemble.kind
        shares = kind.shares(selected)
        if not shares.any() and np.isin(selected, kind.members).any():
            raise ParameterError(
                f"The cells of {kind.group} differ, and none of those asked for was among the "
                f"{kind.chosen.size} that the forecast followed. Ask about more cells, or raise effort."
            )
        return shares

    def _pieces(self, synapses: Any, pre: ArrayLike | None, post: ArrayLike | None) -> list[_Piece]:
        name = getattr(synapses, "name", synapses)
        if name not in self.pathways:
            raise unknown_name("pathway that learns", name, self.pathways)
        c: Connections = self._circuit.plan.connections[name]
        targets = np.arange(self._circuit.plan.cells[c.target].size) if post is None else np.ravel(post)
        if pre is not None and c.source in self._circuit.looped:
            raise ParameterError(
                f"pre cannot be given for {name}, whose recurrent sources were stood in for."
            )
        pieces = []
        for record in self._records:
            for k, cloud in enumerate(record.ensemble.clouds):
                if cloud.slow.part is c and cloud.is_weight:
                    cells = self._shares(record, targets)
                    shares = cells[cloud.unit] / record.ensemble.copies
                    if pre is not None:
                        shares = shares * np.isin(c.pre[self._sample.originals(name)[cloud.items]], pre)
                    pieces += [_Piece(record, k, shares, cells.sum())] if shares.any() else []
        if not pieces:
            raise ParameterError(f"None of the synapses of {name} that the forecast followed has those ends.")
        return pieces

    def _quantiles(self, pieces: list[_Piece], time: float) -> Floats:
        """Evenly spaced ones, interpolated between the moments on either side."""
        place = float(np.interp(time, np.asarray(self.times), np.arange(self.times.size)))
        before = min(int(place), self.times.size - 2)
        shares = np.concatenate([piece.shares for piece in pieces])
        found = []
        for moment in (before, before + 1):
            values = np.concatenate([piece.record.particles[moment][piece.cloud] for piece in pieces]).astype(
                float
            )
            order = np.argsort(values)
            below, area = (np.r_[0, np.cumsum(x[order])] / shares.sum() for x in (shares, shares * values))
            found.append(np.diff(np.interp(np.linspace(0, 1, _QUANTILES + 1), below, area)) * _QUANTILES)
        return np.sort(found[0] + (place - before) * (found[1] - found[0]))
