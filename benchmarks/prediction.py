"""How long `predict` takes, from the rule to its stationary distribution: python benchmarks/prediction.py

The first call of each includes whatever it must compile; clear the cache to see that at its worst.
"""

from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from time import perf_counter

from brian2 import Hz, ms, second

from spikeplast import EquationRule, load_rule, predict
from spikeplast.errors import TheoryError
from spikeplast.rates.prediction import Drive
from spikeplast.rules.sliding import SlidingTripletRule

TRACES = "dx/dt = (z - x)/tau : 1\ndz/dt = -z/tau : 1\ndy/dt = -y/tau : 1"


def sliding_and_pair():
    return SlidingTripletRule(target_rate=3 * Hz, tau_detector=1 * second, w_max=1.0) + load_rule(
        "multiplicative"
    )


def typed(gain):
    on_pre, on_post = "w -= 0.002*w*y; z += 1", f"w += 0.004*(1 - w)*{gain}; y += 1"
    return EquationRule(TRACES, on_pre, on_post, tau=20 * ms, w_max=1)


# Each rule is made inside the timing, since that is when its equations are solved.
CASES = {
    "pair": (lambda: "multiplicative", {}),
    "pair, driven": (lambda: "multiplicative", {"drive": Drive(gain=0.1, latency=5 * ms)}),
    "triplet on a grid": (lambda: "triplet-visual", {"dt": 0.1 * ms}),
    "sliding threshold + pair": (sliding_and_pair, {}),
    "reward": (lambda: "reward", {"trains": {"reward": 1 * Hz}}),
    "cube of an alpha trace": (lambda: typed("x**3"), {}),
    "tanh of an alpha trace": (lambda: typed("tanh(x)"), {}),
    "calcium": (lambda: "calcium-cortex", {}),
}


def measure(name):
    make, options = CASES[name]
    seconds = []
    for _ in range(2):
        start = perf_counter()
        theory = predict(make(), 5 * Hz, 10 * Hz, **options)
        with suppress(TheoryError):
            theory.stationary()
        seconds.append(perf_counter() - start)
    kind = "exact" if theory.exact else "estimated"
    return f"{name:26} {kind:10} first {seconds[0]:6.3f} s, again {seconds[1]:6.3f} s"


if __name__ == "__main__":
    # A new process for each case, so that none gains from those before it.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        print(*pool.map(measure, CASES), sep="\n")
