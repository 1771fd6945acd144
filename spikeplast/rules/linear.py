"""Closed forms for linear equations with constant coefficients."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from math import perm
from typing import Any

import sympy
from brian2 import Equations
from brian2.parsing.sympytools import str_to_sympy, sympy_to_str
from brian2.stateupdaters.base import UnsupportedEquationsException
from brian2.stateupdaters.exact import linear

from spikeplast.rules import language
from spikeplast.rules.language import Equation, Statement, lines, names_in, rename

Terms = dict[tuple[Any, int], Any]  # (rate, power): factor, for a sum of factor * t**power * exp(rate * t)


def advanced(system: Iterable[Equation]) -> list[Statement]:
    """Statements that advance the equations by `elapsed`; none if they oscillate or have no resting point."""
    equations = {entry.name: entry for entry in system}
    feeding = {name: sorted(names_in(e.value) & equations.keys() - {name}) for name, e in equations.items()}
    try:
        order = list(TopologicalSorter(feeding).static_order())
    except CycleError:
        return _by_matrix_exponential(lines(sorted(map(str, equations.values()))))
    # Where traces feed one another in a chain, this is many times as fast as SymPy's matrix exponential.
    solved: dict[str, Terms] = {}
    for name in order:
        rate = str_to_sympy(equations[name].value)
        slopes = {other: sympy.cancel(rate.diff(str_to_sympy(other))) for other in (name, *feeding[name])}
        if slopes[name] == 0:
            return []
        forcing = [
            ((sympy.S.Zero, 0), rate.xreplace({str_to_sympy(other): sympy.S.Zero for other in slopes}))
        ]
        forcing += [(key, slopes[other] * x) for other in feeding[name] for key, x in solved[other].items()]
        solved[name] = _driven(str_to_sympy(name), slopes[name], forcing)
    code = [f"{name}_after_elapsed = {_text(solved[name])}" for name in sorted(solved)]
    code += [f"{name} = {name}_after_elapsed" for name in sorted(solved)]
    return language.statements("The solution", lines(code))


def _driven(start: Any, own: Any, forcing: list[tuple[tuple[Any, int], Any]]) -> Terms:
    """The solution of dx/dt = own*x + forcing, by variation of constants."""
    found: Terms = defaultdict(int, {(own, 0): start})
    for (rate, power), factor in forcing:
        if (gap := sympy.cancel(rate - own)) == 0:
            found[own, power + 1] += factor / (power + 1)
            continue
        parts = [factor * (-1) ** k * perm(power, k) / gap ** (k + 1) for k in range(power + 1)]
        for k, part in enumerate(parts):
            found[rate, power - k] += part
        found[own, 0] -= parts[-1]
    return found


def _text(terms: Terms) -> str:
    t = str_to_sympy("elapsed")
    return sympy_to_str(
        sympy.Add(*(x * t**power * sympy.exp(rate * t) for (rate, power), x in terms.items()))
    )


@lru_cache(256)
def _by_matrix_exponential(text: str) -> list[Statement]:
    try:
        code = language.statements("The solution", linear(Equations(text), {}))
    except UnsupportedEquationsException:
        return []
    names = {s.target: f"{s.target[1:]}_after_elapsed" for s in code if s.target[0] == "_"}
    return language.statements("The solution", rename(lines(code), names | {"dt": "elapsed"}))
