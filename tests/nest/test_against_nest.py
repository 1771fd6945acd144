"""Replay against NEST's own synapses, which treat the whole delay as dendritic."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from brian2 import ms, mV
from rule_oracles import flat

from spikeplast.replaying import Sampled, replay
from spikeplast.rules import PairRule, load_rule

# NEST need not have a build for our Python, so it gets its own.
NEST_PYTHON = os.environ.get("NEST_PYTHON")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not NEST_PYTHON, reason="NEST_PYTHON is not set.")]

COUNT, DELAY, W_MAX, W0 = 20, 1.4, 80.0, 40.0


def in_nest(function, **arguments):
    command = [NEST_PYTHON, Path(__file__).with_name("in_nest.py"), function]
    given = json.dumps(arguments, default=np.ndarray.tolist)
    printed = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(re.search("^ANSWER (.*)", printed, re.MULTILINE)[1])


def assert_agrees(rule, model, synapse, neuron, phantom_spike=False):
    rng = np.random.default_rng(4)
    # Pre spikes fall on even steps and post spikes arrive on odd ones, so there are no ties.
    pre, post = (
        [np.sort(2 * rng.choice(np.arange(10, 15_000), 80, replace=False) + odd) / 10 for _ in range(COUNT)]
        for odd in (0, 1)
    )
    trains = {"pre": pre, "post": post}
    theirs = in_nest("pairs", model=model, synapse=synapse, neuron=neuron, weight=W0, delay=DELAY, **trains)

    # NEST updates a weight only when a pre spike passes, so later post spikes do not count.
    post = [train[train + DELAY < own[-1]] for own, train in zip(pre, post, strict=True)]
    if phantom_spike:
        pre = [np.append(0, train) for train in pre]
    pairs = [(k, k) for k in range(COUNT)]
    ours = replay(rule, flat(pre), flat(post), w0=W0, connections=pairs, dendritic_delay=DELAY * ms).weights

    assert np.ptp(theirs) > 0.1
    assert ours == pytest.approx(theirs, abs=1e-10, rel=0)


@pytest.mark.parametrize("mu", [0.0, 0.4, 1.0])
@pytest.mark.parametrize(
    ("pairing", "model", "starts_with_a_pre_spike"),
    [
        ("all-to-all", "stdp_synapse", False),
        ("symmetric", "stdp_nn_symm_synapse", True),
        ("pre-centred", "stdp_nn_pre_centered_synapse", False),
        ("reduced-symmetric", "stdp_nn_restr_synapse", True),
    ],
)
def test_pair_synapses(pairing, model, starts_with_a_pre_spike, mu):
    rule = PairRule(
        pairing=pairing,
        dependence="guetig",
        mu=mu,
        a_plus=0.1,
        a_minus=0.07,
        tau_plus=17 * ms,
        tau_minus=31 * ms,
        w_max=W_MAX,
    )
    synapse = {"lambda": 0.1, "alpha": 0.7, "mu_plus": mu, "mu_minus": mu, "tau_plus": 17.0, "Wmax": W_MAX}
    assert_agrees(rule, model, synapse, {"tau_minus": 31.0}, starts_with_a_pre_spike)


def test_power_law_synapse():
    synapse = {"lambda": 0.1, "alpha": 0.0513, "mu": 0.4, "tau_plus": 15.0}
    assert_agrees(load_rule("power-law"), "stdp_pl_synapse_hom", synapse, {"tau_minus": 30.0})


def test_triplet_synapse():
    synapse = {"Aplus": 6.1e-3, "Aplus_triplet": 6.7e-3, "Aminus": 1.6e-3, "Aminus_triplet": 1.4e-3}
    synapse |= {"tau_plus": 16.8, "tau_plus_triplet": 946.0, "Wmax": W_MAX}
    neuron = {"tau_minus": 33.7, "tau_minus_triplet": 27.0}
    assert_agrees(load_rule("triplet-hippocampal"), "stdp_triplet_synapse", synapse, neuron)


def spike_times(rng, count, offset):
    """Trains with different offsets, of 0 to 2 steps, never tie."""
    return np.sort(3 * rng.choice(np.arange(10, 10_000), count, replace=False) + offset) / 10


@pytest.mark.parametrize("baseline", [0.0, 0.002])
def test_dopamine_synapse(baseline):
    rng = np.random.default_rng(5)
    pre, post, rewards = spike_times(rng, 60, 0), spike_times(rng, 60, 2), spike_times(rng, 8, 0)
    theirs = in_nest("dopamine", baseline=baseline, pre=pre, post=post, rewards=rewards, delay=DELAY)

    rule = load_rule("reward").replace(baseline=baseline / ms)
    given = {"trains": {"reward": (rewards + 0.1) * ms}, "dendritic_delay": DELAY * ms, "until": 3101 * ms}
    ours = replay(rule, pre * ms, post * ms, w0=100, **given).weights[0]
    assert abs(theirs - 100) > 0.1
    assert ours == pytest.approx(theirs, abs=1e-8, rel=0)


@pytest.mark.parametrize("name", ["depressing", "facilitating"])
def test_tsodyks2_synapse(name):
    rule, pre = load_rule(name), spike_times(np.random.default_rng(6), 80, 0)
    times = {"tau_rec": float(rule.tau_recovery / ms), "tau_fac": float(rule.tau_facilitation / ms)}
    synapse = {"U": rule.release, "u": rule.release, "weight": W0}
    theirs = in_nest("tsodyks", synapse=synapse | times, pre=pre)

    _, ours = replay(rule, pre * ms, [] * ms, w0=W0, paths=True).transmitted(0)
    assert ours == pytest.approx(theirs, abs=1e-8, rel=0)


def clopath_changes(step, pre, kicks, **neuron):
    """Ours, from samples of the voltage of NEST's neuron, and NEST's own."""
    pre = np.append(pre, 800.0)
    weight, first, samples = in_nest("clopath", step=step, pre=pre, kicks=kicks, neuron=neuron)
    voltage = Sampled(samples * mV, step * ms, start=first * ms)
    given = {"signals": {"v_post": voltage}, "dendritic_delay": 0.1 * ms, "until": 800 * ms}
    return replay("clopath", pre * ms, [] * ms, w0=0.5, **given).weights[0] - 0.5, weight - 0.5


@pytest.mark.parametrize("seed", range(3))
def test_clopath_synapse_given_the_same_voltage(seed):
    rng = np.random.default_rng(seed)
    pre, up, down = (np.sort(rng.choice(np.arange(100, 7900), 30, replace=False)) / 10 for _ in range(3))
    # Without currents the voltage only jumps, so its samples are all that NEST's own filters see.
    ours, theirs = clopath_changes(0.1, pre, [(30.0, up), (-15.0, down)], g_L=0.0, a=0.0, b=0.0, I_sp=0.0)
    assert abs(theirs) > 0.01
    # NEST integrates its filters to this accuracy.
    assert ours == pytest.approx(theirs, rel=1e-6)


@pytest.mark.parametrize("lag", [-10, 10])
@pytest.mark.parametrize("rate", [10, 30, 50])
@pytest.mark.parametrize("step", [0.1, 0.02])
def test_clopath_synapse_given_samples_of_a_changing_voltage(rate, lag, step, request):
    if (step, lag, rate) == (0.1, 10, 10):
        reason = "Held samples overstate a decaying EPSP by 0.5 %, which is 1.2 % of this small net change."
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    pairs = np.round(30 + np.arange(5) * 1000 / rate, 1)
    ours, theirs = clopath_changes(step, pairs, [(80.0, pairs + lag)])
    assert ours == pytest.approx(theirs, rel=0.01)
