import numpy as np
import pytest
from brian2 import Hz, StateMonitor, ms, second

from spikeplast.models import vogels_channels
from spikeplast.rules.vogels import VogelsRule


def test_the_signals_forget_in_the_authors_fifty_milliseconds(engine):
    network = vogels_channels.build([VogelsRule(eta=0.0, target_rate=5 * Hz)], np.ones(800))
    monitor = StateMonitor(network["signals"], "signal", record=True, dt=50 * ms)
    network.add(monitor)
    network.run(20 * second)

    x = monitor.signal[:]
    # There are 3,200 samples, so the correlation of neighbours has an error of 0.017.
    assert np.mean(x[:, 1:] * x[:, :-1]) / np.mean(x**2) == pytest.approx(np.exp(-1), abs=0.06)
