"""Moves the particles through one step of learning, under the responses measured at its ends."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.special import exprel

from spikeplast.engine.cache import jit
from spikeplast.forecasting.code import Floats
from spikeplast.forecasting.ensemble import Cloud, Ensemble
from spikeplast.forecasting.law import Law
from spikeplast.forecasting.response import Local, Response, State

_MOST_SUBSTEPS = 40
_FARTHEST = 0.7  # that the level of a recurrent input is taken from where it was measured


@dataclass(frozen=True)
class Mover:
    ensembles: list[Ensemble]
    looped: list[int]  # which of them feed the loop
    rng: np.random.Generator

    def levels(self, state: State, response: Response) -> tuple[Floats, Floats]:
        """Of each ensemble and each recurrent input, at weights near those of the response."""
        alone = np.array(
            [
                local.level + local.sensitivity[: e.width] @ (e.means(values) - local.means).mean(axis=0)
                for e, local, values in zip(self.ensembles, response.locals, state, strict=True)
            ]
        )
        effects = self.input_effects(response)
        shift = self.closure(response) @ (alone[self.looped] - response.inputs)
        shift /= max(1, abs(shift).max(initial=0) / _FARTHEST)
        return alone + effects @ shift, response.inputs + shift

    def input_effects(self, response: Response) -> Floats:
        return np.array(
            [x.sensitivity[e.width :] for e, x in zip(self.ensembles, response.locals, strict=True)]
        )

    def closure(self, response: Response) -> Floats:
        """From a mismatch of the loop's output and input, the change of input that mends it.

        The damping makes it run away from a state in which the rates are unstable, as the network would.
        """
        loop = self.input_effects(response)[self.looped]
        damping = max(0.2, np.linalg.eigvals(loop).real.max(initial=0) - 0.2)
        return np.linalg.inv((1 + damping) * np.eye(len(loop)) - loop)

    def advance(self, state: State, duration: float, start: Response, end: Response | None = None) -> State:
        """Without the response at the `end`, a first guess of where that should be measured."""
        responses = [start] if end is None else [start, end]
        limits = [
            [_longest_substep(*each) for each in zip(e.clouds, local.laws, values, strict=True)]
            for e, local, values in zip(self.ensembles, responses[-1].locals, state, strict=True)
        ]
        shortest = min((limit for row in limits for limit in row), default=np.inf)
        number = int(np.clip(ceil(duration / shortest), 3 * len(responses), _MOST_SUBSTEPS))
        for step in range(number):
            late = (step + 0.5) / number
            shares = np.array([1.0] if end is None else [1 - late, late])
            inputs = shares @ [self.levels(state, r)[1] - r.inputs for r in responses]
            state = [
                self._substep(
                    e,
                    state[k],
                    [r.locals[k] for r in responses],
                    shares,
                    inputs,
                    np.minimum(duration / number, limits[k]),
                )
                for k, e in enumerate(self.ensembles)
            ]
        return state

    def _substep(
        self,
        ensemble: Ensemble,
        values: list[Floats],
        locals_: list[Local],
        shares: Floats,
        inputs: Floats,
        steps: Floats,
    ) -> list[Floats]:
        """Implicit in the means, whose feedback through the rate can be stiff."""
        if not ensemble.clouds:
            return values
        width, gains = ensemble.width, locals_[-1].gains
        centre = np.tensordot(shares, [local.means for local in locals_], 1)
        moves, feedback = [], []
        for n, (w, step) in enumerate(zip(values, steps, strict=True)):
            laws = [local.laws[n] for local in locals_]
            slope = shares @ [law.slope for law in laws]
            drift, variance = np.tensordot(shares, [law.at(w) for law in laws], 1)
            drift += gains[n][:, width:] @ inputs
            variance *= step * exprel(2 * slope * step)
            step *= exprel(slope * step)
            noise = np.sqrt(variance) * self.rng.standard_normal(w.size)
            moves.append((drift * step, noise, 2 * variance * self.rng.standard_exponential(w.size)))
            feedback.append(gains[n][:, :width] * step)
        if not np.isfinite(matrix := coupling(ensemble, feedback)).all():
            return [np.full(w.size, np.nan) for w in values]
        stiffness = np.linalg.eigvals(matrix)
        # An implicit step cannot follow growth that is faster than itself.
        tamed = 0.5 / max(stiffness.real.max(), 0.5)
        feedback = [tamed * gain for gain in feedback]
        # The means halfway are the more exact, and those at the end the more stable.
        late = 0.5 if abs(stiffness).max() < 1 else 1.0
        inverse = np.linalg.inv(np.eye(width) - late * tamed * matrix)
        means = start = ensemble.means(values)
        for _ in range(3 if abs(stiffness).max() > 0.3 else 2):
            away = start + late * (means - start) - centre
            found = [
                _moved(cloud, w, drift + np.einsum("pk,pk->p", gain, away.take(cloud.cell, axis=0)), *random)
                for cloud, w, (drift, *random), gain in zip(
                    ensemble.clouds, values, moves, feedback, strict=True
                )
            ]
            means = means + (ensemble.means(found) - means) @ inverse.T
        return found


def coupling(ensemble: Ensemble, gains: list[Floats]) -> Floats:
    """How each mean's drift depends on each mean, in a typical cell."""
    columns = [ensemble.means([gain[:, k] for gain in gains]).mean(axis=0) for k in range(ensemble.width)]
    return np.reshape(columns, (ensemble.width, ensemble.width)).T


def _longest_substep(cloud: Cloud, law: Law, w: Floats) -> float:
    """A variable that would need more than the most substeps has long settled, and is given less time."""
    span = float(np.median(cloud.high - cloud.low))
    rate = max(-law.slope, 5 * law.slope, law.diffusion(w).mean() / (0.1 * span) ** 2)
    return 1 / rate if rate > 0 else np.inf


def _moved(cloud: Cloud, w: Floats, drift: Floats, noise: Floats, excursion: Floats) -> Floats:
    """A Brownian step reflected at the bounds, by drawing how far its path strays (Lépingle 1995)."""
    if cloud.total is not None:
        # Normalisation acts all the while, so it takes out the net drift before that meets a bound.
        share = w if cloud.multiplicative else np.ones(w.size)
        net, whole = (np.bincount(cloud.cell, x) for x in (drift, share))
        drift = drift - share * np.divide(net, whole, np.zeros(net.size), where=whole != 0)[cloud.cell]
    return cloud.normalise(_reflected(w, drift + noise, excursion, cloud.low, cloud.high))


@jit
def _reflected(w: Floats, change: Floats, excursion: Floats, low: Floats, high: Floats) -> Floats:
    reach = np.sqrt(change**2 + excursion)
    lifted = np.maximum(low - w - (change - reach) / 2, 0)
    lowered = np.maximum(w + (change + reach) / 2 - high, 0)
    return np.minimum(np.maximum(w + change + lifted - lowered, low), high)


def own_feedback(ensemble: Ensemble, local: Local) -> Floats:
    """The coupling of the means per second, through the cell's firing and each particle's own value."""
    slopes = np.zeros(ensemble.width)
    for cloud, law in zip(ensemble.clouds, local.laws, strict=True):
        slopes[cloud.mean_index] = law.slope
    return coupling(ensemble, local.gains) + np.diag(slopes)


def is_pinned(cloud: Cloud, law: Law, w: Floats, jump: float) -> bool:
    """Whether the drift holds all particles within a few jumps of a bound, where they do not diffuse."""
    room = np.mean(cloud.high - w if law.drift(w).mean() > 0 else w - cloud.low)
    return bool(jump and max(room, w.std()) < max(4 * jump, 0.005 * cloud.scale(w)))
