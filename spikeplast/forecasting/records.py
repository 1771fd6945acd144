"""What is kept of each moment of the course, with the sampling errors that have built up by then."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from spikeplast.forecasting.code import Floats
from spikeplast.forecasting.contrasts import Contrasts
from spikeplast.forecasting.course import Course, Moment
from spikeplast.forecasting.ensemble import Ensemble
from spikeplast.forecasting.motion import is_pinned, own_feedback
from spikeplast.forecasting.probe import Look
from spikeplast.forecasting.response import FOLDS, Local, rate_of


@dataclass(eq=False)
class Record:
    """One ensemble's course. Each list has an entry for each moment; errors and scatters are variances.

    An error is the forecast's own. A scatter is how much one real cell would differ from run to run.
    """

    ensemble: Ensemble
    levels: list[float] = field(default_factory=list)
    relative_rates: list[Floats] = field(default_factory=list)  # of each chosen cell
    pinned: list[bool] = field(default_factory=list)
    cvs: list[float] = field(default_factory=list)
    watched: list[float] = field(default_factory=list)  # seconds of each chosen cell, over all its copies
    particles: list[list[Floats]] = field(default_factory=list)  # by cloud
    level_errors: list[float] = field(default_factory=list)
    # An SD for each kind, from the choice of its cells. It lasts from step to step, so nothing smooths it.
    choice_errors: list[Floats] = field(default_factory=list)
    level_scatters: list[float] = field(default_factory=list)
    covariances: list[Floats] = field(default_factory=list)  # of the means: error, wander, between cells
    contrasts: list[list[list[Contrasts]]] = field(default_factory=list)  # by cloud and labelling
    regulation: list[float] = field(default_factory=list)  # how fast the means return, per second
    forgetting: list[float] = field(default_factory=list)  # the same for single weights

    def rates(self) -> Floats:
        """By moment and chosen cell."""
        smooth = smoothed(np.array(self.levels), np.sqrt(self.level_errors))
        return rate_of(smooth)[:, None] * np.array(self.relative_rates)

    def mean_variances(self, cloud: int, shares: Floats) -> Floats:
        """The error and the scatter, by moment, of a mean in which each particle has its share."""
        pools = np.bincount(
            self.ensemble.clouds[cloud].mean_index, shares / shares.sum(), self.ensemble.width
        )
        error, wander, between = (np.array(self.covariances) @ pools @ pools).T
        within = [sum((x.of(shares) for x in moment[cloud]), np.zeros(2)) for moment in self.contrasts]
        return np.array([error, np.maximum(wander, between)]) + np.transpose(within)


class Recorder:
    def __init__(self, course: Course) -> None:
        self._course = course
        self.times: list[float] = []
        self.records = [Record(ensemble) for ensemble in course.ensembles]
        self._wander = [np.zeros((e.width, e.width)) for e in course.ensembles]
        self._covariances = [np.zeros((e.width, e.width)) for e in course.ensembles]

    def add(self, moment: Moment) -> None:
        step = moment.time - self.times[-1] if self.times else 0.0
        self.times.append(moment.time)
        alone, choice = np.transpose([self._add(k, moment, step) for k in range(len(self.records))])
        # A loop passes each kind's error on to the others.
        mover, passed = self._course.mover, np.eye(alone.size)
        passed[:, mover.looped] += mover.input_effects(moment.response) @ mover.closure(moment.response)
        for record, effects in zip(self.records, passed, strict=True):
            record.level_errors.append(effects**2 @ alone)
            record.choice_errors.append(effects * np.sqrt(choice))

    def _add(self, k: int, moment: Moment, step: float) -> tuple[float, float]:
        """Returns the errors of the level from measuring and from the choice of cells, loops aside."""
        record, local = self.records[k], moment.response.locals[k]
        ensemble, rates = record.ensemble, record.ensemble.kind.by_chosen(local.rates.mean(axis=0))
        record.levels.append(moment.levels[k])
        record.relative_rates.append(rates / rates.mean() if rates.any() else np.ones(rates.size))
        fired = moment.response.look.outputs.get(ensemble.kind)
        record.cvs.append(np.nan if fired is None else fired.irregularity())
        record.watched.append(ensemble.copies * FOLDS * moment.response.length)
        each = zip(ensemble.clouds, moment.state[k], local.flutter, strict=True)
        record.particles.append(
            [np.clip(w + x * bool(step), c.low, c.high).astype(np.float32) for c, w, x in each]
        )

        # The error of each step's drift adds to the means, and their feedback wears it away.
        scatter = np.array([ensemble.means([x[fold] for x in local.changes]) for fold in range(FOLDS)])
        scatter -= scatter.mean(axis=0)
        feedback, drifts = own_feedback(ensemble, local), scatter.mean(axis=1)
        slopes = [
            law.slope for cloud, law in zip(ensemble.clouds, local.laws, strict=True) if cloud.is_weight
        ]
        speeds = -np.linalg.eigvals(feedback).real
        # A mean that acts on nothing, such as an unused integral, has a speed of zero and does not count.
        record.regulation.append(min(speeds[abs(speeds) > 1e-6 * abs(speeds).max(initial=0)], default=0))
        record.forgetting.append(-max(slopes, default=0))
        pinned = [
            is_pinned(*x) for x in zip(ensemble.clouds, local.laws, moment.state[k], local.jumps, strict=True)
        ]
        record.pinned.append(any(pinned))
        for cloud in compress(ensemble.clouds, pinned):
            feedback[cloud.mean_index.min() : cloud.mean_index.max() + 1] = 0
            drifts[:, cloud.mean_index.min() : cloud.mean_index.max() + 1] = 0
        feedback = step * feedback
        growth = np.linalg.eigvals(feedback).real.max(initial=0)
        wear = np.linalg.inv((1 + max(growth - 0.3, 0)) * np.eye(ensemble.width) - feedback)
        added = step**2 * drifts.T @ drifts / (FOLDS * (FOLDS - 1))
        self._covariances[k] = wear @ (self._covariances[k] + added) @ wear.T
        # So does the chance in a real cell, part of which moves all its weights together.
        own = np.einsum("fca,fcb->ab", scatter, scatter) / (FOLDS - 1) / ensemble.cells.size
        self._wander[k] = wander = wear @ (self._wander[k] + step * moment.response.length * own) @ wear.T

        means = ensemble.means(moment.state[k])
        apart = (means - means.mean(axis=0)) / np.sqrt(max(len(means) - 1, 1))
        between, unseen = apart.T @ apart, 1 - ensemble.kind.chosen.size / ensemble.kind.members.size
        alike, sensitivity = ensemble.kind.alike, local.sensitivity[: ensemble.width]
        moving = self._covariances[k] + alike * between / len(means)
        error = moving + (not alike) * unseen * between / len(means)
        # As a scatter, the wander undercounts stiff means, and the spread between copies common chance.
        record.covariances.append(np.array([error, wander, alike * between]))
        record.level_scatters.append((record.covariances[-1][1:] @ sensitivity @ sensitivity).max())
        record.contrasts.append(
            list(_contrasts(record, moment.state[k], local, step, moment.response.length))
        )
        measuring, choice = self._sampling_errors(ensemble, local, rates, moment.response.look)
        return float(sensitivity @ moving @ sensitivity + measuring), choice

    def _sampling_errors(
        self, ensemble: Ensemble, local: Local, rates: Floats, look: Look
    ) -> tuple[float, float]:
        """The variances of the level that come from a short look, and from the choice of cells."""
        if ensemble.kind.alike:
            return local.error**2, 0.0
        counting = (local.rates - local.rates.mean(axis=1, keepdims=True)).var(axis=0, ddof=1).mean() / FOLDS
        luck, scale = self._course.probe.luck(ensemble.kind, look), np.exp(2 * local.level)
        choice = ensemble.kind.choice_error(rates, counting / ensemble.copies, luck)
        # The stand-ins' share of the scatter between stretches is allowed for, which leaves the cells' own.
        return counting / ensemble.cells.size / scale if luck.size else local.error**2, choice / scale


def _contrasts(
    record: Record, values: list[Floats], local: Local, step: float, length: float
) -> Iterator[list[Contrasts]]:
    for n, (cloud, w) in enumerate(zip(record.ensemble.clouds, values, strict=True)):
        if record.contrasts:
            diffusion = local.laws[n].diffusion(w)
            yield [x.later(w, local.changes[n], diffusion, step, length) for x in record.contrasts[-1][n]]
        else:
            yield [Contrasts.first(cloud, labels, w) for labels in cloud.classes]


def smoothed(values: Floats, errors: Floats) -> Floats:
    """Each value from the widest local parabola that agrees, within errors, with all narrower ones."""
    found, place = values.copy(), np.arange(values.size)
    for k in place:
        error = np.sqrt(np.mean(errors[abs(place - k) <= 2] ** 2))
        low, high = values[k] - 2 * error, values[k] + 2 * error
        for reach in (3, 5, 8, 13):
            near = abs(place - k) <= reach
            if near.sum() < 4:
                break
            weights = np.linalg.pinv(np.vander(place[near] - k, 3))[-1]
            estimate, margin = weights @ values[near], 2 * np.linalg.norm(weights * errors[near])
            low, high = max(low, estimate - margin), min(high, estimate + margin)
            if not low <= estimate <= high:
                break
            found[k] = estimate
    return found
