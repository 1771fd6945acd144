"""1,000 synapses compete under STDP and regulate their neuron's rate (Song 2000).

One neuron receives independent Poisson inputs through synapses that all start at full strength.
Additive STDP splits them into strong and weak. The faster the inputs fire, the fewer stay strong,
so the output remains slow and irregular. A multiplicative rule, run for a tenth of the time from
the weight at which its lobes cancel, leaves one narrow mode and an output that follows the input.

Every run is graded against its forecast, and against the paper under the paper's parameters. The
textbook theory beside it leaves out that each input helps to fire the neuron, and so misses the split.

The quick form sees an error of 15 % in the rule, the synapses or the neuron's potentials, and one of 50 %
in the membrane's time constant.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Hz, Network, Quantity, ms, second

import spikeplast
from spikeplast import inputs
from spikeplast.analysis import Activity
from spikeplast.errors import ParameterError, TheoryError
from spikeplast.forecasting import Forecast
from spikeplast.forecasting.grading import ACCURACY, SOURCE, gap_tolerance, tolerance
from spikeplast.models import song
from spikeplast.protocol import Arrays, Comparison, Run, Runner, dataset, main, parameter, tolerance_for
from spikeplast.protocols.figures.competition import draw as draw
from spikeplast.protocols.shared.foreseeing import foresee, where_foreseen
from spikeplast.recording import histograms, history, recorder
from spikeplast.rules import Rule, load_rule

SUBJECT = "STDP"

EDGES = np.linspace(0, 1, 41)
STRONG, PARTS = 0.8, 6
CONTRAST = load_rule("multiplicative")
# Where the contrast's potentiation, ∝ 1 − w, cancels its depression, ∝ w.
BALANCE = CONTRAST.a_plus / (CONTRAST.a_plus + CONTRAST.a_minus)

# Read from Fig. 2 by eye, by input rate in Hz.
SHARES, OUTPUT_RATES, CV = {10: 0.5, 40: 0.1}, {10: 9, 40: 15}, 0.9
PAPER = "Song, Miller and Abbott 2000, Fig. 2, read by eye to a twentieth of all synapses."
FASTER = (
    "Song, Miller and Abbott 2000, Fig. 2c, read by eye to half a hertz. Our neuron fires faster, as its "
    "forecast does. The paper gives neither its time step nor what coincident spikes do."
)
FROZEN = (
    "The forecast's CV less its tolerance. That CV is the one at frozen weights, and learning adds to it, so "
    "it is only a lower bound."
)
SHAPE = "Fullest bin between 0.4 and 0.6 g_max over the lower of the two end bins: bimodal if under a half."
MEANS = (
    "Soft bounds cancel at A+/(A+ + A-), raised up to 0.03 by each input's effect on the output. "
    "The rate is the noise-free neuron's at that weight, within 10 % for noise and the time step."
)


@dataclass(frozen=True)
class Parameters:
    rule: Rule = parameter("song", "a preset's name or a TOML file", read=song.bounded_rule)
    input_rates: Quantity = parameter([10, 20, 30, 40] * Hz, "one neuron gets each", quick=[10, 40] * Hz)
    duration: Quantity = parameter(
        3000 * second, "of learning; rate and CV cover its last third", at_least=0.01 * second
    )
    repeats: int = parameter(3, "independent neurons at each input rate", quick=1)
    start: float = parameter(1.0, "start weight, as a share of its range", sign="non-negative", at_most=1.0)
    effort: float = parameter(2.0, "of the forecast; four times as much halves its sampling error", quick=0.5)
    tau_m: Quantity = parameter(song.PAPER.tau_m, "time constant of the membrane", at_least=1 * ms)
    tau_syn: Quantity = parameter(song.PAPER.tau_syn, "time constant of the conductances", at_least=0.5 * ms)
    v_threshold: Quantity = parameter(song.PAPER.v_threshold, "the neuron rests at -70 mV", sign="any")
    v_reset: Quantity = parameter(song.PAPER.v_reset, "potential after a spike", sign="any")
    g_max: float = parameter(song.PAPER.g_max, "strongest excitatory synapse, in units of the leak")
    g_inhibitory: float = parameter(
        song.PAPER.g_inhibitory, "each of 200 fixed synapses", sign="non-negative"
    )
    inhibitory_rate: Quantity = parameter(song.PAPER.inhibitory_rate, "of each inhibitory input")

    def __post_init__(self) -> None:
        if not self.v_reset < self.v_threshold < song.E_EX:
            raise ParameterError(
                f"v_threshold cannot be {self.v_threshold}. Give a value between v_reset and 0 mV."
            )

    @property
    def neuron(self) -> song.Neuron:
        return song.Neuron(*(getattr(self, name) for name in song.Neuron._fields))


@dataclass(frozen=True)
class Setting:
    """`repeats` neurons at each of the input `rates`. Results have a row for each rate, in units of g_max."""

    rule: Rule
    rates: Quantity
    repeats: int
    duration: Quantity
    start: float
    neuron: song.Neuron

    def build(self) -> Network:
        each = np.repeat(self.rates, self.repeats * song.N_EXCITATORY)
        make_inputs, copies = partial(inputs.independent, len(each), each), len(self.rates) * self.repeats
        return song.build(self.rule, make_inputs, copies=copies, start=self.start, neuron=self.neuron)

    @property
    def parts(self) -> Quantity:
        return np.linspace(0, 1, PARTS + 1) * self.duration


def learn(run: Run, s: Setting) -> Arrays:
    """The two traced synapses are those that end at the lower and the upper quartile."""
    network = s.build()
    network.add(recorder(network["synapses"], s.duration, sample=None, name="weights"))
    run(network, s.duration)

    seen, spikes = history(network["weights"]), network["spikes"]
    weights = seen.values.reshape(len(seen.times), len(s.rates), -1).swapaxes(0, 1) / s.rule.bounds[1]
    ranked = np.argsort(weights[:, -1], axis=1)
    quartiles = ranked[:, None, [ranked.shape[1] // 4, 3 * ranked.shape[1] // 4]]
    counts = np.histogram2d(
        spikes.i[:] // s.repeats, spikes.t_[:], (np.arange(len(s.rates) + 1), s.parts / second)
    )[0]
    return {
        "time": seen.times,
        "distribution": histograms(weights, EDGES),
        "traces": np.take_along_axis(weights, quartiles, axis=2),
        "weight": weights[:, -1],
        "mean": weights.mean(axis=2),
        "sd": weights.std(axis=2),
        "rate": counts / s.repeats / float(s.parts[1]),
        "cv": Activity.of(spikes, start=s.parts[-3]).cv().reshape(-1, s.repeats).mean(axis=1),
    }


def expect(run: Run, s: Setting, times: Quantity, effort: float, seed: int) -> Arrays:
    network, foreseen = foresee(s.build, s.duration, effort, seed)
    blocks = [network["neuron"][k * s.repeats : (k + 1) * s.repeats] for k in range(len(s.rates))]
    rows = [_expected(foreseen, s, cells, times) for cells in blocks]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _expected(foreseen: Forecast, s: Setting, cells: Any, times: Quantity) -> dict[str, Any]:
    """A value comes with its tolerance, and is NaN where the forecast does not hold."""
    post, size, high = np.arange(cells.start, cells.stop), s.repeats * song.N_EXCITATORY, s.rule.bounds[1]
    found = {"mean": np.full((times.size, 2), np.nan), "sd": np.full((times.size, 2), np.nan)}
    found |= {
        "rate": np.full((PARTS, 2), np.nan),
        "shares": np.full(EDGES.size - 1, np.nan),
        "gap": np.array(np.nan),
    }
    for k in np.flatnonzero(foreseen.holds(times, weights=True)):
        weights = foreseen.weights("synapses", times[k], post=post)
        mean = foreseen.mean_weight("synapses", times[k], post=post)
        for name, estimate in (("mean", mean), ("sd", foreseen.weight_sd("synapses", times[k], post=post))):
            found[name][k] = estimate.value / high, tolerance(name, estimate) / high + 1e-3
        if k == times.size - 1:
            found["shares"] = np.diff(np.r_[0, weights.cdf(high * EDGES[1:-1]), 1])
            found["gap"] = np.array(gap_tolerance(weights, mean, size))
    for k in np.flatnonzero(foreseen.holds(s.parts[:-1], s.parts[1:])):
        rate = foreseen.mean_rate(cells, s.parts[k], s.parts[k + 1])
        # One spike more or less is no surprise, even where none is expected.
        found["rate"][k] = rate.value, tolerance("rate", rate) + 2 / s.repeats / float(s.parts[1])
    # A CV from n intervals is off by about 1/√n, in the run and in the forecast alike.
    cv, intervals = (
        foreseen.cv(cells, s.parts[-3], s.duration),
        found["rate"][-2:, 0].sum() * float(s.parts[1]),
    )
    error = cv * np.sqrt((1 / s.repeats + 1 / foreseen.worth) / intervals) if intervals > 200 else np.nan
    return found | {"cv": (cv, ACCURACY["rate"][0] * cv + tolerance_for(error))}


def textbook(rule: Rule, input_rate: Quantity, output_rate: float) -> np.ndarray:
    """The settled share of the weights in each bin, if no input had any effect on the output."""
    try:
        settled = spikeplast.predict(rule, input_rate, output_rate * Hz).stationary()
    except TheoryError, ParameterError:
        return np.full(EDGES.size - 1, np.nan)
    return np.diff(settled.cdf(rule.bounds[1] * EDGES))


def compute(p: Parameters, runner: Runner) -> xr.Dataset:
    rates = np.unique(np.asarray(p.input_rates)) * Hz
    # The contrast is cheap and its curves bend, so it gets rates of its own over the same range.
    finer = np.unique(np.geomspace(float(rates[0]), float(rates[-1]), rates.size + 1)) * Hz
    chosen = Setting(p.rule, rates, p.repeats, p.duration, p.start, p.neuron)
    contrast = Setting(CONTRAST, finer, 1, p.duration / 10, BALANCE, p.neuron)
    ours = runner.simulate(learn, chosen, label="competition")
    soft = runner.simulate(learn, contrast, label="multiplicative contrast")
    graded = np.unique(np.geomspace(1, len(ours["time"]) - 1, 16).round().astype(int))
    moments = np.minimum(ours["time"][graded], float(p.duration)) * second
    ahead = runner.simulate(expect, chosen, moments, p.effort, runner.seed, label="forecast")
    soft_ahead = runner.simulate(
        expect, contrast, contrast.parts[-1:], p.effort / 4, runner.seed, label="forecast"
    )

    late, soft_late = (x["rate"][:, -2:, 0].mean(axis=1) for x in (ahead, soft_ahead))
    by_moment, by_part, other = ("input_rate", "moment"), ("input_rate", "part"), "contrast_input_rate"
    return dataset(
        {
            "weight": (("input_rate", "synapse"), ours["weight"], "g_max"),
            "distribution": (("input_rate", "time", "bin"), ours["distribution"]),
            "traces": (("input_rate", "time", "traced"), ours["traces"], "g_max"),
            "strong_share": ("input_rate", (ours["weight"] >= STRONG).mean(axis=1)),
            "output_rate": ("input_rate", ours["rate"][:, -2:].mean(axis=1) * Hz),
            "cv": ("input_rate", ours["cv"]),
            "current_ratio": ("input_rate", song.current_ratio(rates, ours["mean"][:, -1], p.neuron)),
            "mean": (by_moment, ours["mean"][:, graded], "g_max"),
            "sd": (by_moment, ours["sd"][:, graded], "g_max"),
            "rate": (by_part, ours["rate"] * Hz),
            "forecast_mean": ((*by_moment, "estimate"), ahead["mean"], "g_max"),
            "forecast_sd": ((*by_moment, "estimate"), ahead["sd"], "g_max"),
            "forecast_rate": ((*by_part, "estimate"), ahead["rate"] * Hz),
            "forecast_shares": (("input_rate", "bin"), ahead["shares"]),
            "gap_tolerance": ("input_rate", ahead["gap"]),
            "forecast_output_rate": ("input_rate", late * Hz),
            "forecast_cv": ("input_rate", ahead["cv"][:, 0]),
            "cv_tolerance": ("input_rate", ahead["cv"][:, 1]),
            "textbook_shares": (
                ("input_rate", "bin"),
                [textbook(p.rule, *x) for x in zip(rates, late, strict=True)],
            ),
            "contrast_weight": ((other, "contrast_synapse"), soft["weight"], "g_max"),
            "contrast_output_rate": (other, soft["rate"][:, -2:].mean(axis=1) * Hz),
            "contrast_cv": (other, soft["cv"]),
            "forecast_contrast_mean": ((other, "estimate"), soft_ahead["mean"][:, 0], "g_max"),
            "forecast_contrast_sd": ((other, "estimate"), soft_ahead["sd"][:, 0], "g_max"),
            "forecast_contrast_shares": ((other, "bin"), soft_ahead["shares"]),
            "forecast_contrast_output_rate": (other, soft_late * Hz),
            "contrast_rate_tolerance": (other, soft_ahead["rate"][:, -2:, 1].mean(axis=1) * Hz),
            "forecast_contrast_cv": (other, soft_ahead["cv"][:, 0]),
            "contrast_cv_tolerance": (other, soft_ahead["cv"][:, 1]),
            "paper_output_rate": ("paper_input_rate", list(OUTPUT_RATES.values()) * Hz),
            "paper_cv": ("paper_input_rate", [CV] * len(OUTPUT_RATES)),
        },
        {
            "input_rate": rates,
            other: finer,
            "paper_input_rate": list(OUTPUT_RATES) * Hz,
            "time": ours["time"] * second,
            "moment": moments,
            "part": (chosen.parts[1:] + chosen.parts[:-1]) / 2,
            "estimate": ["value", "tolerance"],
            "edge": ("edge", EDGES, "g_max"),
        },
        rule=describe(p.rule),
        as_in_paper=int(p.rule == load_rule("song") and p.neuron == song.PAPER and p.start == 1),
    )


def describe(rule: Rule) -> str:
    dependence = getattr(rule, "dependence", None)
    return f"{dependence if isinstance(dependence, str) and rule.kind == 'pair' else rule.kind} rule"


def compare(p: Parameters, data: xr.Dataset) -> list[Comparison]:
    found: list[Comparison] = []
    for rate in data.input_rate.values:
        at, label = data.sel(input_rate=rate), f"{rate:g} Hz"
        for name, words, unit in (
            ("rate", "output rate", "Hz"),
            ("mean", "mean weight", "g_max"),
            ("sd", "SD", "g_max"),
        ):
            found += where_foreseen(f"{label}: {words}, worst time", at[name], at[f"forecast_{name}"], unit)
        if at.gap_tolerance < 0.5:
            gap = abs(np.cumsum(at.distribution.values[-1] - at.forecast_shares.values)).max()
            found.append(
                Comparison.at_most(
                    f"{label}: largest gap of the final distributions", gap, at.gap_tolerance, SOURCE
                )
            )
        found += irregularity(f"{label}: CV", at.cv, at.forecast_cv - at.cv_tolerance)
        # The last strong synapses take this long to gather at the bound.
        if data.as_in_paper and rate in SHARES and p.duration >= 3000 * second:
            found += [
                Comparison.at_most(f"{label}: trough over peak", trough(at.weight.values), 0.5, SHAPE),
                Comparison(f"{label}: share of strong synapses", at.strong_share, SHARES[rate], 0.05, PAPER),
            ]
            # At 40 Hz the gap to the paper is no larger than the scatter between runs.
            if rate == 10:
                name = f"{label}: output rate in the paper"
                found.append(
                    Comparison.known_limit(
                        name, at.output_rate, OUTPUT_RATES[rate], 0.5, "above", FASTER, "Hz"
                    )
                )
    return [*found, *contrast_comparisons(p, data)]


def irregularity(name: str, measured: Any, least: Any) -> Iterator[Comparison]:
    """The neuron that comes closest to its bound, among those that have one."""
    cvs, bounds = np.ravel(measured), np.ravel(least)
    if (known := np.flatnonzero(np.isfinite(bounds))).size:
        closest = known[np.argmin((cvs / bounds)[known])]
        yield Comparison.at_least(name, cvs[closest], bounds[closest], FROZEN)


def contrast_comparisons(p: Parameters, data: xr.Dataset) -> Iterator[Comparison]:
    weights, label = data.contrast_weight, "multiplicative, worst input rate"
    means, expected = weights.mean("contrast_synapse"), data.forecast_contrast_output_rate
    yield from where_foreseen(f"{label}: mean weight", means, data.forecast_contrast_mean, "g_max")
    # The spread of a neuron that hardly fires is set by the chance of its few spikes.
    spikes = expected * float(p.duration) / 10
    sd = data.forecast_contrast_sd.where(spikes > 5000)
    yield from where_foreseen(f"{label}: SD", weights.std("contrast_synapse"), sd, "g_max")
    yield from where_foreseen(
        f"{label}: output rate",
        data.contrast_output_rate,
        np.c_[expected, data.contrast_rate_tolerance],
        "Hz",
    )
    yield from irregularity(
        f"{label}: CV", data.contrast_cv, data.forecast_contrast_cv - data.contrast_cv_tolerance
    )

    rate = data.contrast_input_rate.values[-1] * Hz
    label = f"{float(rate):g} Hz, multiplicative, by the textbook"
    # Closer to threshold, fluctuations set the rate.
    if song.current_ratio(rate, BALANCE, p.neuron) < 2 / 3 and spikes[-1] > 5000:
        predicted = float(song.noise_free_rate(rate, BALANCE, p.neuron))
        yield Comparison(f"{label}: mean weight", means[-1], BALANCE, 0.03, MEANS, "g_max")
        yield Comparison(
            f"{label}: output rate", data.contrast_output_rate[-1], predicted, 0.1 * predicted, MEANS, "Hz"
        )


def trough(weights: np.ndarray) -> float:
    shares = histograms(weights, np.linspace(0, 1, 11))
    peak = min(shares[0], shares[-1])
    return shares[4:6].max() / peak if peak else np.nan


if __name__ == "__main__":
    main(__file__)
