"""Single cells that hear eight signals through excitation and plastic inhibition (Vogels et al. 2011)."""

from collections.abc import Sequence

import numpy as np
from brian2 import Clock, Hz, Network, linked_var, ms, psiemens
from numpy.typing import NDArray

from spikeplast._util.groups import NeuronGroup, Synapses
from spikeplast.models import vogels
from spikeplast.rules import Rule, connect

CHANNELS, EXCITATORY_PER_CHANNEL, INHIBITORY_PER_CHANNEL = 8, 100, 25
G_EXC, G_INH, W_START = 140 * psiemens, 350 * psiemens, 0.1
# The authors' code filters uniform noise at every 0.1 ms step. These are that signal's time and spread.
_SIGNAL = {"tau": 50 * ms, "background": 5 * Hz, "spread": 500 * Hz * np.sqrt(0.1 / 50 / 24) / 0.03}
_REDRAW = """
    signal = signal*exp(-dt/tau) + sqrt(1 - exp(-2*dt/tau))*randn()
    rate = background + spread*clip(signal, 0, inf)
"""


def excitatory_weights(rng: np.random.Generator) -> NDArray[np.float64]:
    """The fixed tuning, which peaks at the fifth channel."""
    channel = np.repeat(np.arange(1, CHANNELS + 1), EXCITATORY_PER_CHANNEL)
    return 0.3 + 1.1 / (1 + (channel - 5) ** 4) + rng.uniform(0, 0.1, channel.size)


def build(rules: Sequence[Rule], tuning: NDArray[np.float64]) -> Network:
    """One of the "cells" for each rule, all hearing the same "excitatory" and "inhibitory" trains.

    Cell k has the excitatory weights `tuning` and learns on the synapses "inhibition_k".
    """
    clock = Clock(vogels.DT)
    # The dt in the statements is that of their group, so the group needs the clock on which they run.
    signals = NeuronGroup(
        CHANNELS, "signal : 1\nrate : Hz", clock=Clock(1 * ms), namespace=_SIGNAL, name="signals"
    )
    signals.run_regularly(_REDRAW, name="signals_redraw")

    def trains(per_channel: int, name: str) -> NeuronGroup:
        group = NeuronGroup(
            CHANNELS * per_channel,
            "rate : Hz (linked)",
            threshold="rand() < rate*dt",
            refractory=5 * ms,
            clock=clock,
            namespace={},
            name=name,
        )
        group.rate = linked_var(signals, "rate", index=np.repeat(np.arange(CHANNELS), per_channel))
        return group

    excitatory = trains(EXCITATORY_PER_CHANNEL, "excitatory")
    inhibitory = trains(INHIBITORY_PER_CHANNEL, "inhibitory")
    cells = vogels.cells(len(rules), clock, "cells")
    excitation = Synapses(
        excitatory,
        cells,
        "g : siemens (constant)",
        on_pre="g_exc_post += g",
        clock=clock,
        namespace={},
        name="excitation",
    )
    sources, targets = np.divmod(np.arange(len(excitatory) * len(cells)), len(cells))
    excitation.connect(i=sources, j=targets)
    excitation.g = tuning[sources] * G_EXC
    inhibition = [
        connect(
            inhibitory,
            cells,
            rule,
            "g_inh",
            w0=W_START,
            gain=G_INH,
            i=np.arange(len(inhibitory)),
            j=k,
            name=f"inhibition_{k}",
        )
        for k, rule in enumerate(rules)
    ]
    return Network(signals, excitatory, inhibitory, cells, excitation, inhibition)
