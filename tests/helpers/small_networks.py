"""Small networks for the forecast's tests."""

from brian2 import Hz, Network, NeuronGroup, PoissonGroup, PoissonInput, Synapses, ms, mV

from spikeplast import connect
from spikeplast.models.wiring import fixed_synapses


def listening(rule, post_rate=20 * Hz, pre_rate=10 * Hz, w0=0.2, sources=None):
    """A cell that fires at random whatever its 400 synapses do, so that the textbook theory is exact."""
    sources = PoissonGroup(400, pre_rate, name="sources") if sources is None else sources
    cell = PoissonGroup(1, post_rate, name="cell")
    return Network(sources, cell, connect(sources, cell, rule, None, w0=w0, name="synapses"))


def sparse(size=1000, inhibition=6, drive=1.0, delay=0.5 * ms, inputs=50, where=None, step=0.6 * mV):
    """Brunel's network of excitatory and inhibitory cells, with its threshold drive as the unit."""
    model = "dv/dt = -v/(20*ms) : volt (unless refractory)"
    cells = NeuronGroup(
        size, model, threshold="v > 20*mV", reset="v = 10*mV", refractory=2 * ms, method="exact", name="cells"
    )
    cells.v = "20*mV*rand()"
    n = size * 4 // 5
    wired = {"p": inputs / n, "delay": delay}
    return Network(
        cells,
        fixed_synapses(cells[:n], cells, "v", step, "excitation", where=where, **wired),
        fixed_synapses(cells[n:], cells, "v", -inhibition * step, "inhibition", **wired),
        PoissonInput(cells, "v", 1000, drive * mV / step * Hz, step),
    )


def unlike():
    """Unconnected cells, each of which hears another random fifth of sources with widely differing rates."""
    sources = PoissonGroup(500, "-20*Hz*log((i + 0.5)/500)", name="sources")
    model = "dv/dt = -v/(20*ms) : volt"
    cells = NeuronGroup(300, model, threshold="v > 20*mV", reset="v = 0*mV", method="exact", name="cells")
    return Network(
        sources, cells, fixed_synapses(sources, cells, "v", 0.5 * mV, "input", p=0.2, delay=0 * ms)
    )


def driven(on_pre="v += w", model="w : 1", **more):
    """A leaky cell with 50 inputs through hand-written synapses."""
    sources = PoissonGroup(50, 20 * Hz, name="sources")
    cell = NeuronGroup(
        1, "dv/dt = -v/(10*ms) : 1", threshold="v > 1", reset="v = 0", method="exact", name="cell"
    )
    synapses = Synapses(sources, cell, model, on_pre=on_pre, name="synapses", **more)
    synapses.connect()
    synapses.w = 0.1
    return Network(sources, cell, synapses)
