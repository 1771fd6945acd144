"""The figures of the balanced-network protocol."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spikeplast.plots import (
    BLUE,
    GREEN,
    GREY,
    THEORY,
    VERMILION,
    panels,
    raster,
    weight_histogram,
    weight_history,
)
from spikeplast.protocols.figures.widening import in_widening_bins
from spikeplast.rates.prediction.fokker_planck import WeightDistribution

TEXTBOOK: dict[str, Any] = THEORY | {"linestyle": ":", "label": "textbook"}


def draw(data: xr.Dataset) -> dict[str, Figure]:
    figures = {"balanced_network": _from_runaway(data)}
    return figures | ({"balanced_forecast": _from_balance(data)} if "balanced_rate" in data else {})


def _from_runaway(data: xr.Dataset) -> Figure:
    figure, ((first, last, course), (growth, weights, irregularity)) = panels(2, 3, size=(3.1, 2.5))
    for axes, shown, title in (
        (first, data.spike_time < 0, "Before learning"),
        (last, data.spike_time > 0, "After learning"),
    ):
        cells, times = data.spike_cell.values[shown], data.spike_time.values[shown]
        if times.size:
            raster(
                (cells, times - times.min()),
                {"excitatory": np.arange(int(data.spike_cell.max()) + 1)},
                ax=axes,
                rate=False,
            )
        axes.set(title=title, ylabel="")

    time, rate, inhibitory = in_widening_bins([data.time, data.rate, data.inhibitory_rate], 30)
    course.loglog(time, rate, color=VERMILION, label="excitatory")
    course.plot(time, inhibitory, color=BLUE, label="inhibitory")
    course.axhline(float(data.target), color=GREY, linewidth=0.8, label="target")
    course.set(xlabel="time (s)", ylabel="rate (Hz)", title="Population rates")
    course.set_ylim(bottom=min(course.get_ylim()[0], 0.7 * float(data.target)))
    course.yaxis.set_major_formatter("{x:g}")

    growth.plot(data.weight_time, data.mean_weight, color=BLUE)
    growth.set(xlabel="time (s)", ylabel="mean weight (nS)", title="Inhibition of excitatory cells")
    edges = np.linspace(0, float(data.weights.quantile(0.999)), 50)
    for snapshot in data.weights:
        weights.hist(snapshot, edges, histtype="step", log=True, label=f"{float(snapshot.snapshot):.4g} s")
    weights.set(xlabel="weight (nS)", ylabel="sampled synapses", title="Weight distributions")

    end = data.sel(state="end")
    irregularity.plot(end.cell_rate, end.cv, ".", color=VERMILION, markersize=2)
    irregularity.set(
        xlabel="rate (Hz)", ylabel="CV of intervals", title="Cells at the end", xlim=(0, None), ylim=(0, None)
    )
    for axes in (course, weights):
        axes.legend(loc="upper right")
    return figure


def _from_balance(data: xr.Dataset) -> Figure:
    figure, ((rates, weights), (final, control)) = panels(2, 2, size=(3.5, 2.8))
    _rates(rates, data)
    edges, shares = data.bin_edge.values, data.balanced_shares.values
    weight_history(
        (data.moment.values, edges, shares),
        ax=weights,
        title=f"Weights, {_start(data)}",
        ylabel="weight (nS)",
    )
    weights.plot(data.moment, data.balanced_mean, color=VERMILION, label="mean")
    weights.plot(data.moment, data.forecast_balanced_mean, **THEORY, label="forecast")
    weights.plot(data.time, data.textbook_weight, **TEXTBOOK)
    weights.legend(loc="upper left", frameon=True)
    seen, foreseen = (WeightDistribution(edges, x) for x in (shares[-1], data.forecast_shares.values))
    weight_histogram(
        seen, foreseen, ax=final, theory_label="forecast", title="At the end", xlabel="weight (nS)"
    )

    rate = data.cell_rate.sel(state="end")
    control.plot(rate, data.bystander_excess, ".", color=GREEN, markersize=2, label="a cell's bystanders")
    control.axline((float(data.target), 0), slope=1, **TEXTBOOK)
    control.axhline(0, color=GREY, linewidth=0.8)
    control.set(
        xlabel="the cell's rate (Hz)", ylabel="drift / (2 τ η r_pre) (Hz)", title="Bystander synapses"
    )
    control.legend(loc="upper left", frameon=True, markerscale=3)
    return figure


def _start(data: xr.Dataset) -> str:
    return f"from {float(data.textbook_weight[0]):.0f} nS"


def _rates(axes: Axes, data: xr.Dataset) -> None:
    middles = data.stretch_edge.rolling(stretch_edge=2).mean()[1:]
    for group, colour in zip(data.group.values, (VERMILION, BLUE), strict=True):
        axes.plot(middles, data.balanced_rate.sel(group=group), "o", color=colour, label=group)
    axes.plot(middles, data.forecast_balanced_rate.T, **THEORY)[0].set_label("forecast")
    axes.plot(data.time, data.textbook_rate, **TEXTBOOK)
    axes.axhline(float(data.target), color=GREY, linewidth=0.8, label="target")
    limits = 0, 1.5 * float(data.balanced_rate.max())
    axes.set(xlabel="time (s)", ylabel="rate (Hz)", title=f"Rates, {_start(data)}", ylim=limits)
    axes.legend(ncols=2, loc="upper right", frameon=True)
