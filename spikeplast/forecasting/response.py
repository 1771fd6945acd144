"""How the chosen cells fire and learn at their present weights, and how that changes with the weights.

The changes are measured by nudging one mean, or one recurrent input's rate, and looking again with the
same random numbers. They keep long steps stable; where the weights come to rest does not depend on them.
"""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from spikeplast.forecasting.code import Floats
from spikeplast.forecasting.ensemble import Ensemble
from spikeplast.forecasting.law import Law, fit, lasting_rates, trends, without_edges
from spikeplast.forecasting.probe import Look, Probe, Schedule
from spikeplast.forecasting.sampling import WORK
from spikeplast.forecasting.slow import Slow
from spikeplast.forecasting.trains import Trains

State = list[list[Floats]]  # The particles, by ensemble and cloud.

FOLDS = 4
_FLOOR = 0.5  # Hz
_FLICKER, _FLICKER_BIN = 0.25, 1e-3
_THINNING, _ROUGHEST = 0.06, 0.08


def level_of(rate: Floats | float) -> Floats:
    """A logarithm of the rate that stays finite for silent cells."""
    return np.log(np.add(rate, _FLOOR))


def rate_of(level: Floats) -> Floats:
    return np.maximum(np.exp(level) - _FLOOR, 0)


@dataclass(frozen=True)
class Local:
    """One ensemble's response. A cause is one of a cell's means or, after those, the level of an input."""

    means: Floats  # by cell, averaged over its copies
    rates: Floats  # by stretch and cell
    laws: list[Law]
    gains: list[Floats]  # of each particle's drift, by cause
    sensitivity: Floats  # of the level, by cause
    changes: list[Floats]  # the drift that was tallied, by cloud, stretch and particle
    jumps: list[float]  # the typical change at one spike, by cloud
    flutter: list[Floats]  # how far each particle stands from its slow course, until its traces fade
    error: float  # of the level

    @property
    def level(self) -> float:
        return float(level_of(self.rates.mean()))


@dataclass(frozen=True)
class Response:
    locals: list[Local]
    inputs: Floats  # the level of each looped kind's stand-ins
    look: Look
    length: float  # of a stretch


class _Slopes:
    """Running averages, for one ensemble, of the effects of each cause."""

    def __init__(self, ensemble: Ensemble, inputs: int) -> None:
        causes = ensemble.width + inputs
        self.level = np.zeros(causes)
        self.drifts = [np.zeros((np.ptp(c.mean_index) + 3, causes)) for c in ensemble.clouds]
        self.roughness = 0.0  # the squared error of the level, for stretches of one second
        self.seen = np.zeros(causes)
        self.seen_at = np.zeros(causes)
        pools = [np.ptp(cloud.mean_index) + 1 for cloud in ensemble.clouds]
        self.largest = 0.1 * np.repeat(np.minimum(pools, 4), pools) if pools else np.zeros(0)
        self.nudges = self.largest / 3
        # Input k is nudged along with all later ones. Excitation and inhibition nearly cancel, and so
        # their joint effect must be measured directly.
        self.to_causes = (
            np.eye(causes) - np.diag(np.arange(causes - 1) >= ensemble.width, -1)[:causes, :causes]
        )

    def weight(self, cause: int, level: float, error: float) -> float:
        """Of a new measurement. The old ones count for less once the rate has changed beyond chance."""
        moved = max(abs(level - self.seen_at[cause]) - 2 * error, 0)
        self.seen[cause] = 1 + min(self.seen[cause], 7) * np.exp(-((moved / 0.5) ** 2))
        self.seen_at[cause] += (level - self.seen_at[cause]) / self.seen[cause]
        return float(1 / self.seen[cause])


class Responder:
    def __init__(
        self, probe: Probe, ensembles: list[Ensemble], effort: float, rng: np.random.Generator
    ) -> None:
        self._probe, self._ensembles, self._rng = probe, ensembles, rng
        self._slopes = [_Slopes(ensemble, len(probe.looped)) for ensemble in ensembles]
        self._work = WORK * effort * min(sum(1 if e.kind.alike else 3 for e in ensembles), 6) ** 0.75
        self._width = max(ensemble.width for ensemble in ensembles)
        self._turn, self._refreshed = 0, np.full(len(ensembles), np.inf)

    def measure(
        self, state: State, inputs: Floats, window: tuple[float, float], brief: bool = False
    ) -> Response:
        """Inputs that follow the clock are sampled across the `window` of the network's time."""
        probe, schedule = self._probe, self._schedule(window, brief)
        trains = [s.draw(r, schedule.total) for s, r in zip(probe.stand_ins, rate_of(inputs), strict=True)]
        look = probe.look(self._values(state), schedule, trains)
        given = level_of(self._input_rates(look, FOLDS))
        centre = level_of(rate_of(given).mean(axis=0))
        fits = [
            self._fit(ensemble, slopes, values, look, given - centre, schedule.length)
            for ensemble, slopes, values in zip(self._ensembles, self._slopes, state, strict=True)
        ]
        first = replace(schedule, times=schedule.times[:1])
        for cause in self._causes([local for local, _ in fits]):
            self._nudge(cause, state, trains, first, look, fits)
        for sources, kind in zip(probe.stand_ins, probe.looped, strict=True):
            sources.last = look.outputs[kind]
        found = [
            replace(
                local,
                sensitivity=s.level @ s.to_causes,
                gains=[x @ g @ s.to_causes for x, g in zip(bases, s.drifts, strict=True)],
            )
            for (local, bases), s in zip(fits, self._slopes, strict=True)
        ]
        return Response(found, centre, look, schedule.length)

    def shake(self, state: State, response: Response) -> Look:
        """A look in which the rates of all recurrent inputs flicker together about their means."""
        probe, start = self._probe, self._probe.circuit.plan.time
        schedule = self._schedule((start, start), brief=False)
        passing = 1 - 2 * _FLICKER * self._rng.integers(2, size=ceil(schedule.total / _FLICKER_BIN) + 1)
        trains = [
            sources.draw(rate / (1 - _FLICKER), schedule.total).gated(passing, _FLICKER_BIN, self._rng)
            for sources, rate in zip(probe.stand_ins, rate_of(response.inputs), strict=True)
        ]
        return probe.look(self._values(state), schedule, trains)

    def _schedule(self, window: tuple[float, float], brief: bool) -> Schedule:
        circuit = self._probe.circuit
        shortest = max(5 * circuit.memory, 0.5 * bool(circuit.timed))
        affordable = self._work / self._probe.work / FOLDS
        needed = max(slopes.roughness for slopes in self._slopes) / _ROUGHEST**2
        length = max(affordable / 4 if brief else np.clip(needed, affordable, 2 * affordable), shortest)
        if circuit.timed:
            length = min(length, max(window[1] - window[0], shortest))
        settling, length = (
            ceil(x / circuit.period - 1e-6) * circuit.period for x in (4 * circuit.memory, length)
        )
        room = window[1] - window[0] - length
        places = (np.arange(FOLDS) + self._rng.random(FOLDS)) / FOLDS if room > 0 else np.full(FOLDS, 0.5)
        times = np.maximum(window[0] + room * places, circuit.plan.time)
        return Schedule(settling, length, times, int(self._rng.integers(2**31)))

    def _causes(self, locals_: list[Local]) -> list[int]:
        """All at first and after the rates have moved; otherwise they take turns."""
        causes = [*range(self._width), *range(-len(self._probe.looped), 0)]
        levels, errors = np.transpose([(local.level, local.error) for local in locals_])
        self._turn += 1
        if self._turn <= 2 or (abs(levels - self._refreshed) > 0.5 + 3 * errors).any() or not causes:
            self._refreshed = levels
            return causes
        turns = [[cause] for cause in causes if cause >= 0] + [[cause for cause in causes if cause < 0]]
        return turns[self._turn % (self._width + bool(self._probe.looped))]

    def _values(self, state: State) -> dict[Slow, Floats]:
        found: dict[Slow, Floats] = {}
        for ensemble, values in zip(self._ensembles, state, strict=True):
            for cloud, w in zip(ensemble.clouds, values, strict=True):
                size = self._probe.sample.originals(cloud.slow.part.name).size
                found.setdefault(cloud.slow, np.zeros(size))[cloud.items] = w
        return found

    def _input_rates(self, look: Look, folds: int) -> Floats:
        rates = [
            np.histogram(trains.time, folds, (0, trains.length))[0] * folds / trains.length / sources.size
            for trains, sources in zip(look.inputs, self._probe.stand_ins, strict=True)
        ]
        return np.reshape(rates, (-1, folds)).T

    def _fit(
        self,
        ensemble: Ensemble,
        slopes: _Slopes,
        values: list[Floats],
        look: Look,
        inputs: Floats,
        length: float,
    ) -> tuple[Local, list[Floats]]:
        """The response without its slopes, and for each cloud the columns on which these are regressed."""
        rates, means = _rates(ensemble, look), ensemble.means(values)
        centre, by_unit = ensemble.over_copies(means), ensemble.over_copies(rates.mean(axis=0))
        target = by_unit / by_unit.mean() if by_unit.any() else np.ones(by_unit.size)
        laws, bases, corrected, jumps, flutter = [], [], [], [], []
        for cloud, w, known in zip(ensemble.clouds, values, slopes.drifts, strict=True):
            arriving = look.arriving.get(cloud.slow.part.name)
            arriving = np.zeros((FOLDS, w.size)) if arriving is None else arriving[:, cloud.items]
            source = lasting_rates(cloud, arriving)
            bases.append(trends(cloud, w, source))
            gain, width = bases[-1] @ known @ slopes.to_causes, ensemble.width
            # Take out what is due to a copy's own means, and to the inputs' rates in each stretch.
            own = (
                np.einsum("pk,pk->p", gain[:, :width], (means - centre)[cloud.cell])
                + inputs @ gain[:, width:].T
            )
            changes, traces = (
                look.changes[cloud.slow][:, cloud.items],
                look.traces.get(cloud.slow.part.name, []),
            )
            corrected.append(without_edges(cloud, w, changes - own, traces))
            flutter.append((changes - own - corrected[-1])[0] * length / np.sqrt(2))
            laws.append(fit(cloud, w, corrected[-1], length, source, target[cloud.cell]))
            spikes = arriving.mean() + rates.mean()
            jumps.append(float(np.sqrt(laws[-1].diffusion(w).mean() / spikes)) if spikes else 0.0)
        roughness = length * rates.mean(axis=1).var(ddof=1) / FOLDS / np.exp(2 * level_of(rates.mean()))
        slopes.roughness += float(roughness - slopes.roughness) / min(self._turn + 1, 4)
        error = float(np.sqrt(slopes.roughness / length))
        return Local(centre, rates, laws, [], slopes.level, corrected, jumps, flutter, error), bases

    def _nudge(
        self,
        cause: int,
        state: State,
        trains: list[Trains],
        schedule: Schedule,
        base: Look,
        fits: list[tuple[Local, list[Floats]]],
    ) -> None:
        """`cause` counts the means from 0 upwards and the inputs from -1 downwards."""
        moved, trains = state, list(trains)
        if cause < 0:
            for k, rate in list(enumerate(self._input_rates(base, 1)[0]))[cause:]:
                trains[k] = trains[k].thinned(1 - rate_of(level_of(rate) - _THINNING) / (rate + 1e-9))
        else:
            moved = [
                self._shifted(*each, cause) for each in zip(self._ensembles, self._slopes, state, strict=True)
            ]
        look = self._probe.look(self._values(moved), schedule, trains, again=True)
        for k, (ensemble, slopes) in enumerate(zip(self._ensembles, self._slopes, strict=True)):
            if cause >= ensemble.width:
                continue
            shifts = ensemble.means(moved[k]) - ensemble.means(state[k])
            if not (step := -_THINNING if cause < 0 else shifts[:, cause].mean()):
                continue
            (local, bases), before = fits[k], _rates(ensemble, base)[0].mean()
            rise = float(level_of(_rates(ensemble, look).mean()) - level_of(before))
            weight = slopes.weight(cause, local.level, local.error)
            slopes.level[cause] += weight * (rise / step - slopes.level[cause])
            for n, cloud in enumerate(ensemble.clouds):
                change = (look.changes[cloud.slow][0] - base.changes[cloud.slow][0])[cloud.items]
                change -= local.laws[n].drift(moved[k][n]) - local.laws[n].drift(state[k][n])
                found = np.linalg.lstsq(bases[n].T @ bases[n], bases[n].T @ change / step, rcond=1e-9)[0]
                slopes.drifts[n][:, cause] += weight * (found - slopes.drifts[n][:, cause])
            if cause >= 0:
                # Aim at a change in rate that stands out from the noise and is still nearly linear.
                size = slopes.nudges[cause] * np.clip(0.25 / (abs(rise) + 1e-9), 0.5, 2)
                slopes.nudges[cause] = -np.sign(size) * np.clip(abs(size), 0.002, slopes.largest[cause])

    def _shifted(self, ensemble: Ensemble, slopes: _Slopes, values: list[Floats], cause: int) -> list[Floats]:
        found = list(values)
        for n, (cloud, w) in enumerate(zip(ensemble.clouds, values, strict=True)):
            if (own := cloud.mean_index == cause).any():
                scale = cloud.scale(w)
                shift = slopes.nudges[cause] * own * (scale if scale > 1e-100 else 1e-3)
                either = [np.clip(w + sign * shift, cloud.low, cloud.high) for sign in (1, -1)]
                found[n] = either[int(abs(either[0] - w).sum() < 0.5 * abs(either[1] - w).sum())]
        return found


def _rates(ensemble: Ensemble, look: Look) -> Floats:
    if (rates := look.rates.get(ensemble.kind.group)) is None:
        return np.zeros((FOLDS, ensemble.cells.size))
    return rates[:, ensemble.cells]
