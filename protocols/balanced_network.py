"""Plastic inhibition takes a runaway network to asynchronous, irregular firing, above its target rate.

The 8,000 excitatory and 2,000 inhibitory cells of Vogels et al. 2011 start with no inhibition of the
excitatory cells. They learn for the paper's hour, or `speedup` times faster for that much less time.
No rate theory here can follow the runaway, so a second run starts with weights of 36 nS, where firing is
already asynchronous. At 30 nS the network still has a second state, in which the cells fire in volleys.
That run is set against the forecast, and against the textbook mean field, which takes its rates from the
network with fixed, equal weights and settles on the target.

The textbook misses because a cell is unlikely to fire just after a strong inhibitory spike, so that the
rule counts fewer pairs than chance would give. Bystander synapses, which learn but do not act on their
cells, are the control: they obey the textbook. They show an error of 15 % in any number of the rule.
The forecast is too rough for that. The quick form allows a third to two thirds of the excitatory rate,
a third of the weights' spread, and a fifth of their mean, which is more than learning moves it. The network
is close to oscillating, so the forecast may doubt itself; it is graded throughout even so. Its own sampling
noise makes the weights spread too quickly in the first seconds, so only their final spread is graded.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr
from brian2 import Hz, Network, Quantity, SpikeMonitor, ms, nS, second

from spikeplast.analysis import Activity
from spikeplast.forecasting import grading
from spikeplast.models import vogels
from spikeplast.protocol import (
    Arrays,
    Comparison,
    Run,
    Runner,
    dataset,
    main,
    margin,
    parameter,
    tolerance_for,
)
from spikeplast.protocols.figures.balanced_network import draw as draw
from spikeplast.protocols.shared import foreseeing
from spikeplast.protocols.shared.bystanders import bystanders, compare_resting_rate, excess_rate
from spikeplast.rates.inhibition import VogelsMeanField
from spikeplast.recording import histograms, history, recorder
from spikeplast.recording.tally import Tally
from spikeplast.rules import thaw
from spikeplast.rules.vogels import VogelsRule

SUBJECT = "inhibition and homeostasis"

BIN, GLIMPSE, WATCHED, SHOWN, SAMPLED, BYSTANDERS = 50 * ms, 300 * ms, 800, 200, 4000, 5
STATIC_WEIGHTS = np.array([0, 0.4, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2, 3, 5, vogels.W_MAX])
# Shares of the run, between which rates are compared.
STRETCHES = np.array([0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1])
BALANCED, NANOSIEMENS, TAU = 1.2, float(vogels.G_INH / nS), 20 * ms
FROM_BALANCE = f"from {BALANCED * NANOSIEMENS:g} nS"


@dataclass(frozen=True)
class Parameters:
    cells: int = parameter(8000, "excitatory cells; a quarter as many inhibit", quick=4000, at_least=WATCHED)
    target: Quantity = parameter(3 * Hz, "target rate", at_most=50 * Hz)
    duration: Quantity = parameter(
        3600 * second, "learning time at the paper's learning rate", quick=1800 * second
    )
    speedup: float = parameter(10.0, "factor on the paper's learning rate", quick=50.0)
    window: Quantity = parameter(
        20 * second, "further time, for measuring", quick=5 * second, at_least=1 * second
    )
    effort: float = parameter(4.0, "of the forecast; four times as much halves its error", quick=0.5)

    @property
    def learning(self) -> Quantity:
        return np.ceil(self.duration / self.speedup / BIN) * BIN


def tallied(p: Parameters, rule: VogelsRule, w0: float) -> tuple[Network, list[Tally]]:
    network = vogels.balanced_network(p.cells, rule, w0, frozen=True)
    groups = network["excitatory"], network["inhibitory"]
    tallies = [Tally(group, [np.arange(len(group))], BIN, f"{group.name}_tally") for group in groups]
    network.add(tallies)
    return network, tallies


def calibrate(run: Run, p: Parameters, rule: VogelsRule) -> Arrays:
    network, tallies = tallied(p, rule, 0.0)
    # High rates are costly to simulate and quick to measure.
    bins = np.where(STATIC_WEIGHTS < 0.75, 3, 30)
    for k, weight in enumerate(STATIC_WEIGHTS):
        network["i_to_e"].w = weight
        run(network, bins[k] * BIN, more=k < bins.size - 1)
    post, pre = (
        [part[2:].mean() for part in np.split(tally.rates()[1][0], bins.cumsum()[:-1])] for tally in tallies
    )
    return {"post": np.array(post), "pre": np.array(pre)}


def learn(run: Run, p: Parameters, rule: VogelsRule, w0: float) -> Arrays:
    network, tallies = tallied(p, rule, w0)
    cells, plastic, every = network["excitatory"], network["i_to_e"], np.ceil(p.learning / 200 / BIN) * BIN
    weights = recorder(plastic, p.learning + p.window, every=every, sample=SAMPLED, name="weights")
    spikes = SpikeMonitor(cells[:WATCHED], name="spikes")
    control = bystanders(cells, np.tile(np.arange(WATCHED), BYSTANDERS), rule, "bystanders")
    network.add(spikes)
    run(network, GLIMPSE, more=True)
    thaw(plastic)
    network.add(weights)
    spikes.active = False
    run(network, p.learning, more=True)
    network.add(control)
    spikes.active = True
    run(network, p.window)
    (time, post), (_, pre) = (tally.rates() for tally in tallies)
    later, seen = time > float(GLIMPSE), history(weights)
    return {
        "time": time[later] - float(GLIMPSE),
        "post": post[0, later],
        "pre": pre[0, later],
        "weight_time": np.maximum(seen.times - float(GLIMPSE), 0),
        "weights": seen.values * NANOSIEMENS,
        "index": spikes.i[:],
        "spike_time": spikes.t_[:] - float(GLIMPSE),
        "excess": excess_rate(control.w[:], rule, p.window).reshape(BYSTANDERS, -1).mean(axis=0),
    }


def from_runaway(p: Parameters, found: Arrays) -> xr.Dataset:
    spikes = found["index"], found["spike_time"] * second, WATCHED
    states = (
        Activity(*spikes, stop=0 * second, start=-GLIMPSE),
        Activity(*spikes, stop=p.learning + p.window, start=p.learning),
    )
    shown = (found["index"] < SHOWN) & (found["spike_time"] < float(p.learning + GLIMPSE))
    kept = np.unique(np.geomspace(1, len(found["weights"]), 5).astype(int))[1:] - 1
    by_cell = "state", "cell"
    return dataset(
        {
            "rate": ("time", found["post"] * Hz),
            "inhibitory_rate": ("time", found["pre"] * Hz),
            "mean_weight": ("weight_time", found["weights"].mean(axis=1), "nS"),
            "weights": (("snapshot", "synapse"), found["weights"][kept], "nS"),
            "cell_rate": (by_cell, Quantity([state.rates() for state in states])),
            "cv": (by_cell, [state.cv() for state in states]),
            "fano": (by_cell, [state.fano() for state in states]),
            "burstiness": (by_cell, [state.burstiness() for state in states]),
            "synchrony": ("state", [state.synchrony() for state in states]),
            "bystander_excess": ("cell", found["excess"] * Hz),
            "spike_cell": ("spike", found["index"][shown]),
            "spike_time": ("spike", found["spike_time"][shown] * second),
            "learning_time": p.learning,
            "target": p.target,
        },
        {
            "time": found["time"] * second,
            "weight_time": found["weight_time"] * second,
            "snapshot": found["weight_time"][kept] * second,
            "state": ["start", "end"],
        },
    )


def from_balance(p: Parameters, rule: VogelsRule, found: Arrays, static: Arrays, seed: int) -> xr.Dataset:
    build = partial(vogels.balanced_network, p.cells, rule, BALANCED)
    network, foreseen = foreseeing.foresee(build, p.learning + p.window, p.effort, seed)
    bins = np.unique((found["time"].size * STRETCHES).astype(int))
    edges, times, weights = bins * float(BIN), found["weight_time"], found["weights"]
    rates = [np.add.reduceat(found[side], bins[:-1]) / np.diff(bins) for side in ("post", "pre")]
    groups = ["excitatory", "inhibitory"]

    final = foreseen.weights("i_to_e", anyway=True)
    spread = grading.spread(final, SAMPLED)
    sd = np.array([spread.value, grading.tolerance("sd", spread, recurrent=True)]) * NANOSIEMENS
    means = foreseeing.mean_weights(foreseen, "i_to_e", times) * NANOSIEMENS
    cuts = np.linspace(0, np.quantile(weights[-1], 0.999), 41)

    # A silent network has no logarithm to interpolate.
    pre, post = (np.maximum(static[side], 0.01) * Hz for side in ("pre", "post"))
    field = VogelsMeanField(rule.eta, rule.tau, p.target)
    textbook = field.solve(found["time"] * second, STATIC_WEIGHTS, pre, post, start=BALANCED)
    forecast_rates = [foreseeing.rates(foreseen, network[group], edges) for group in groups]
    return dataset(
        foreseeing.entries("balanced_rate", ("group", "stretch"), rates, forecast_rates, "Hz")
        | foreseeing.entries("balanced_mean", "moment", weights.mean(axis=1), means, "nS")
        | foreseeing.entries("balanced_sd", (), weights[-1].std(), sd, "nS")
        | {
            "balanced_course": ("time", found["post"] * Hz),
            "balanced_shares": (("moment", "bin"), histograms(weights, cuts)),
            "forecast_shares": ("bin", np.diff(final.cdf(cuts / NANOSIEMENS))),
            "textbook_rate": ("time", textbook.rate),
            "textbook_weight": ("time", textbook.weight * NANOSIEMENS, "nS"),
            "static_rate": ("static_weight", static["post"] * Hz),
        },
        {
            "group": groups,
            "moment": times * second,
            "stretch_edge": edges * second,
            "bin_edge": ("bin_edge", cuts, "nS"),
            "static_weight": ("static_weight", STATIC_WEIGHTS * NANOSIEMENS, "nS"),
        },
        account=str(foreseen),
    )


def compute(p: Parameters, runner: Runner) -> xr.Dataset:
    rule = VogelsRule(eta=vogels.PAPER_ETA * p.speedup, target_rate=p.target, tau=TAU, w_max=vogels.W_MAX)
    static = runner.simulate(calibrate, p, rule, label="static network")
    runaway = runner.simulate(learn, p, rule, 0.0, label="learning from no inhibition")
    balanced = runner.simulate(learn, p, rule, BALANCED, label=f"learning {FROM_BALANCE}")
    return from_balance(p, rule, balanced, static, runner.seed).merge(from_runaway(p, runaway))


def compare(p: Parameters, data: xr.Dataset) -> list[Comparison]:
    start, end, target = data.sel(state="start"), data.sel(state="end"), float(p.target)
    late = data.isel(time=slice(data.sizes["time"] // 2, None))

    def above(name: str, rate: xr.DataArray, reference: float, source: str) -> Comparison:
        blocks = [part.mean() for part in np.array_split(rate.values, min(10, rate.size))]
        return Comparison.known_limit(name, rate.mean(), reference, margin(blocks), "above", source, "Hz")

    runaway, limit = "a runaway: at least half of what the refractory time allows", 0.5 / vogels.REFRACTORY
    state = "asynchronous irregular firing (Vogels et al. 2011); Poisson trains have CV 1 and correlation 0"
    textbook = "the textbook mean field, which omits the silence after an inhibitory spike; sampling error"
    return [
        Comparison.at_least("from none: rate before learning", start.cell_rate.mean(), limit, runaway, "Hz"),
        Comparison.at_least("from none: final CV", end.cv.mean(), 1, state),
        Comparison.at_most("from none: final pair correlation", end.synchrony, 0.05, state),
        above("from none: late rate, against the target", late.rate, target, textbook),
        compare_resting_rate("", end.cell_rate, data.bystander_excess, target, float(TAU / p.window)),
        *(
            foreseeing.against_forecast(
                f"{FROM_BALANCE}: {group} rate", data.sel(group=group), "balanced_rate"
            )
            for group in data.group.values
        ),
        foreseeing.against_forecast(f"{FROM_BALANCE}: mean weight", data, "balanced_mean"),
        foreseeing.against_forecast(f"{FROM_BALANCE}: final SD of the weights", data, "balanced_sd"),
        above(f"{FROM_BALANCE}: late rate", late.balanced_course, float(late.textbook_rate.mean()), textbook),
        Comparison.known_limit(
            f"{FROM_BALANCE}: final mean weight",
            data.balanced_mean[-1],
            data.textbook_weight[-1],
            tolerance_for(data.balanced_sd / np.sqrt(SAMPLED)),
            "below",
            textbook,
            "nS",
        ),
    ]


if __name__ == "__main__":
    main(__file__)
