"""Outside its assumptions the forecast names the cause."""

import numpy as np
import pytest
from brian2 import Hz, NetworkOperation, NeuronGroup, SpikeGeneratorGroup, Synapses, ms, mV, second
from small_networks import driven, listening, sparse

from spikeplast import compare, forecast, inputs, load_rule, normalise
from spikeplast.errors import TheoryError
from spikeplast.forecasting.making import read

pytestmark = pytest.mark.usefixtures("engine")


def with_callback():
    network = driven()
    network.add(NetworkOperation(lambda: None, name="meddler"))
    return network


def with_common_signal():
    network, signal = sparse(), inputs.oscillating(1000, 10 * Hz, 5 * Hz, 8 * Hz, name="rhythm")
    synapses = Synapses(signal, network["cells"], on_pre="v += mV")
    synapses.connect(j="i")
    network.add(signal, synapses)
    return network


def with_returned_connections():
    network = sparse()
    forth, cells = network["excitation"], network["cells"]
    both = Synapses(cells[:800], cells[:800], on_pre="v += mV")
    i, j = (x[forth.j[:] < 800] for x in (forth.i[:], forth.j[:]))
    both.connect(i=np.r_[i, j], j=np.r_[j, i])
    network.add(both)
    forth.active = False
    return network


def with_outgoing_sums():
    network = listening("song")
    normalise(network["synapses"], 0.2, 1 * second, side="outgoing")
    return network


def with_changing_input(equation="x : 1", statements=""):
    sources = NeuronGroup(400, equation, threshold="rand() < (10 + x)*Hz*dt", method="euler", name="sources")
    if statements:
        sources.run_regularly(statements, dt=10 * ms)
    return listening("song", sources=sources)


def with_rare_statements():
    network = driven()
    network["synapses"].run_regularly("w *= 0.5", dt=60 * second)
    return network


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (with_callback, "meddler is a callback"),
        (lambda: sparse(inputs=200, where="i // 200 == j // 200"), "excitation are structured"),
        (lambda: sparse(inputs=200, where="abs(i - j) < 60"), "excitation are structured"),
        (with_returned_connections, "are returned"),
        (lambda: sparse(size=200, inputs=100), "of their inputs in common"),
        (with_common_signal, "rhythm brings a common signal"),
        (with_outgoing_sums, "outgoing sums"),
        (lambda: with_changing_input("dx/dt = 0.1/second : 1"), "sources.x drifts or wanders"),
        (lambda: with_changing_input("dx/dt = -x/(9*second) + xi/second**0.5 : 1"), "x drifts or wanders"),
        (lambda: with_changing_input(statements="x += 0.001"), "sources.x drifts or wanders"),
        (lambda: with_changing_input(statements="x = 0.999*x + 0.1*randn()"), "x drifts or wanders"),
        (with_rare_statements, "less often than every 10 s"),
        (lambda: listening("song", sources=SpikeGeneratorGroup(2, [0], [1] * ms)), "plays back given spikes"),
    ],
)
def test_what_single_cells_cannot_stand_for_is_refused(build, cause):
    with pytest.raises(TheoryError, match=cause):
        forecast(build(), 100 * second)


@pytest.mark.parametrize(
    "written",
    [
        {"equation": "dx/dt = -x/(500*ms) + xi/second**0.5 : 1"},
        {"statements": "kick = 0.1*randn(); x = exp(-0.02)*x + kick"},
    ],
)
def test_looks_outlast_an_input_that_wanders_for_half_a_second(written):
    circuit, _ = read(with_changing_input(**written), {}, 1.0, 0)
    assert circuit.memory == pytest.approx(0.5, rel=1e-4)


def test_large_steps_are_marked_as_fast_learning_and_give_no_number():
    network = listening(load_rule("song").replace(a_plus=0.5, a_minus=0.525), w0=0.5)
    foreseen = forecast(network, 20 * second, effort=0.05)

    assert "fast learning: a single spike" in str(foreseen)
    assert (
        np.isnan(foreseen.rate("cell", [5, 10] * second)).all()
        and np.isnan(foreseen.course("synapses")[1]).all()
    )
    with pytest.raises(TheoryError, match="fast learning"):
        foreseen.weights("synapses")
    assert 0 < foreseen.weights("synapses", anyway=True).mean < 1
    with pytest.raises(TheoryError, match="nothing to compare"):
        compare(network, 20 * second, effort=0.05)


def test_weights_pressed_against_a_bound_are_marked_but_the_rate_is_not():
    foreseen = forecast(listening(load_rule("song").replace(a_minus=0), w0=0.9), 50 * second, effort=0.05)

    assert "pressed against a bound" in str(foreseen) and not foreseen.holds(50 * second, weights=True)
    assert foreseen.rate("cell") / Hz == pytest.approx(20, rel=0.2)


def test_weights_that_grow_without_bound_are_named():
    with pytest.raises(TheoryError, match="run away"):
        forecast(driven("w *= 1.5"), 1000 * second, effort=0.01)


def test_cells_that_fire_like_clocks_are_marked_as_synchronous():
    foreseen = forecast(sparse(inhibition=1, drive=4), 1 * second, effort=0.2)

    assert not foreseen.holds(1 * second) and "synchrony: the cells of cells fire like clocks" in str(
        foreseen
    )


@pytest.mark.slow
@pytest.mark.parametrize(("delay", "rings"), [(0.1 * ms, False), (4 * ms, True)])
def test_strong_inhibition_is_marked_as_synchronous_only_if_it_comes_late(delay, rings):
    """Brunel 2000: delayed inhibition makes irregular cells oscillate together."""
    network = sparse(size=4000, inhibition=8, drive=4, delay=delay, inputs=400, step=0.3 * mV)

    assert ("would oscillate together" in str(forecast(network, 1 * second))) == rings
