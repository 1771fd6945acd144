import numpy as np
import pytest
from brian2.units.fundamentalunits import DIMENSIONLESS
from scipy.linalg import expm

from spikeplast.rules.language import Equation, evaluate
from spikeplast.rules.linear import advanced


def system(**rates):
    return [Equation(name, DIMENSIONLESS, rate, True) for name, rate in rates.items()]


def after(equations, values):
    values = dict(values)
    for statement in advanced(equations):
        values[statement.target] = evaluate(statement.value, values)
    return [values[entry.name] for entry in equations]


@pytest.mark.parametrize("seed", range(12))
def test_a_chain_of_traces_follows_the_matrix_exponential(seed):
    rng, names, taus = np.random.default_rng(seed), "uzxy", {"fast": 0.7, "slow": 1.9}
    # Four traces share two time constants, so that powers of time appear.
    own, feeding = rng.choice(list(taus), 4), np.tril(rng.integers(-2, 3, (4, 4)), -1)
    rests, start = rng.integers(-1, 2, 4), rng.normal(size=4)
    rates = {
        name: f"({rest} - {name} {''.join(f' + {row[j]}*{names[j]}' for j in range(k))})/{tau}"
        for k, (name, rest, row, tau) in enumerate(zip(names, rests, feeding, own, strict=True))
    }
    matrix = np.c_[feeding - np.eye(4), rests] / np.array([taus[tau] for tau in own])[:, None]
    expected = expm(1.3 * np.r_[matrix, np.zeros((1, 5))]) @ [*start, 1]

    found = after(system(**rates), taus | dict(zip(names, start, strict=True)) | {"elapsed": 1.3})
    assert found == pytest.approx(expected[:4], abs=1e-11)


def test_traces_that_feed_each_other_are_solved_too():
    found = after(
        system(x="(y - 2*x)/tau", y="(x - 2*y)/tau"), {"x": 1.0, "y": 0.0, "tau": 2.0, "elapsed": 1.0}
    )
    assert found == pytest.approx(expm(np.array([[-2, 1], [1, -2]]) / 2)[:, 0], abs=1e-12)


@pytest.mark.parametrize("rates", [{"x": "y/tau", "y": "-y/tau"}, {"x": "y/tau", "y": "-x/tau"}])
def test_an_integral_or_an_oscillation_is_left_to_be_stepped(rates):
    assert advanced(system(**rates)) == []
