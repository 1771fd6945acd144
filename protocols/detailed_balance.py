"""Plastic inhibition learns a cell's excitatory tuning, and holds its rate somewhat below the target.

A cell hears eight signals, each through 100 fixed excitatory and 25 plastic inhibitory synapses
(Vogels et al. 2011). One cell is run for each target rate, and one more that does not learn. The textbook
puts the final rate on the target, and misses because the cell and its inhibition follow the same signals,
so that the rule counts more pairs than chance gives. Bystander synapses, which learn from independent
trains and do not act on the cell, are the control. They obey the textbook, and show an error of 15 % in
any number of the rule.

The tuning that is learned for the target nearest 5 Hz is set against the forecast, channel by channel.
The synapses of a channel wander together, so that row is rough, above all in the weak channels. The quick
form sees an error of a third in the strength of the inhibitory synapses, and misses one of 15 %.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from brian2 import Clock, Hz, Quantity, SpikeMonitor, StateMonitor, ms, pA, second, siemens, volt
from scipy.signal import lfilter

from spikeplast.analysis import mean_current
from spikeplast.models import vogels_channels as model
from spikeplast.models.vogels import CELL, DT
from spikeplast.protocol import (
    Arrays,
    Comparison,
    Run,
    Runner,
    dataset,
    main,
    parameter,
    tolerance_for,
)
from spikeplast.protocols.figures.detailed_balance import draw as draw
from spikeplast.protocols.shared import foreseeing
from spikeplast.protocols.shared.bystanders import bystanders, compare_resting_rate, excess_rate
from spikeplast.rates.environments import Floats
from spikeplast.recording import history, recorder
from spikeplast.recording.tally import Tally
from spikeplast.rules.vogels import VogelsRule

SUBJECT = "inhibition and homeostasis"

SAMPLE, BIN, BYSTANDERS, TAU = 1 * ms, 250 * ms, 200, 20 * ms
FORECAST_TARGET, SNAPSHOTS = 5 * Hz, 64


@dataclass(frozen=True)
class Parameters:
    targets: Quantity = parameter(
        [2, 5, 10, 15, 20] * Hz, "target rates, one cell each", quick=[5, 10, 20] * Hz, at_most=40 * Hz
    )
    eta: float = parameter(1e-3, "learning rate; the authors' code has 1e-3")
    duration: Quantity = parameter(1000 * second, "learning time", quick=240 * second, at_least=1 * second)
    window: Quantity = parameter(
        200 * second, "further time, for measuring", quick=80 * second, at_least=1 * second
    )
    effort: float = parameter(4.0, "of the forecast; four times as much halves its error", quick=1.0)

    @property
    def foreseen_cell(self) -> int:
        return int(abs(self.targets - FORECAST_TARGET).argmin())


def learn(run: Run, p: Parameters, rules: list[VogelsRule], tuning: Floats) -> Arrays:
    """The cells follow `rules`, and one more does not learn."""
    network = model.build([*rules, rules[0].replace(eta=0.0)], tuning)
    cells, window = network["cells"], round(p.window / BIN) * BIN
    tally = Tally(cells, np.arange(len(rules))[:, None], BIN, "tally")
    spikes = {
        name: SpikeMonitor(network[name], name=f"{name}_spikes") for name in ("excitatory", "inhibitory")
    }
    voltage = StateMonitor(cells, "v", record=True, clock=Clock(SAMPLE), name="voltage")
    controls = [bystanders(cells, [k] * BYSTANDERS, rule, f"bystanders_{k}") for k, rule in enumerate(rules)]
    total = p.duration + window
    weights = recorder(
        network[f"inhibition_{p.foreseen_cell}"], total, every=total / SNAPSHOTS, name="weights"
    )
    network.add(tally, weights)
    run(network, round(p.duration / BIN) * BIN, more=True)
    network.add(voltage, controls, *spikes.values())
    run(network, window)
    seen = history(weights)
    found = {
        "moments": seen.times[1:],
        "history": seen.values[1:],
        "course": tally.rates()[1],
        "v": voltage.v_[:],
        "w": [network[f"inhibition_{k}"].w[:] for k in range(len(cells))],
        "excess": [excess_rate(control.w[:], rules[0], window) for control in controls],
    }
    for name, monitor in spikes.items():
        found[f"{name}_index"] = monitor.i[:]
        found[f"{name}_step"] = np.rint((monitor.t_[:] - voltage.t_[0]) / float(DT)).astype(int)
    return found


def channel_currents(
    found: Arrays, cell: int, kind: str, weights: Quantity, tau: Quantity, reversal: Quantity
) -> Floats:
    """The mean current through each channel's synapses, from their spikes and the cell's voltage."""
    source, v = found[f"{kind}_index"], found["v"][cell]
    channel, sample = source * model.CHANNELS // len(weights), found[f"{kind}_step"] // round(SAMPLE / DT)
    arriving = np.bincount(channel * v.size + sample, np.asarray(weights)[source], model.CHANNELS * v.size)
    kept = np.exp(-SAMPLE / tau)
    conductance = lfilter([(1 - kept) * tau / SAMPLE], [1, -kept], arriving.reshape(-1, v.size))
    return np.abs(mean_current(conductance * siemens, v * volt, reversal) / pA)


def forecast_entries(
    p: Parameters, rule: VogelsRule, tuning: Floats, found: Arrays, seed: int
) -> dict[str, Any]:
    times, weights, name = found["moments"], found["history"], "inhibition_0"
    _, foreseen = foreseeing.foresee(partial(model.build, [rule], tuning), times[-1] * second, p.effort, seed)
    # A channel's weights wander together, so they are averaged over the second half of the run.
    late, channels = slice(times.size // 2, None, 2), np.arange(weights.shape[1]).reshape(model.CHANNELS, -1)
    tuned = [foreseeing.mean_weights(foreseen, name, times[late], pre=pre).mean(axis=0) for pre in channels]
    course = weights[:, channels].mean(axis=2)
    return foreseeing.entries("channel_weight", "channel", course[late].mean(axis=0), tuned, "1") | {
        "weight_course": (("moment", "channel"), course),
        "forecast_target": rule.target_rate,
    }


def compute(p: Parameters, runner: Runner) -> xr.Dataset:
    rules = [VogelsRule(eta=p.eta, target_rate=target, tau=TAU) for target in p.targets]
    tuning = model.excitatory_weights(runner.rng)
    found = runner.simulate(learn, p, rules, tuning, label="learning")
    cells, course = range(len(rules) + 1), found["course"]
    excitation = [
        channel_currents(found, k, "excitatory", tuning * model.G_EXC, CELL["tau_exc"], CELL["e_exc"])
        for k in cells
    ]
    inhibition = [
        channel_currents(found, k, "inhibitory", found["w"][k] * model.G_INH, CELL["tau_inh"], CELL["e_inh"])
        for k in cells
    ]
    leak = CELL["g_leak"] * (found["v"].mean(axis=1) * volt - CELL["v_rest"]) / pA
    opposing = inhibition + leak[:, None] / model.CHANNELS
    by_channel = "target", "channel"
    return dataset(
        forecast_entries(p, rules[p.foreseen_cell], tuning, found, runner.seed)
        | {
            "course": (("target", "time"), course * Hz),
            "rate": ("target", course[:, -round(p.window / BIN) :].mean(axis=1) * Hz),
            "bystander_excess": (("target", "bystander"), found["excess"] * Hz),
            "excitation": (by_channel, excitation[:-1], "pA"),
            "inhibition": (by_channel, opposing[:-1], "pA"),
            "naive_excitation": ("channel", excitation[-1], "pA"),
            "naive_inhibition": ("channel", opposing[-1], "pA"),
            "weight": (("target", "synapse"), found["w"][:-1]),
        },
        {
            "target": p.targets,
            "time": (np.arange(course.shape[1]) + 0.5) * BIN,
            "moment": found["moments"] * second,
            "channel": np.arange(1, model.CHANNELS + 1),
        },
    )


def compare(p: Parameters, data: xr.Dataset) -> list[Comparison]:
    label, edge = f"target {float(data.forecast_target):g} Hz: ", float(TAU / p.window)
    resting = [
        compare_resting_rate(f"target {target:g} Hz: ", rate, excess, target, edge)
        for target, rate, excess in zip(data.target.values, data.rate, data.bystander_excess, strict=True)
    ]
    late = data.course[:, data.sizes["time"] // 2 :]
    counts = data.target * late.sizes["time"] * float(BIN)
    chance = tolerance_for(np.sqrt((1 / counts).sum()) / counts.size)
    textbook = "the textbook, which omits that the cell and its inhibition share signals; counting error"
    # Student's t for a correlation across the channels.
    t = tolerance_for(1, runs=model.CHANNELS - 1)
    return [
        foreseeing.against_forecast(f"{label}late weight by channel", data, "channel_weight"),
        *resting,
        Comparison.known_limit(
            "late rate over target", (late / data.target).mean(), 1, chance, "below", textbook
        ),
        Comparison.at_least(
            "lowest correlation of excitation and inhibition",
            xr.corr(data.excitation, data.inhibition, "channel").min(skipna=False),
            t / np.sqrt(t**2 + model.CHANNELS - 2),
            "co-tuning (Vogels et al. 2011): more than chance gives untuned currents in eight channels",
        ),
    ]


if __name__ == "__main__":
    main(__file__)
