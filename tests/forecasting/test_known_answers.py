"""Forecasts of networks whose answer is known from mathematics."""

import numpy as np
import pytest
from brian2 import Hz, Network, NeuronGroup, PoissonGroup, Synapses, TimedArray, ms, second
from small_networks import listening

from spikeplast import connect, forecast, inputs, load_rule, normalise
from spikeplast.forecasting.making import read
from spikeplast.protocol import tolerance_for
from spikeplast.rates.siegert import NoisyCell
from spikeplast.rules.scaling import ScalingRule

pytestmark = pytest.mark.usefixtures("engine")
SOFT = load_rule("multiplicative")


def test_static_cells_fire_at_siegerts_rate_in_each_subgroup():
    means, theory = [0.8, 1.2], NoisyCell(10 * ms, 0.3, 0.1 * ms)
    model = "dv/dt = (mean - v)/(10*ms) + 0.3*xi/sqrt(10*ms) : 1\nmean : 1"
    cells = NeuronGroup(100, model, threshold="v > 1", reset="v = 0", method="euler")
    cells.mean = np.repeat(means, 50)
    foreseen = forecast(Network(cells), 10 * second)

    for half, mean in zip((cells[:50], cells[50:]), means, strict=True):
        # The step is a hundredth of tau, and the formula allows for it to first order in its root.
        assert foreseen.rate(half) / theory.rate(mean) == pytest.approx(1, abs=0.025)
        assert foreseen.rate_error(half) < 0.01 * theory.rate(mean)


def test_without_an_effect_on_the_cell_weights_relax_as_the_textbook_says():
    foreseen = forecast(listening(SOFT), 100 * second, effort=0.3)
    speed, rest = 10 * 20 * 0.02 * (SOFT.a_plus + SOFT.a_minus), SOFT.a_plus / (SOFT.a_plus + SOFT.a_minus)

    for time in (10, 30, 100):
        mean = foreseen.mean_weight("synapses", time * second)
        assert mean.value == pytest.approx(rest + (0.2 - rest) * np.exp(-speed * time), abs=0.004)
    # The last third brings 3 % of the mean.
    assert "the mean is still rising" in str(foreseen) and not foreseen.doubts


def test_random_steps_spread_the_weights_as_a_random_walk_between_walls():
    sources, cell = PoissonGroup(500, 25 * Hz), PoissonGroup(1, 5 * Hz)
    synapses = Synapses(sources, cell, "w : 1", on_pre="w = clip(w + 0.004*randn(), 0, 1)")
    synapses.connect()
    synapses.w = 0.5
    foreseen = forecast(Network(sources, cell, synapses), 2500 * second, effort=0.3)

    assert foreseen.weights(synapses, 25 * second).sd == pytest.approx(0.004 * np.sqrt(25 * 25), rel=0.05)
    # The variance would be 1 by now, so the walls have made the distribution flat.
    assert foreseen.weights(synapses).cdf([0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.05)


def counting(rates, on_pre="w += 0.001"):
    """Each spike adds a fixed amount, so a weight is that times its source's expected count."""
    sources, cell = PoissonGroup(200, rates, name="sources"), PoissonGroup(1, 5 * Hz)
    synapses = Synapses(sources, cell, "w : 1", on_pre=on_pre, name="synapses")
    synapses.connect()
    synapses.w = 1
    return Network(sources, cell, synapses)


def test_sources_that_differ_by_their_index_and_in_time_learn_their_own_counts():
    course = TimedArray([[10, 0], [0, 40]] * Hz, 50 * second)
    foreseen = forecast(
        counting("course(t, i // 100)"), 100 * second, effort=0.3, namespace={"course": course}
    )

    for time, expected in ((25, [1.25, 1]), (100, [1.5, 3])):
        halves = np.split(np.arange(200), 2)
        means = [foreseen.weights("synapses", time * second, pre=half).mean for half in halves]
        # The switch is smeared over at most one step, a sixteenth of the run, and partly cancels.
        assert means == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("how", "slow_ones"), [("subtractive", 0.5), ("multiplicative", 0.5 + 0.5 * np.exp(-2))]
)
def test_normalisation_holds_the_sum_and_shares_it_out(how, slow_ones):
    network = counting(np.repeat([10, 30], 100) * Hz)
    normalise(network["synapses"], 200, 100 * ms, how=how)
    # Subtraction leaves dw/dt = 0.01 - 0.02, and division dw/dt = 0.01 - 0.02 w.
    foreseen = forecast(network, (50 if how == "subtractive" else 100) * second, effort=0.2)

    assert foreseen.weights("synapses").mean == pytest.approx(1, abs=1e-3)
    assert foreseen.weights("synapses", pre=np.arange(100)).mean == pytest.approx(slow_ones, abs=0.02)


def test_a_slow_sensor_is_followed_and_not_taken_as_settled():
    rule = ScalingRule(target_rate=5 * Hz, tau=20 * second, proportional=0.002, every=100 * ms)
    foreseen = forecast(listening(rule, post_rate=25 * Hz, w0=1.0), 40 * second, effort=0.3)

    # The error of the reading is -20 (1 - exp(-t/tau)) Hz. Taken as settled, it would give 0.2.
    assert foreseen.weights("synapses").mean == pytest.approx(
        np.exp(-0.04 * (40 - 20 * (1 - np.exp(-2)))), rel=0.04
    )


@pytest.mark.slow
def test_the_stated_error_is_the_scatter_between_seeds():
    network, runs = counting(10 * Hz, "w += 0.001*(1 + 5*randn())"), 12
    means = [
        forecast(network, 100 * second, effort=0.1, seed=seed).mean_weight("synapses") for seed in range(runs)
    ]
    values, errors, _ = np.transpose(means)

    assert values.mean() == pytest.approx(2, abs=tolerance_for(errors.mean() / np.sqrt(runs)))
    # The 0.1 % and 99.9 % points of an SD from twelve values.
    assert 0.4 < values.std(ddof=1) / errors.mean() < 1.7


@pytest.mark.parametrize("pools", [4, 20])
def test_synapses_that_share_a_signal_share_their_errors(pools):
    each, correlation = 400 // pools, 0.3
    sources, cell = inputs.correlated(400, 10 * Hz, correlation, pools=pools), PoissonGroup(1, 5 * Hz)
    synapses = Synapses(sources, cell, "w : 1", on_pre="w += 0.001")
    synapses.connect()
    synapses.w = 1
    foreseen = forecast(Network(sources, cell, synapses), 100 * second, effort=0.3)
    means = [foreseen.mean_weight(synapses, pre=pre) for pre in np.arange(400).reshape(pools, each)]
    values, errors, scatters = np.transpose(means)

    # The SD of the mean of correlated counts of 1,000 spikes. Independent ones would give a third or less.
    expected = 0.001 * np.sqrt(1000 * (correlation + (1 - correlation) / each))
    # Each variance rests on some sixty degrees of freedom, so the mean of four SDs is good to 5 %.
    assert scatters.mean() == pytest.approx(expected, rel=0.2)
    assert errors.mean() == pytest.approx(expected / np.sqrt(foreseen.worth), rel=0.2)
    assert values == pytest.approx(2, abs=tolerance_for(errors.mean()))
    # What a pool shares does not spread its weights apart. An SD of 80 particles is good to 8 %.
    spreads = [foreseen.weights(synapses, pre=pre).sd for pre in np.arange(400).reshape(pools, each)]
    assert np.mean(spreads) == pytest.approx(0.001 * np.sqrt(1000 * (1 - correlation)), rel=0.1)


def test_a_bound_wears_away_the_errors_of_the_synapses_that_it_holds():
    sources, cell = inputs.correlated(400, 10 * Hz, 0.3, pools=20), PoissonGroup(1, 5 * Hz)
    synapses = Synapses(sources, cell, "w : 1", on_pre="w = clip(w + 0.001*sign(i - 199.5), 0.8, 9)")
    synapses.connect()
    synapses.w = 1
    foreseen = forecast(Network(sources, cell, synapses), 100 * second, effort=0.3)

    # The first half rests on the bound after 20 s. All that is left to it is the error of the common mean.
    held, free = (foreseen.mean_weight(synapses, pre=np.arange(20) + first) for first in (0, 380))
    assert held.error < free.error / 2 and held.scatter < free.scatter / 2


def test_the_cell_that_stands_for_others_has_a_typical_spread_of_weights():
    sources = PoissonGroup(900, 10 * Hz)
    cells = NeuronGroup(9, "dv/dt = -v/(10*ms) : 1", threshold="v > 1", reset="v = 0", method="exact")
    cell, sign = np.arange(900) // 100, (-1) ** np.arange(900)
    w0 = 0.5 + sign * 0.4 * np.sqrt(cell / 8)  # Equal means, and variances of which cell 4 has the average.
    synapses = connect(sources, cells, "song", "v", w0=w0, gain=0.1, i=np.arange(900), j=cell)
    for seed in range(3):
        (kind,) = read(Network(sources, cells, synapses), {}, 1.0, seed)[1].kinds
        assert kind.chosen.tolist() == [4]
