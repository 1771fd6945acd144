"""Assemblies are silenced by plastic inhibition, yet recalled from a partial cue.

First the network of Vogels et al. 2011 is balanced. In the arm "embedded", as in their figure 4, two
assemblies are then written into the weights. In four more arms the triplet rule has to learn them from
stimuli, A before B (blocked) or in turn (interleaved), with or without plastic inhibition. All arms have
the same connections and stimuli. Each is tested after its first stage, its second and a rest, with
learning paused and on cues that training never showed.

Excitation learns during stimuli, and inhibition in the waits between them. The paper waits an hour; here
inhibition learns `speedup` times faster and waits are that much shorter. The triplet rule is not the
published fit. It potentiates only where the postsynaptic rate passes `threshold` and the presynaptic rate
passes a quarter of that, since the cells that two patterns share would otherwise bind them into one.

No reduction covers cells that split into assemblies, so the checks are bounds. They see effects of a
factor of two, and no smaller error.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr
from brian2 import Hz, Quantity, ms, nS, second
from numpy.typing import NDArray

from spikeplast.models import vogels
from spikeplast.models.assemblies import SLOT, STRENGTH, Layout, Timetable, build
from spikeplast.protocol import Arrays, Comparison, Run, Runner, dataset, labelled, main, parameter
from spikeplast.protocols.figures.memory import draw as draw
from spikeplast.protocols.shared import recall
from spikeplast.recording.tally import Tally
from spikeplast.rules import EquationRule, Rule, load_rule
from spikeplast.rules.vogels import VogelsRule

SUBJECT = "memory"

ARMS = ("embedded", "blocked", "interleaved", "blocked, unregulated", "interleaved, unregulated")
TESTS = ("first stage", "second stage", "rest")
SHOWN_SHARE, TRAINING_DRIVE, PRESENTATION = 0.75, 100 * nS, 200 * ms
# Starting near balance spares the runaway, which balanced-network shows.
FIRST_INHIBITION = 1.0


@dataclass(frozen=True)
class Parameters:
    cells: int = parameter(8000, "excitatory cells; a quarter as many inhibit", quick=1920, at_least=800)
    overlap: float = parameter(
        64 / 784, "share of a pattern's cells that the other has too", sign="non-negative", at_most=0.5
    )
    target: Quantity = parameter(3 * Hz, "target rate of the inhibitory rule", at_most=20 * Hz)
    settle: Quantity = parameter(3600 * second, "length of a wait, at the paper's learning rate")
    speedup: float = parameter(20.0, "factor on the paper's learning rate; 1 gives the original", quick=150.0)
    presentations: int = parameter(6, "presentations of each pattern", at_least=2)
    threshold: Quantity = parameter(80 * Hz, "postsynaptic rate above which the triplet rule potentiates")
    cues: int = parameter(5, "cues for each pattern in each test", quick=2)


def excitatory_rule(threshold: Quantity) -> Rule:
    """The minimal triplet rule, less a heterosynaptic term: a burst weakens the synapses that were quiet."""
    fit = load_rule("triplet-visual-minimal")
    return EquationRule(
        "dx/dt = -x/tau_plus : 1\ndy/dt = -y/tau_minus : 1\ndy_slow/dt = -y_slow/tau_y : 1",
        on_pre="w -= a3_plus*depression*y\nx += 1",
        on_post="w += a3_plus*y_slow*(x - x_needed)\ny += 1\ny_slow += 1",
        w_min=1.0,
        w_max=STRENGTH,
        depression=float(fit.tau_plus * fit.tau_y * threshold / fit.tau_minus),
        x_needed=float(fit.tau_plus * threshold / 4),
        **{name: getattr(fit, name) for name in ("a3_plus", "tau_plus", "tau_minus", "tau_y")},
    )


def plan(
    p: Parameters, arm: str, test: recall.RecallTest, stimuli: NDArray[np.int64]
) -> tuple[Timetable, list[slice]]:
    """An arm's timetable, and the bins of its tests."""
    timetable, tests = Timetable(p.cells), []
    # Nothing learns while an unregulated network waits, so it need not wait long.
    wait = min(p.settle / p.speedup, 2 * second) if "unregulated" in arm else p.settle / p.speedup
    order = stimuli.swapaxes(0, 1) if arm.startswith("interleaved") else stimuli
    nothing = stimuli[0, :0]
    stages = [nothing, nothing] if arm == "embedded" else list(order.reshape(stimuli.shape))
    for number, stage in enumerate([*stages, nothing]):
        for cells in stage:
            timetable.drive(cells, TRAINING_DRIVE, PRESENTATION, learning=True)
            timetable.wait(wait / (2 * len(stage)), learning=True)
        # Embedded assemblies are first seen before inhibition has answered them.
        if arm != "embedded" or number:
            timetable.wait(wait / 2 if len(stage) else wait, learning=True)
        tests.append(test.add_to(timetable))
    return timetable, tests


def simulate(
    run: Run,
    test: recall.RecallTest,
    timetable: Timetable,
    rules: tuple[Rule, Rule],
    inhibition: NDArray[np.float64] | float,
    embedded: bool,
) -> Arrays:
    network = build(test.layout, timetable, rules[0], inhibition, rules[1], embedded)
    tally = Tally(network["excitatory"], test.pools(), recall.BIN, "tally")
    network.add(tally)
    run(network, timetable.now)
    among = network["among_patterns"]
    own = [test.layout.own(pattern) for pattern in (0, 1)]
    strength = [
        [among.w[:][np.isin(among.i[:], pre) & np.isin(among.j[:], post)].mean() for post in own]
        for pre in own
    ]
    return {
        "rates": tally.rates()[1].astype(np.float32),
        "inhibition": network["i_to_e"].w[:],
        "strength": np.array(strength),
    }


def compute(p: Parameters, runner: Runner) -> xr.Dataset:
    layout = Layout.of(p.cells, p.overlap)
    test = recall.RecallTest.draw(layout, p.cues, runner.rng)
    stimuli = np.array(
        [
            [recall.subset(cells, SHOWN_SHARE, runner.rng) for _ in range(p.presentations)]
            for cells in layout.patterns
        ]
    )
    regulation = VogelsRule(eta=vogels.PAPER_ETA * p.speedup, target_rate=p.target, w_max=vogels.W_MAX)
    triplet = excitatory_rule(p.threshold)
    fixed = triplet.replace(a3_plus=0.0)

    timetable = Timetable(p.cells)
    timetable.wait(2 * p.settle / p.speedup, learning=True)
    bins = test.add_to(timetable)
    # One stream gives every arm the same connections, so the balanced weights carry over.
    balanced = runner.simulate(
        simulate, test, timetable, (regulation, fixed), FIRST_INHIBITION, False, label="balancing", stream=0
    )
    naive = test.score(balanced["rates"][:, bins])

    scores, strengths, courses = [], [], []
    for arm in ARMS:
        timetable, tests = plan(p, arm, test, stimuli)
        rules = (
            regulation.replace(eta=0.0) if "unregulated" in arm else regulation,
            fixed if arm == "embedded" else triplet,
        )
        found = runner.simulate(
            simulate, test, timetable, rules, balanced["inhibition"], arm == "embedded", label=arm, stream=0
        )
        scores.append([naive, *(test.score(found["rates"][:, bins]) for bins in tests)])
        strengths.append(found["strength"])
        courses.append(coarse(found["rates"][: len(recall.POOLS)], timetable, tests))
    return collect(scores, strengths, courses)


def coarse(rates: NDArray[np.float64], timetable: Timetable, tests: list[slice]) -> xr.Dataset:
    """The rates in bins of 100 ms, and the share of each bin that went to training and to tests."""
    training = timetable.arrays()["training"].values.repeat(round(SLOT / recall.BIN))[: rates.shape[1]]
    testing = np.isin(np.arange(rates.shape[1]), np.r_[*tests]).astype(float)
    fine = dataset(
        {
            "course": (("pool", "time"), rates * Hz),
            "training": ("time", training),
            "testing": ("time", testing),
        },
        {"pool": list(recall.POOLS), "time": (np.arange(rates.shape[1]) + 0.5) * recall.BIN},
    )
    return fine.coarsen(time=round(100 * ms / recall.BIN), boundary="trim").mean()


def collect(
    scores: list[list[Arrays]], strengths: list[NDArray[np.float64]], courses: list[xr.Dataset]
) -> xr.Dataset:
    kinds = {
        "spontaneous": (["pool"], Hz),
        "recall": (["pattern"], Hz),
        "baseline": (["pattern"], Hz),
        "margin": (["pattern"], Hz),
        "latency": (["pattern"], second),
        "response": (["perturbation", "lag"], Hz),
        "extra_spikes": (["perturbation"], 1),
        "recovery": (["perturbation"], second),
    }
    data = dataset(
        {
            name: (
                ["arm", "test", *dims],
                np.array([[score[name] for score in arm] for arm in scores]) * unit,
            )
            for name, (dims, unit) in kinds.items()
        },
        {
            "arm": list(ARMS),
            "test": ["naive", *TESTS],
            "pool": list(recall.POOLS),
            "pattern": ["A", "B"],
            "perturbation": list(recall.PERTURBATIONS),
        },
    )
    data["lag"] = labelled("lag", (np.arange(data.sizes["lag"]) + 0.5) * recall.BIN)
    data = data.merge(xr.concat(courses, "arm", join="outer"))
    within, across = (np.diagonal(w, axis1=1, axis2=2) for w in (strengths, np.flip(strengths, axis=2)))
    data["strength"] = labelled(("arm", "pattern"), within)
    data["crosstalk"] = labelled(("arm", "pattern"), across)
    # A pattern is acquired in the stage that ends its training, and retention is what a rest leaves of that.
    early = data.arm.str.startswith("blocked") & (data.pattern == "A")
    acquired = data[["margin", "latency"]].sel(test=xr.where(early, *TESTS[:2])).drop_vars("test")
    data["acquisition"] = acquired.margin
    # What was never recalled cannot be retained.
    recalled = acquired.margin.where(acquired.latency.notnull() & (acquired.margin > 0))
    data["retention"] = labelled(("arm", "pattern"), data.margin.sel(test=TESTS[2]) / recalled)
    return data


def compare(p: Parameters, data: xr.Dataset) -> list[Comparison]:
    source = "The effects of Vogels et al. 2011, figure 4, each taken as a factor of at least two."
    at_least, at_most = (partial(bound, source=source) for bound in (Comparison.at_least, Comparison.at_most))
    loudness = data.spontaneous.sel(pool=["A", "B"]).max("pool") / data.spontaneous.sel(pool="control")
    selective, embedded = recall.selectivity(data), {"arm": ARMS[0]}
    found = [
        at_most("naive: selectivity of recall", selective.sel(embedded).sel(test="naive").max(), 2),
        at_least("embedded: new assemblies over control cells", loudness.sel(embedded).sel(test=TESTS[0]), 2),
    ]
    for arm in ARMS:
        rested, own = {"arm": arm, "test": "rest"}, data.sel(arm=arm)
        bound = at_least if "unregulated" in arm else at_most
        found.append(bound(f"{arm}: assemblies over control cells after the rest", loudness.sel(rested), 2))
        if "unregulated" in arm:
            continue
        for pattern, value in zip("AB", selective.sel(rested).values, strict=True):
            found.append(at_least(f"{arm}: selectivity of the recall of {pattern}", value, 2))
        if arm != "embedded":
            growth = (own.crosstalk - 1).max() / (own.strength - 1).min()
            found.append(at_least(f"{arm}: retention of A", own.retention.sel(pattern="A"), 0.5))
            found.append(at_most(f"{arm}: growth between patterns over that within", growth, 0.5))
    return found


if __name__ == "__main__":
    main(__file__)
