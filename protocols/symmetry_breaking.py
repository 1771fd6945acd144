"""Equal inputs split into strong and weak as Gütig's exponent falls.

A linear Poisson neuron has independent inputs of one rate. Each weight helps to cause the spikes that
strengthen it, while the weight dependence pulls it back. Below a critical exponent the first effect
wins, and one mode becomes two. After Gütig, Aharonov, Rotter and Sompolinsky 2003, J Neurosci 23:3697.
Their equations give the onset of the split, and the forecast its whole course.

The quick form sees an error of 15 % in the rule's amplitudes and time constants, and one of 50 % in the
exponent or in the neuron's gain.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Clock, Hz, Network, Quantity, ms, second

from spikeplast.errors import TheoryError
from spikeplast.forecasting.grading import ACCURACY
from spikeplast.inputs import check_rate, independent
from spikeplast.models import linear_poisson
from spikeplast.protocol import Comparison, Run, Runner, dataset, main, margin, parameter, tolerance_for
from spikeplast.protocols.figures.symmetry_breaking import draw as draw
from spikeplast.protocols.shared.foreseeing import foresee, where_foreseen
from spikeplast.rates.guetig import critical_exponent, uniform_state
from spikeplast.recording import histograms, history, recorder
from spikeplast.rules import PRESETS, connect, load_rule

SUBJECT = "STDP"

RULE = PRESETS["guetig"].replace(a_plus=0.004, a_minus=0.005)
# Growth is measured while a neuron's weights lie this close together, as a share of the room to a bound.
CLOSE = 0.2
PARTS = 5


@dataclass(frozen=True)
class Parameters:
    rule: Any = parameter(RULE, "a rule with the guetig dependence; its mu is varied", read=load_rule)
    exponents: tuple[float, ...] = parameter(
        (0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.14, 0.17, 0.2, 0.25),
        "values of mu",
        quick=(0.02, 0.06, 0.1, 0.14, 0.18, 0.25),
    )
    inputs: int = parameter(20, "inputs to each neuron", at_least=10)
    rate: Quantity = parameter(10 * Hz, "rate of each input")
    neurons: int = parameter(40, "neurons for each exponent", quick=10, at_least=2)
    duration: Quantity = parameter(6000 * second, "length of the run", quick=3000 * second)
    dt: Quantity = parameter(0.5 * ms, "time step")
    effort: float = parameter(4.0, "of the forecast; four times as much halves its sampling error", quick=0.5)


def build(p: Parameters, rules: list[Any], starts: list[float]) -> Network:
    """Every exponent has its own neurons, inputs and synapses "mu0", "mu1", ..., in its uniform state."""
    clock, each = Clock(p.dt), np.arange(p.neurons * p.inputs)
    inputs = independent(len(rules) * each.size, p.rate, clock=clock, name="inputs")
    cells = linear_poisson.neurons(len(rules) * p.neurons, clock, gain=1 / (p.inputs * p.rule.w_max))
    network = Network(inputs, cells)
    for n, (rule, w0) in enumerate(zip(rules, starts, strict=True)):
        i = n * each.size + each
        network.add(connect(inputs, cells, rule, "drive", w0=w0, i=i, j=i // p.inputs, name=f"mu{n}"))
    return network


def learn(run: Run, p: Parameters, rules: list[Any], starts: list[float]) -> dict[str, Any]:
    network = build(p, rules, starts)
    monitors = [
        recorder(network[f"mu{n}"], p.duration, sample=None, name=f"mu{n}_w") for n in range(len(rules))
    ]
    network.add(monitors)
    run(network, p.duration)
    histories = [history(monitor) for monitor in monitors]
    return {"time": histories[0].times, "w": [h.values for h in histories]}


def expect(run: Run, p: Parameters, rules: list[Any], starts: list[float], seed: int) -> dict[str, Any]:
    """The weights' mean and SD at the end of each part of the run, by exponent."""
    _, foreseen = foresee(partial(build, p, rules, starts), p.duration, p.effort, seed)
    ends = float(p.duration) * np.arange(1, PARTS + 1) / PARTS
    courses = [foreseen.course(f"mu{n}") for n in range(len(rules))]
    moments = [[np.interp(ends, times, x) / p.rule.w_max for x in (mean, sd)] for times, mean, sd in courses]
    return {"moments": moments, "worth": foreseen.worth}


def growth_rate(time: np.ndarray, u: np.ndarray, room: float) -> tuple[float, float, float]:
    """The rate at which weights (time, neuron, input) leave their neuron's mean, and its standard error.

    It regresses each change of an offset on the offset. The third value is their mean square over room².
    """
    offset = u - u.mean(axis=-1, keepdims=True)
    close = (offset[:-1].std(axis=-1, keepdims=True) < CLOSE * room) * np.diff(time)[:, None, None]
    before, speed = offset[:-1], np.diff(offset, axis=0) / np.diff(time)[:, None, None]
    if not (information := (close * before**2).sum()):
        return np.nan, np.nan, np.nan
    slope = (close * before * speed).sum() / information
    error = np.sqrt((((close * before * (speed - slope * before)).sum(axis=-1)) ** 2).sum()) / information
    interval = np.median(np.diff(time))
    size = (close * before**4).sum() / information / room**2
    # Over one interval an offset is multiplied by exp(rate × interval).
    factor = max(1 + slope * interval, 1e-9)
    return np.log(factor) / interval, error / factor, size


def learning_rate(p: Parameters) -> float:
    return p.rule.a_plus * p.rule.scale / p.rule.w_max


def clear_of_bounds(p: Parameters, uniform: np.ndarray) -> np.ndarray:
    """The theory leaves out clipping, which reaches several updates in from a bound."""
    return np.minimum(uniform, 1 - uniform) > 25 * learning_rate(p)


def compute(p: Parameters, runner: Runner) -> xr.Dataset:
    critical = critical_exponent(p.rule, p.rate, p.inputs)
    check_rate("rate", p.rate, Clock(p.dt))
    exponents = np.unique(p.exponents)
    rules = [p.rule.replace(mu=mu) for mu in exponents]
    states = [uniform_state(rule, p.rate, p.inputs) for rule in rules]
    starts = [state.w for state in states]
    uniform = np.array(starts) / p.rule.w_max
    if not clear_of_bounds(p, uniform).any():
        raise TheoryError(
            "At every exponent the uniform state lies within 25 updates of a bound, where clipping rules. "
            "Give larger exponents, smaller amplitudes, or lobes of more nearly equal area."
        )
    out = runner.simulate(learn, p, rules, starts, label="exponents")

    u = out["w"].reshape(len(rules), -1, p.neurons, p.inputs) / p.rule.w_max
    rooms = np.minimum(uniform, 1 - uniform)
    growth, error, size = np.transpose(
        [growth_rate(out["time"], *pair) for pair in zip(u, rooms, strict=True)]
    )
    edges = np.linspace(0, 1, 41)
    late = u[:, -u.shape[1] // 5 :].reshape(len(rules), -1)
    ahead = runner.simulate(expect, p, rules, starts, runner.seed, label="forecast")
    ends = np.arange(1, PARTS + 1) * (u.shape[1] - 1) // PARTS
    by_part, squares = ("mu", "part_end"), (u[:, ends] - u[:, ends].mean(axis=(2, 3), keepdims=True)) ** 2
    sd = np.sqrt(squares.mean(axis=(2, 3)))
    # The neurons are independent, and the forecast's sampling is as good as that of `worth` more.
    both = np.sqrt(1 + p.neurons / ahead["worth"])
    return dataset(
        {
            "share": (("mu", "w"), histograms(late, edges)),
            "final": (("mu", "synapse"), u[:, -1].reshape(len(rules), -1)),
            "example": (("mu", "time", "input"), u[:, :, 0]),
            "uniform": ("mu", uniform),
            "growth": ("mu", growth / second),
            "growth_error": ("mu", error / second),
            "offset_size": ("mu", size),
            "predicted_growth": ("mu", [float(state.growth) for state in states] / second),
            "critical": np.nan if critical is None else critical,
            "mean": (by_part, u[:, ends].mean(axis=(2, 3))),
            "sd": (by_part, sd),
            "mean_margin": (by_part, both * margin(u[:, ends].mean(axis=3), axis=2)),
            "sd_margin": (by_part, both * margin(squares.mean(axis=3), axis=2) / (2 * sd)),
            "forecast_mean": (by_part, ahead["moments"][:, 0]),
            "forecast_sd": (by_part, ahead["moments"][:, 1]),
        },
        {
            "mu": exponents,
            "w": (edges[1:] + edges[:-1]) / 2,
            "time": out["time"] * second,
            "part_end": out["time"][ends] * second,
        },
    )


def zero_of_line(mu: np.ndarray, growth: np.ndarray, error: np.ndarray) -> tuple[float, float]:
    """Where a weighted straight line through the growth rates crosses zero, with its standard error."""
    (slope, level), covariance = np.polyfit(mu, growth, 1, w=1 / error, cov="unscaled")
    zero = -level / slope
    return zero, np.sqrt([zero, 1] @ covariance @ [zero, 1]) / abs(slope)


def modes(weights: np.ndarray) -> int:
    """Two if Sarle's coefficient exceeds 5/9, its value for a flat distribution."""
    z = (weights - weights.mean()) / weights.std()
    return 2 if ((z**3).mean() ** 2 + 1) / (z**4).mean() > 5 / 9 else 1


def compare(p: Parameters, data: xr.Dataset) -> list[Comparison]:
    # Growth is the difference of two effects. Each is off by a share that the step, the learning rate and
    # the cubic term of the drift set.
    boost = float(learning_rate(p) * p.rate / p.inputs)
    share = float(p.dt / p.rule.tau_plus / 2 + p.dt * p.rate) + 4 * learning_rate(p) + data.offset_size / 3
    tolerance = tolerance_for(data.growth_error) + share * (boost + abs(data.predicted_growth))
    source = (
        "Linear stability of the uniform state; the sampling error of the regression, plus the first "
        "order in the time step, the learning rate and the squared offsets."
    )
    inside = data.isel(mu=clear_of_bounds(p, data.uniform.values))
    comparisons = [
        Comparison(
            f"growth at mu = {mu:g}", at.growth, at.predicted_growth, tolerance.sel(mu=mu), source, "1/s"
        )
        for mu in inside.mu.values
        for at in [inside.sel(mu=mu)]
    ]
    critical = float(data.critical)
    near = inside.isel(mu=np.argsort(abs(inside.mu.values - critical))[:5]).dropna("mu", subset=["growth"])
    if near.mu.size > 2 and near.mu.min() < critical < near.mu.max():
        zero, error = zero_of_line(near.mu.values, near.growth.values, near.growth_error.values)
        curved = zero_of_line(near.mu.values, near.predicted_growth.values, near.growth_error.values)[0]
        bias = abs(curved - critical) + critical * float(share.sel(mu=near.mu).mean())
        comparisons.append(
            Comparison("critical exponent", zero, critical, tolerance_for(error) + bias, source)
        )
    for end in (inside.sel(mu=mu) for mu in np.unique(inside.mu.values[[0, -1]])):
        if abs(folds := float(end.predicted_growth) * float(p.duration)) > 4:
            reason = "Two where the uniform state has had four e-folds to give way; by Sarle's coefficient."
            name = f"modes at mu = {float(end.mu):g}"
            comparisons.append(Comparison(name, modes(end.final.values), 2 if folds > 0 else 1, 0, reason))
    for name, words in (("mean", "mean weight"), ("sd", "SD of the weights")):
        expected = data[f"forecast_{name}"]
        allowed = ACCURACY[name][0] * expected + data[f"{name}_margin"]
        comparisons += where_foreseen(
            f"{words}, worst exponent and time", data[name], np.dstack([expected, allowed])
        )
    return comparisons


if __name__ == "__main__":
    main(__file__)
