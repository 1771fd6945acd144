"""Each protocol notices an error of 15 %, on the spiking side alone, in each parameter of its theory.

A row gives the protocol, how its spiking side is spoiled, and the options of a run with the power to
see it. A row with a larger error belongs to a protocol whose description states that size.
"""

from dataclasses import dataclass, field

import circuit_spoiling as circuit
import pytest
from spoiling import Spoiler, constant, rule_parameter, surprises, variable

import spikeplast

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class Row:
    protocol: str
    spoiler: Spoiler
    options: dict = field(default_factory=dict)
    factor: float = 1.15
    seen_in: str = ""  # Part of the name of the comparisons that must notice it.


LOBES = ("a_plus", "a_minus", "tau_plus", "tau_minus")
REWARD = {"cells": 200, "duration": "20s", "baselines": "0Hz,20Hz"}
CALCIUM = {"lags": 3, "frequencies": "20Hz", "background_rates": "4Hz", "duration": "40s", "dt": "0.5ms"}
COMPETITION = {"input_rates": "20Hz", "duration": "100s", "start": 0.3, "effort": 0.2}
SELECTION = {"correlation_times": "20ms", "duration": "200s"}
SYMMETRY = {"exponents": "0.25", "duration": "1000s"}

TWO_CELLS = {"targets": "5Hz,20Hz", "duration": "120s", "effort": 0.25}
FEW_CELLS = {"cells": 5, "duration": "30s", "calibration": "20s"}
ONE_STEP = {"ratios": 1, "repeats": 12, "duration": "30s"}

ROWS = [
    # Pair and triplet STDP
    *(Row("window", constant(name), {"lags": 5, "pairings": 2}) for name in LOBES),
    *(
        Row("triplet", constant(name), {"dt": "0.5ms"})
        for name in ("a2_plus", "a3_plus", "a2_minus", "a3_minus", "tau_plus", "tau_minus", "tau_x", "tau_y")
    ),
    *(Row("pairing-schemes", constant(name), {"rates": "40Hz", "duration": "20s"}) for name in LOBES),
    *(
        Row("weight-distributions", constant(name), {"rule": "multiplicative", "synapses": 400})
        for name in LOBES
    ),
    Row("weight-distributions", constant("mu"), {"rule": "power-law", "synapses": 400}),
    Row("weight-distributions", constant("sigma"), {"rule": "log", "synapses": 10_000}, factor=1.5),
    *(
        Row("rate-normalisation", constant(name), {"input_rates": "15Hz", "duration": "60s", "repeats": 40})
        for name in (*LOBES, "a_in", "a_out", "gain")
    ),
    #
    # Reward, calcium and voltage
    *(
        Row("reward", constant(name), REWARD)
        for name in (*LOBES, "tau_eligibility", "tau_reward", "reward_size", "baseline")
    ),
    *(
        Row("calcium", constant(name), CALCIUM)
        for name in (
            "tau_calcium",
            "c_pre",
            "c_post",
            "theta_d",
            "theta_p",
            "gamma_d",
            "gamma_p",
            "sigma",
            "tau",
        )
    ),
    Row("calcium", rule_parameter("delay_pre", "models.paired_recording"), CALCIUM, factor=1.5),
    *(
        Row("voltage", constant(name), {"rates": "50Hz"})
        for name in ("a_ltd", "a_ltp", "theta_minus", "theta_plus", "tau_x", "tau_minus", "tau_plus")
    ),
    Row("voltage", rule_parameter("filter_delay", "models.clopath"), {"rates": "50Hz"}),
    #
    # Competition between inputs
    *(
        Row("competition", constant(name), COMPETITION)
        for name in (*LOBES, "gain", "tau_syn", "v_threshold", "v_reset", "V_REST", "E_IN")
    ),
    Row("competition", constant("tau_m"), COMPETITION, factor=1.5),
    *(Row("input-selection", constant(name), SELECTION) for name in LOBES),
    *(Row("input-selection", constant(name), SELECTION, factor=1.3) for name in ("gain", "tau_syn")),
    Row("input-selection", constant("tau_m"), SELECTION, factor=2),
    *(Row("symmetry-breaking", constant(name), SYMMETRY) for name in LOBES),
    Row("symmetry-breaking", constant("mu"), SYMMETRY, factor=1.5),
    Row("symmetry-breaking", constant("gain", within="neuron"), SYMMETRY, factor=1.5),
    #
    # Hebb and Oja
    Row("hebb-oja", constant("centre"), {"dimensions": 4, "small_pools": 40, "runs": 8}),
    Row("hebb-oja", constant("per_input"), {"dimensions": 4, "small_pools": 40, "runs": 8}),
    Row("hebb-oja", constant("learning_step"), {"dimensions": 4, "small_pools": 40}, factor=1.3),
    Row("hebb-oja", constant("per_output"), {"dimensions": 4, "small_pools": 40}, factor=1.3),
    Row("oja-tracking", constant("centre"), {"gaps": 3, "tracking_etas": "0.015Hz"}),
    Row("oja-tracking", constant("learning_step"), {"gaps": 3, "tracking_etas": "0.015Hz"}, factor=1.5),
    Row("constraints", constant("learning_step"), factor=0.5),
    Row("recurrent-stability", constant("jump"), {"weights": 0.8, "eta": "1ms"}),
    Row("recurrent-stability", constant("tau"), {"weights": 0.8, "eta": "1ms"}),
    Row("recurrent-stability", constant("ceiling"), {"weights": 0.2, "eta": "1ms"}),
    Row("recurrent-stability", constant("per_pair"), {"weights": 0.2}, factor=1.25),
    #
    # Inhibition, homeostasis and memory
    Row("balanced-network", constant("vogels_alpha"), factor=0.85),
    Row("balanced-network", constant("vogels_eta")),
    Row("balanced-network", constant("vogels_tau")),
    *(
        Row("detailed-balance", constant(name), TWO_CELLS, seen_in="bystanders")
        for name in ("vogels_alpha", "vogels_eta", "vogels_tau")
    ),
    Row("detailed-balance", constant("gain", within="inhibition"), factor=4 / 3, seen_in="by channel"),
    *(
        Row("detector-speed", constant(name))
        for name in ("a_minus_per_count", "a3_plus", "tau_plus", "tau_minus", "tau_y", "tau_detector")
    ),
    Row("synaptic-scaling", constant("scaling_proportional"), FEW_CELLS),
    Row("synaptic-scaling", constant("scaling_target"), FEW_CELLS),
    Row("synaptic-scaling", constant("scaling_uptake"), FEW_CELLS, factor=0.5),
    Row("integral-control", constant("vogels_eta"), ONE_STEP),
    Row("integral-control", constant("vogels_alpha"), ONE_STEP),
    Row("integral-control", constant("excitation"), ONE_STEP),
    Row("integral-control", constant("tau"), ONE_STEP),
    Row("integral-control", constant("sensor"), ONE_STEP, factor=1.5),
    Row("integral-control", variable("recurrence", "cells"), ONE_STEP, factor=0.85),
    Row("integral-control", variable("integrator", "cells"), ONE_STEP, factor=1.5),
    #
    # Forgetting
    Row("forgetting", constant("eta")),
    Row("forgetting", constant("gain", within="neurons"), {"overlaps": 0, "runs": 8}),
    Row("forgetting", constant("scaling_target"), {"overlaps": 0, "runs": 8}),
    Row("forgetting", constant("scaling_proportional"), {"overlaps": 0}),
    Row("forgetting", constant("scaling_uptake"), {"overlaps": 0}, factor=0.5),
    #
    # Predictive coding
    *(Row("predictive-inference", circuit.precision(*levels)) for levels in ([0], [1], [2], [0, 1, 2])),
    Row("predictive-inference", circuit.tau()),
    Row("predictive-inference", circuit.WEIGHTS),
    Row("predictive-inference", circuit.ERROR_CURRENT, factor=2),
    *(Row("predictive-interventions", circuit.precision(level)) for level in range(3)),
    Row("predictive-interventions", circuit.tau()),
    Row("predictive-interventions", circuit.PRIOR),
    *(Row("predictive-learning", circuit.precision(level)) for level in range(2)),
    Row("predictive-learning", constant("learning_rate")),
    Row("predictive-learning", constant("weight_decay")),
    Row("repetition-suppression", circuit.precision(0)),
    Row("repetition-suppression", circuit.tau()),
    Row("repetition-suppression", circuit.CHANCES),
    Row("repetition-suppression", constant("adaptation")),
    Row("repetition-suppression", constant("tau_adaptation")),
    *(Row("sensorimotor-mismatch", circuit.precision(level)) for level in range(2)),
    *(Row("sensorimotor-mismatch", circuit.tau(levels)) for levels in (1, 2)),
]
# test_project.py runs the plain quick forms.
SETTINGS = {f"{row.protocol}-{row.options}": row for row in ROWS if row.options}


@pytest.mark.parametrize("row", SETTINGS.values(), ids=lambda row: row.protocol)
def test_the_right_model_passes_under_the_same_options(row):
    result = spikeplast.run(row.protocol, quick=True, progress=False, **row.options)
    assert result.comparisons and not surprises(result.comparisons), result


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.protocol}-{row.spoiler.name}")
def test_a_wrong_spiking_model_is_noticed(row, monkeypatch):
    row.spoiler.apply(monkeypatch, row.factor)
    result = spikeplast.run(row.protocol, quick=True, progress=False, **row.options)
    assert any(row.seen_in in name for name in surprises(result.comparisons)), result
