"""Forecasts beside spiking runs, with a cheap part of benchmarks/forecast_accuracy.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from brian2 import SpikeMonitor, ms, mV, second
from scipy.stats import chi2
from small_networks import sparse, unlike

import spikeplast

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("engine")]
NETWORKS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "forecast_networks.py"))


@pytest.mark.parametrize("name", ["song-additive", "current-soft-triplet", "adex-guetig"])
def test_a_single_cell_learns_as_forecast(name):
    network, _ = NETWORKS["FEED_FORWARD"][name](copies=4)
    result = spikeplast.compare(network, 200 * second, namespace={})

    assert len(result.comparisons) >= 9 and not result.surprises, result


def test_a_recurrent_network_with_two_rules_learns_as_forecast():
    network, _ = NETWORKS["excitatory"](both=True, cells=2000)
    result = spikeplast.compare(network, 30 * second, effort=0.3, namespace={})

    assert len(result.comparisons) == 15 and not result.surprises, result


@pytest.mark.parametrize(
    "build",
    [unlike, lambda: sparse(size=2000, inhibition=8, drive=3, delay=0.1 * ms, inputs=200, step=0.3 * mV)],
)
def test_the_stated_error_of_a_rate_is_the_size_of_its_misses_where_cells_differ(build):
    misses, variances = [], []
    for seed in range(8):
        network = build()
        rate = spikeplast.forecast(network, second, seed=seed, progress=False).mean_rate("cells", anyway=True)
        network.add(spikes := SpikeMonitor(network["cells"], record=False))
        network.run(10 * second, namespace={})
        misses.append(spikes.count[:].mean() / 10 - rate.value)
        variances.append(rate.error**2)

    # The manual allows the error to be out by half, and eight misses measure it only so well.
    low, high = np.sqrt(chi2.ppf([0.005, 0.995], 8) / 8)
    assert low / 1.5 < np.sqrt(np.mean(np.square(misses)) / np.mean(variances)) < high * 1.5
