"""Scaling restores a cell's rate, along the course that the forecast and the mean field give.

At time zero some cells lose most of their excitatory input's activity and others most of their
inhibition. Their excitatory weights then change by a common factor or, for contrast, by a common
amount. The two days of the experiment of Turrigiano et al. 1998 are shortened to minutes.

The figure also shows their rank-order test, against the weights of other, untreated cells. It is not
graded, since it can only recover the kind of change that the rule was given.

The quick form sees an error of 15 % in the rule's target or gain. The sensor's time matters
less, and it sees a doubling of that.
"""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Hz, Network, Quantity, SpikeMonitor, ms, second

from spikeplast.errors import ParameterError
from spikeplast.models.scaling_cells import EXCITATORY, build
from spikeplast.protocol import Arrays, Comparison, Run, Runner, dataset, main, parameter, tolerance_for
from spikeplast.protocols.figures.synaptic_scaling import draw as draw
from spikeplast.protocols.shared import foreseeing
from spikeplast.protocols.shared.grading import worst
from spikeplast.rank_order import rank_order
from spikeplast.rates.environments import Floats
from spikeplast.rates.scaling import solve_scaling
from spikeplast.recording import history, recorder
from spikeplast.recording.tally import Tally
from spikeplast.rules.scaling import ScalingRule

SUBJECT = "inhibition and homeostasis"

FORMS, CONDITIONS = ("multiplicative", "additive"), ("control", "silenced", "disinhibited")
INTERVALS, SCALES, SPREAD = 60, 48, 0.5


@dataclass(frozen=True)
class Parameters:
    target: Quantity = parameter(5 * Hz, "target rate", at_least=1 * Hz, at_most=30 * Hz)
    activity: float = parameter(
        0.45, "share of the excitatory input rate left to silenced cells", at_least=0.1, at_most=1.0
    )
    inhibition: float = parameter(
        0.25, "share of inhibition left to disinhibited cells", sign="non-negative", at_most=1.0
    )
    tau: Quantity = parameter(1 * second, "time constant of the rate sensor", at_least=20 * ms)
    proportional: float = parameter(0.002, "relative growth per second and per hertz of error", quick=0.003)
    integral: Quantity = parameter(0 * Hz, "gain on the integrated error", sign="non-negative")
    threshold: float = parameter(
        0.2, "smallest weight detected, over the mean of control", sign="non-negative", at_most=1.0
    )
    cells: int = parameter(50, "cells in each condition", quick=20)
    duration: Quantity = parameter(
        300 * second, "time after the treatment", quick=120 * second, at_least=1 * second
    )
    calibration: Quantity = parameter(
        100 * second, "time for the rates of static cells", quick=50 * second, at_least=1 * second
    )
    effort: float = parameter(1.0, "of the forecast; four times as much halves its error", quick=0.25)


def draw_weights(rng: np.random.Generator, cells: int) -> Floats:
    """Log-normal weights with mean 1 in every cell."""
    weights = rng.lognormal(0, SPREAD, (cells, EXCITATORY))
    return weights / weights.mean(axis=1, keepdims=True)


def treated(p: Parameters, rules: list[ScalingRule], weights: Floats) -> Network:
    """Each rule gets a third of its cells in each condition."""
    each = len(weights) // (len(rules) * len(CONDITIONS))
    activity, inhibition = (
        np.tile(np.repeat(x, each), len(rules)) for x in ([1, p.activity, 1], [1, 1, p.inhibition])
    )
    return build(rules, weights, activity, inhibition)


def calibrate(run: Run, p: Parameters, rule: ScalingRule, weights: Floats) -> Arrays:
    network = treated(p, [rule.replace(proportional=0.0, integral=0 * Hz)], weights)
    spikes = SpikeMonitor(network["cells"], record=False, name="spikes")
    network.add(spikes)
    run(network, p.calibration)
    return {"rate": spikes.count[:] / p.calibration}


def scale(run: Run, p: Parameters, rules: list[ScalingRule], weights: Floats) -> Arrays:
    network, every = treated(p, rules, weights), round(p.duration / INTERVALS / ms) * ms
    tally = Tally(network["cells"], np.arange(len(weights)).reshape(-1, p.cells), every, "tally")
    recorders = [
        recorder(network[f"excitation_{k}"], INTERVALS * every, every=every, sample=None, name=f"weights_{k}")
        for k in range(len(rules))
    ]
    network.add(tally, recorders)
    run(network, INTERVALS * every)
    seen = np.array([history(monitor).values for monitor in recorders])
    seen = seen.reshape(len(rules), INTERVALS + 1, len(CONDITIONS), -1)
    return {
        "edges": np.arange(INTERVALS + 1) * every,
        "rate": tally.rates()[1].reshape(len(rules), len(CONDITIONS), -1),
        "mean": seen.mean(axis=3).swapaxes(1, 2),
        "w": seen[:, -1],
    }


def forecast_entries(
    p: Parameters, rules: list[ScalingRule], weights: Floats, found: Arrays, seed: int
) -> dict[str, Any]:
    edges, dims = found["edges"], ("form", "condition")
    build_cells = partial(treated, p, rules, weights)
    network, foreseen = foreseeing.foresee(build_cells, edges[-1] * second, p.effort, seed)
    pools = np.arange(len(weights)).reshape(len(FORMS), len(CONDITIONS), p.cells)
    rates = [
        [foreseeing.rates(foreseen, network["cells"][pool[0] : pool[-1] + 1], edges) for pool in row]
        for row in pools
    ]
    means = [
        [foreseeing.mean_weights(foreseen, f"excitation_{k}", edges[1:], post=pool) for pool in row]
        for k, row in enumerate(pools)
    ]
    return foreseeing.entries("rate", (*dims, "time"), found["rate"], rates, "Hz") | foreseeing.entries(
        "mean_weight", (*dims, "moment"), found["mean"][..., 1:], means, "1"
    )


def rank_order_entries(final: Floats, threshold: float) -> dict[str, Any]:
    try:
        tests = [[rank_order(sample[0], after, threshold) for after in sample[1:]] for sample in final]
    except ParameterError:
        raise ParameterError(
            "Nearly all weights ended below the threshold. Lower it, proportional or integral."
        ) from None
    fits = [[(test.multiplicative, test.additive) for test in row] for row in tests]
    each_fit = "form", "treatment", "fit"
    return {
        "weight": (("form", "condition", "synapse"), final),
        "slope": (("form", "treatment"), [[test.slope for test in row] for row in tests]),
        "fitted": (each_fit, [[[fit.value for fit in pair] for pair in row] for row in fits]),
        "distance": (each_fit, [[[fit.distance for fit in pair] for pair in row] for row in fits]),
    }


def compute(p: Parameters, runner: Runner) -> xr.Dataset:
    rule = ScalingRule(target_rate=p.target, tau=p.tau, proportional=p.proportional, integral=p.integral)
    ranges = (0.7, 2), (0.7 / p.activity**0.5, 2 / p.activity), (0.25, 2)
    logs = np.log([np.geomspace(low, high, SCALES) for low, high in ranges])
    weights = draw_weights(runner.rng, logs.size) * np.exp(logs).reshape(-1, 1)
    static = runner.simulate(calibrate, p, rule, weights, label="static cells")["rate"]
    curves = np.sort(static.reshape(logs.shape), axis=1)
    log_start = np.interp(float(p.target), curves[0], logs[0])

    start = np.exp(log_start)
    rules = [rule, rule.replace(additive_scale=start)]
    weights = start * draw_weights(runner.rng, len(FORMS) * len(CONDITIONS) * p.cells)
    found = runner.simulate(scale, p, rules, weights, label="scaling")
    edges = found["edges"] * second
    transfers = [
        partial(np.interp, xp=log - log_start, fp=curve) for curve, log in zip(curves, logs, strict=True)
    ]
    growths = [solve_scaling(rule, edges[1:], transfer, p.target)[1] for transfer in transfers]
    # A Poisson error in a static rate, over the steepness of the curve, is an error in the weight.
    steepness = np.log(transfers[0](0.1) / max(transfers[0](-0.1), 0.1)) / 0.2
    error = np.sqrt(2 / float(p.target * p.calibration)) / steepness
    return dataset(
        rank_order_entries(found["w"], p.threshold * start)
        | forecast_entries(p, rules, weights, found, runner.seed)
        | {"predicted_weight": (("condition", "moment"), start * np.exp(growths)), "predicted_error": error},
        {
            "form": list(FORMS),
            "fit": list(FORMS),
            "condition": list(CONDITIONS),
            "treatment": list(CONDITIONS[1:]),
            "time": (edges[1:] + edges[:-1]) / 2,
            "moment": edges[1:],
        },
    )


def compare(p: Parameters, data: xr.Dataset) -> list[Comparison]:
    found = [
        foreseeing.against_forecast(
            f"{condition}, {form}: {words}", data.sel(form=form, condition=condition), name
        )
        for form, condition in product(FORMS, CONDITIONS)
        for name, words in (("rate", "rate over time"), ("mean_weight", "mean weight over time"))
    ]
    source = "the mean field, with the rates of static cells; their sampling error"
    measured, predicted = data.mean_weight.sel(form="multiplicative"), data.predicted_weight
    name = "multiplicative: mean weight, against the mean field"
    return [*found, worst(name, measured, predicted, tolerance_for(predicted * data.predicted_error), source)]


if __name__ == "__main__":
    main(__file__)
