"""Whether cells in a loop could keep firing independently.

The cells follow the fluctuations of their stand-ins' summed rates. That gives the gain and the lag round
the loop at every frequency, and Nyquist's criterion then says whether an oscillation would grow.
"""

import numpy as np
from numpy.typing import NDArray

from spikeplast.forecasting.course import Course, Moment
from spikeplast.forecasting.probe import Look
from spikeplast.forecasting.trains import Trains

Spectra = NDArray[np.complex128]

_BIN, _BINS = 1e-3, 64
_REGULAR = 0.35  # the CV below which cells are oscillators, and lock to each other
_NARROW = 0.3  # a margin of stability at which the loop amplifies chance tenfold in power
_RESAMPLES, _FEWEST_TO_RING, _MOST_LOOKS = 20, 4, 12
# Shares of the resamples. A missed oscillation vouches for a wrong forecast, so that verdict needs more.
_QUIET, _RINGING = 0.05, 0.8
_LEVEL_CHANGE, _MOST_STEPS = 0.3, 8  # between two tests


class Listener:
    def __init__(self, course: Course, rng: np.random.Generator) -> None:
        self._course, self._probe, self._rng = course, course.probe, rng
        self._bin = max(_BIN, *(self._probe.circuit.plan.cells[kind.group].dt for kind in self._probe.looped))
        self._tested, self._since, self._rings = np.full(len(self._probe.looped), np.inf), 0, False

    def cause(self, moment: Moment) -> str | None:
        response = moment.response
        for kind in self._probe.looped:
            if response.look.outputs[kind].irregularity() < _REGULAR:
                return f"synchrony: the cells of {kind.group} fire like clocks, and so can lock to each other"
        self._since += 1
        if self._since >= _MOST_STEPS or abs(response.inputs - self._tested).max() > _LEVEL_CHANGE:
            self._rings, self._tested, self._since = self._test(moment), response.inputs, 0
        return "synchrony: the recurrent cells would oscillate together" if self._rings else None

    def _test(self, moment: Moment) -> bool:
        """Noise makes a loop look unstable, so more is gathered for as long as the answer is in doubt."""
        pieces = self._spectra(moment.response.look)
        for looks in range(1, _MOST_LOOKS + 1):
            pieces = np.r_[pieces, self._spectra(self._course.responder.shake(moment.state, moment.response))]
            draws = self._rng.integers(len(pieces), size=(_RESAMPLES, len(pieces)))
            sums = np.tensordot([np.bincount(draw, minlength=len(pieces)) for draw in draws], pieces, 1)
            if (share := np.mean([self._oscillates(cross) for cross in sums])) <= _QUIET:
                return False
            if share >= _RINGING and looks >= _FEWEST_TO_RING:
                return True
        return self._oscillates(pieces.sum(axis=0))

    def _spectra(self, look: Look) -> Spectra:
        """Cross-spectra by piece of time, frequency, each kind's input and then output, and input."""
        inputs = [(trains, s.size) for trains, s in zip(look.inputs, self._probe.stand_ins, strict=True)]
        outputs = [(look.outputs[kind], self._probe.cells(kind).size) for kind in self._probe.looped]
        each = np.stack([self._transform(trains) / size for trains, size in inputs + outputs], axis=-1)
        return each[..., None] * each[..., None, : len(inputs)].conj()

    def _transform(self, trains: Trains) -> Spectra:
        number = max(round(trains.length / self._bin + 1e-3), 2 * _BINS)
        counts = np.bincount((trains.time / self._bin + 1e-6).astype(int), minlength=number)[:number]
        pieces = np.lib.stride_tricks.sliding_window_view(counts - counts.mean(), _BINS)[:: _BINS // 2]
        return np.fft.rfft(pieces * np.hanning(_BINS))

    def _oscillates(self, cross: Spectra) -> bool:
        n = len(self._probe.looped)
        loop = cross[:, n:] @ np.linalg.inv(cross[:, :n] + 1e-12 * np.eye(n))
        margin = np.linalg.det(np.eye(n) - loop)
        # From the highest frequency down, a stable loop's margin returns to its direction. Each unstable
        # rhythm adds a whole turn.
        turn = np.unwrap(np.angle(np.r_[1, margin[::-1]]))[-1]
        return bool(turn > 1.5 * np.pi or abs(margin[2:]).min() < _NARROW)
