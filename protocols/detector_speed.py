"""Triplet STDP in a recurrent network survives only with a fast rate detector.

In the network of Zenke, Hennequin and Gerstner 2013, depression grows with each cell's reading of its
own rate. The mean field gives the slowest detector that can hold the rate, and is held to a factor of 2
at the paper's 20,000 cells. A smaller network, such as the quick form's, is noisier and fails sooner
than that. It shows only that a fast detector lasts for the time tried, and that a slow one does not.
The rate that the full network holds is below the target, because each cell's reading is noisy.

The mean field needs the gain of the static network and the rule's drift, which are measured first. It
takes every cell to be on target, so each cell's weights are scaled towards that before learning starts.
The detector time is then halved or doubled until the outcome changes, and the boundary is narrowed by
bisection. The paper's learning rate, 6.25, is raised to save time.

An error of 15 % in the rule's amplitudes or windows shows in the drift. The boundary cannot see it.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from brian2 import Clock, Hz, Network, Quantity, SpikeMonitor, ms, second
from numpy.typing import NDArray

from spikeplast.engine import Guard
from spikeplast.errors import ParameterError, TheoryError
from spikeplast.inputs import independent
from spikeplast.models import zenke
from spikeplast.protocol import Arrays, Comparison, Run, Runner, dataset, main, margin, parameter
from spikeplast.protocols.figures.detector_speed import draw as draw
from spikeplast.rates.prediction import predict
from spikeplast.rates.zenke import Gain, ZenkeMeanField
from spikeplast.recording.tally import Tally
from spikeplast.rules import connect, thaw
from spikeplast.rules.sliding import SlidingTripletRule

SUBJECT = "inhibition and homeostasis"

TARGET, LOW, HIGH = 3 * Hz, 0.1 * Hz, 60 * Hz
BIN, SAMPLES = 500 * ms, 200
STATIC_WEIGHTS = np.geomspace(0.85, 1.3, 33)
# Each round scales weights by a power of the rates' errors. A floor keeps silent cells from dominating.
ROUND, CELL_POWERS, COMMON_POWER, FLOOR = 3 * second, [0.05] * 7 + [0.02] * 7, 0.03, 0.7 * Hz
FIRST_RATIO, WIDEST_RATIO = 2.0, 16
# The drift is measured at each of these rates, in so many trains of so many synapses each.
POST_RATES, TRAINS, INPUTS = [1, 2, 3, 4, 5] * Hz, 200, 10
DRIFT_DETECTOR, DRIFT_TIME, DRIFT_WEIGHT = 4 * second, 40 * second, 100.0


@dataclass(frozen=True)
class Parameters:
    cells: int = parameter(
        zenke.PAPER_SIZE, "excitatory cells; a quarter as many inhibit", quick=1600, at_least=1000
    )
    etas: tuple[float, ...] = parameter((25.0,), "learning rates; the paper has 6.25")
    horizon: float = parameter(
        10.0, "time to survive, in predicted critical detector times", quick=5.0, at_least=1.0
    )
    refinements: int = parameter(2, "bisections of the boundary", sign="non-negative", quick=0)

    def __post_init__(self) -> None:
        if len(set(self.etas)) < len(self.etas):
            raise ParameterError("etas repeats a learning rate. Give each once.")


def make_rule(eta: float, detector: Quantity) -> SlidingTripletRule:
    return SlidingTripletRule(target_rate=TARGET, tau_detector=detector, w_scale=eta, w_max=zenke.W_MAX)


def calibrate(run: Run, cells: int) -> Arrays:
    """The static network's rate at rising weights, up to twice the target."""
    network = zenke.build(cells, make_rule(1.0, 1 * second), STATIC_WEIGHTS[0])
    tally = Tally(network["excitatory"], [np.arange(cells)], BIN, "tally")
    guard = Guard(network["excitatory"], high=HIGH, name="guard")
    network.add(tally, guard)
    rates = []
    for weight in STATIC_WEIGHTS:
        network["e_to_e"].w = weight
        run(network, 8 * BIN)
        if guard.trip is not None:
            break
        rates.append(tally.rates()[1][0, -6:].mean())
        if rates[-1] > 2 * float(TARGET):
            break
    return {"rate": np.array(rates)}


def measure_drift(run: Run, rule: SlidingTripletRule) -> Arrays:
    """The change of the weights per second between independent Poisson trains, by rate and post train."""
    clock, trains = Clock(zenke.DT), len(POST_RATES) * TRAINS
    pre = independent(trains * INPUTS, TARGET, clock=clock, name="pre")
    post = independent(trains, np.repeat(POST_RATES, TRAINS), clock=clock, name="post")
    sources, unbounded = np.arange(len(pre)), rule.replace(w_max=2 * DRIFT_WEIGHT)
    synapses = connect(
        pre, post, unbounded, None, w0=DRIFT_WEIGHT, i=sources, j=sources // INPUTS, frozen=True
    )
    network = Network(pre, post, synapses)
    run(network, 6 * rule.tau_detector, more=True)
    thaw(synapses)
    run(network, DRIFT_TIME)
    change = synapses.w[:].reshape(-1, TRAINS, INPUTS).mean(axis=2) - DRIFT_WEIGHT
    return {"drift": change / DRIFT_TIME}


def level(run: Run, cells: int, w0: float) -> Arrays:
    """For each cell, the weight of its inputs that brings it near the target in the static network.

    With equal weights the rule would first depress the fastest cells, and the rate would sink to half
    the target, where the mean field's boundary does not apply.
    """
    network = zenke.build(cells, make_rule(1.0, 1 * second), w0)
    spikes = SpikeMonitor(network["excitatory"], record=False, name="spikes")
    guard = Guard(network["excitatory"], LOW, HIGH, name="guard")
    network.add(spikes, guard)
    weights = np.full(cells, w0)
    for power in CELL_POWERS:
        before = spikes.count[:].copy()
        run(network, ROUND)
        require_stable(guard)
        rates = (spikes.count[:] - before) / ROUND
        errors = np.log((rates + FLOOR) / (TARGET + FLOOR))
        weights *= np.exp(-power * (errors - errors.mean())) * float(TARGET / rates.mean()) ** COMMON_POWER
        network["e_to_e"].w = weights[network["e_to_e"].j[:]]
    return {"weights": weights}


def require_stable(guard: Guard) -> None:
    if guard.trip is not None:
        raise TheoryError(f"The network is unstable before it learns. {guard.trip} Use more cells.")


def try_detector(
    run: Run, weights: NDArray[np.float64], rule: SlidingTripletRule, horizon: Quantity
) -> Arrays:
    """The survival time, infinite if the rate stays in range, and the rate at even times until then."""
    cells = weights.size
    network = zenke.build(cells, rule, 1.0)
    network["e_to_e"].w = weights[network["e_to_e"].j[:]]
    interval = np.ceil(horizon / SAMPLES / ms) * ms
    priming = int(np.ceil(3 * rule.tau_detector / interval))
    tally = Tally(network["excitatory"], [np.arange(cells)], interval, "tally")
    guard = Guard(network["excitatory"], LOW, HIGH, name="guard")
    network.add(tally, guard)
    run(network, priming * interval)
    require_stable(guard)
    thaw(network["e_to_e"])
    run(network, SAMPLES * interval)
    rate = tally.rates()[1][0, priming:]
    return {
        "survival": np.array(np.inf if guard.trip is None else guard.trip.time - priming * interval),
        "rate": np.pad(rate, (0, SAMPLES - rate.size), constant_values=np.nan),
    }


def find_boundary(
    p: Parameters, runner: Runner, field: ZenkeMeanField, weights: NDArray[np.float64]
) -> dict[float, Arrays]:
    """Trials, by their detector time over the predicted critical one."""
    trials, critical = {}, field.critical_detector

    def survives(ratio: float) -> bool:
        rule, label = (
            make_rule(field.eta, ratio * critical),
            f"eta {field.eta:g}, detector {float(ratio * critical):.3g} s",
        )
        # One stream keeps the connections of the network that was calibrated.
        trials[ratio] = runner.simulate(
            try_detector, weights, rule, p.horizon * critical, label=label, stream=0
        )
        return bool(np.isinf(trials[ratio]["survival"]))

    # A slow detector takes long to settle, and a small network fails well before the prediction.
    ratio = FIRST_RATIO if p.cells >= zenke.PAPER_SIZE else 1 / FIRST_RATIO
    lasts = survives(ratio)
    while 1 / WIDEST_RATIO <= (ratio := ratio * 2 if lasts else ratio / 2) <= WIDEST_RATIO:
        if survives(ratio) != lasts:
            fast = ratio / 2 if lasts else ratio
            for halving in range(1, p.refinements + 1):
                if survives(slower := fast * 2 ** (0.5**halving)):
                    fast = slower
            break
    return trials


def compute(p: Parameters, runner: Runner) -> xr.Dataset:
    probed = make_rule(p.etas[0], DRIFT_DETECTOR)
    drift = runner.simulate(measure_drift, probed, label="drift")["drift"]
    static = runner.simulate(calibrate, p.cells, label="static network", stream=0)["rate"]
    weights, near = (
        STATIC_WEIGHTS[: static.size],
        (static > 0.75 * float(TARGET)) & (static < 2 * float(TARGET)),
    )
    if near.sum() < 3:
        raise TheoryError("This network's rate jumps past the target as its weights grow. Use more cells.")
    gain = Gain.fit(weights[near], static[near] * Hz)
    fields = [ZenkeMeanField(gain, eta, TARGET) for eta in p.etas]
    levelled = runner.simulate(level, p.cells, gain.weight(TARGET), label="levelling", stream=0)["weights"]
    searches = [find_boundary(p, runner, field, levelled) for field in fields]
    trials = [
        (field, ratio, found)
        for field, search in zip(fields, searches, strict=True)
        for ratio, found in sorted(search.items())
    ]

    def bracket(search: dict[float, Arrays]) -> tuple[float, float]:
        survivors = [ratio for ratio, found in search.items() if np.isinf(found["survival"])]
        return max(survivors, default=np.nan), min(search.keys() - survivors, default=np.nan)

    critical = Quantity([field.critical_detector for field in fields])
    fast, slow = np.transpose([bracket(search) for search in searches]) * critical
    return dataset(
        {
            "static_rate": ("weight", static * Hz),
            "theta": gain.theta,
            "gamma": gain.gamma,
            "drift": (("post_rate", "train"), drift * Hz),
            "predicted_drift": (
                "post_rate",
                Quantity([predict(probed, TARGET, r).drift(1.0) for r in POST_RATES]),
            ),
            "predicted_critical": ("eta", critical),
            "slowest_survivor": ("eta", fast),
            "fastest_failure": ("eta", slow),
            "horizon": ("eta", p.horizon * critical),
            "trial_eta": ("trial", [field.eta for field, _, _ in trials]),
            "detector": ("trial", Quantity([ratio * field.critical_detector for field, ratio, _ in trials])),
            "survival": ("trial", [found["survival"] for _, _, found in trials] * second),
            "rate": (("trial", "progress"), [found["rate"] for _, _, found in trials] * Hz),
            "target": TARGET,
            "cells": p.cells,
        },
        {
            "weight": weights,
            "post_rate": POST_RATES,
            "eta": list(p.etas),
            "progress": (np.arange(SAMPLES) + 0.5) / SAMPLES,
        },
    )


def compare(p: Parameters, data: xr.Dataset) -> list[Comparison]:
    source = "the rule's exact mean drift between Poisson trains; sampling error"
    found = [
        Comparison(f"drift at {rate:g} Hz", drift.mean(), predicted, margin(drift), source, "1/s")
        for rate, drift, predicted in zip(
            data.post_rate.values, data.drift, data.predicted_drift, strict=True
        )
    ]
    for eta in p.etas:
        found += compare_boundary(p, data.isel(trial=data.trial_eta.values == eta).sel(eta=eta))
    if p.cells >= zenke.PAPER_SIZE and len(p.etas) > 1:
        ends = data.sel(eta=[min(p.etas), max(p.etas)])
        x, y = np.log2(ends.eta.values), np.log2(ends.slowest_survivor.values)
        bracket = 0.5**p.refinements / np.ptp(x)
        source = "the mean field's 1/eta; each boundary is known to within one step of the search"
        found.append(Comparison("exponent of eta", np.diff(y)[0] / np.ptp(x), -1, 2 * bracket, source))
    return found


def compare_boundary(p: Parameters, tried: xr.Dataset) -> list[Comparison]:
    label, critical = f"eta {float(tried.eta):g}", tried.predicted_critical
    name, survivor = f"{label}: slowest detector that lasts", tried.slowest_survivor
    field = "the mean field's boundary, from the gain of the static network, within a factor of 2"
    fails = Comparison.at_most(
        f"{label}: fastest detector that fails", tried.fastest_failure, 2 * critical, field, "s"
    )
    if p.cells < zenke.PAPER_SIZE:
        small = "the mean field's boundary; it has no fluctuations, and a small network's end a run early"
        return [Comparison.known_limit(name, survivor, critical, 0, "below", small, "s"), fails]
    noise = "the target; the mean field omits the noise of the reading, which adds to depression"
    held = tried.rate.values[0].mean()
    return [
        Comparison.at_least(name, survivor, critical / 2, field, "s"),
        fails,
        Comparison.known_limit(f"{label}: rate that is held", held, TARGET / Hz, 0, "below", noise, "Hz"),
    ]


if __name__ == "__main__":
    main(__file__)
