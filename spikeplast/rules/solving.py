"""Turns a typed rule into the statements that run: at spikes, between them and at every time step."""

import ast
from functools import lru_cache
from typing import Any, NamedTuple

import sympy
from brian2.parsing.sympytools import str_to_sympy, sympy_to_str
from brian2.units.fundamentalunits import Dimension

from spikeplast.errors import ParameterError
from spikeplast.rules.checking import Checked, Text, check
from spikeplast.rules.language import RANDOM, Equation, Statement, inline, lines, names_in, rename
from spikeplast.rules.linear import advanced
from spikeplast.rules.rule import Phase, Reading, change_weight, merge_phases, train_and_delay


class Solution(NamedTuple):
    """The answers to the methods of `Rule`. `exact` advances every linear equation by `elapsed`."""

    equations: str
    phases: tuple[Phase, ...]
    between: str
    flows: dict[str, str]
    stepped: str
    efficacy: str
    readings: dict[str, Reading]
    variables: dict[str, Dimension]
    exact: list[Statement]


@lru_cache(256)
def solve(text: Text, constants: tuple[tuple[str, Dimension], ...]) -> Solution:
    """The solution depends on the units of the constants, and not on their values."""
    rule = check(text, dict(constants))
    changing = {name: entry for name, entry in rule.variables.items() if entry.differential}
    state = {*rule.variables, *rule.readings, "w", "t", "xi"}
    rates = {name: str_to_sympy(entry.value) for name, entry in changing.items()}
    integral = _integral(rates, state) if "w" in changing else None
    solvable = {name for name in changing if _is_linear(rates[name], set(changing), state)}
    solvable -= {"w"} if integral else set()
    linear_part = {name: changing[name] for name in solvable if _uses(rates[name], state) <= solvable}
    solvable = {n for n in linear_part if advanced(changing[m] for m in _coupled({n}, linear_part))}
    stepped = _coupled(changing.keys() - solvable - ({"w"} if integral else set()), changing)
    for statement in rule.between:
        for name in sorted({statement.target, *statement.reads} & {*stepped, *rule.readings}):
            raise ParameterError(f"between cannot use {name}, which has no closed form between spikes.")

    # Brian2 advances a trace when a spike of the two neurons arrives. Any other use needs `between`.
    elsewhere = [*rule.between, *(s for side, code in rule.handlers.items() if _is_third(side) for s in code)]
    touched = {"w"}.union(*({statement.target, *statement.reads} for statement in elsewhere))
    carried = _coupled(touched & changing.keys(), changing) - stepped
    traces = changing.keys() - stepped - carried
    by_hand = {statement.target for statement in rule.between}
    between = [*rule.between, *advanced(changing[name] for name in carried & solvable)]
    if integral and "w" in carried:
        fading, steady = integral
        between = [Statement("w_to_come", "=", fading), *between]
        between.append(
            Statement("w", "+=", f"w_to_come - ({fading})" + f" + ({steady})*elapsed" * bool(steady))
        )

    # A step covers the time since the last one, during which a neuron's variable had its earlier value.
    held = {name: f"{name}_held" for name in rule.readings}
    earlier = {n: changing[n]._replace(value=rename(changing[n].value, held)) for n in stepped - {"w"}}
    step = _step({name: earlier.get(name, changing[name]) for name in sorted(stepped)}, rates, state)
    readings = rule.readings | {held[name]: r._replace(steps=1) for name, r in rule.readings.items()}
    used = names_in(lines([rule.efficacy, *step, *(s for code in rule.handlers.values() for s in code)]))

    return Solution(
        equations=lines(
            f"{entry} (event-driven)" if name in traces else entry._replace(value="", differential=False)
            for name, entry in rule.variables.items()
            if name != "w"
        ),
        phases=merge_phases(Phase(side, _bounded(code)) for side, code in _in_order(rule, text.ties)),
        between=_bounded(between),
        flows={name: changing[name].value for name in sorted((carried | stepped) - by_hand)},
        stepped=_bounded(step),
        efficacy=rule.efficacy,
        readings={name: reading for name, reading in readings.items() if name in used},
        variables={name: entry.dimensions for name, entry in rule.variables.items() if name != "w"},
        exact=advanced(changing[name] for name in solvable - stepped),
    )


def _is_third(side: str) -> bool:
    return train_and_delay(side)[0] not in ("pre", "post")


def _uses(value: Any, names: set[str]) -> set[str]:
    return {symbol.name for symbol in value.free_symbols} & names


def _is_linear(rate: Any, changing: set[str], state: set[str]) -> bool:
    used = _uses(rate, state)
    return used <= changing and not any(_uses(rate.diff(str_to_sympy(name)), state) for name in used)


def _coupled(names: set[str], changing: dict[str, Equation]) -> set[str]:
    """These variables, and all that their equations are tied to in either direction."""
    ties = [names_in(entry.value) & changing.keys() | {name} for name, entry in changing.items()]
    while more := set().union(*(tied for tied in ties if tied & names)) - names:
        names = names | more
    return names


def _integral(rates: dict[str, Any], state: set[str]) -> tuple[str, str] | None:
    """For dw/dt a polynomial in decaying traces: all the change that they will yet make, and a steady rate.

    A product of traces decays as one exponential, so its integral to infinity is its value over its rate.
    """
    traces = sorted(_uses(rates["w"], state))
    if not traces or not set(traces) <= rates.keys() - {"w"}:
        return None
    symbols = [str_to_sympy(name) for name in traces]
    decays = [sympy.cancel(-rates[name] / symbol) for name, symbol in zip(traces, symbols, strict=True)]
    if any(decay == 0 or _uses(decay, state) for decay in decays) or not rates["w"].is_polynomial(*symbols):
        return None
    fading = steady = sympy.S.Zero
    for powers, factor in sympy.Poly(rates["w"], *symbols, domain="EX").terms():
        rate = sum(power * decay for power, decay in zip(powers, decays, strict=True))
        if any(powers):
            fading += factor / rate * sympy.prod(map(pow, symbols, powers, strict=True))
        else:
            steady = factor
    return sympy_to_str(fading), sympy_to_str(steady) if steady != 0 else ""


def _step(stepped: dict[str, Equation], rates: dict[str, Any], state: set[str]) -> list[Statement]:
    """One step of exponential Euler, which is exact for a decay under constant input. w goes last."""
    changes = {}
    for name, entry in stepped.items():
        slope = rates[name].diff(str_to_sympy(name))
        span = "dt" if slope == 0 or _uses(slope, state) else f"dt*exprel(dt*({sympy_to_str(slope)}))"
        changes[name] = f"{span}*({inline(entry.value, {'xi': 'noise_of_step'})})"
    noisy = any("xi" in names_in(entry.value) for entry in stepped.values())
    weight = changes.pop("w", None)
    return [
        *[Statement("noise_of_step", "=", "randn()/sqrt(dt)")] * noisy,
        *(Statement(f"{name}_change_in_step", "=", change) for name, change in changes.items()),
        *(Statement(name, "+=", f"{name}_change_in_step") for name in changes),
        *([Statement("w", "+=", weight)] if weight else []),
    ]


def _in_order(rule: Checked, ties: str) -> list[tuple[str, list[Statement]]]:
    """To ignore a tie, the post spike raises its traces after the pre spike has read them."""
    others = dict(rule.handlers)
    pre, post = others.pop("pre", []), others.pop("post", [])
    first, last = ([], post) if ties == "potentiate" else (post, [])
    if ties == "ignore" and pre:
        raised_by_pre = {statement.target for statement in pre if statement[1:] != ("=", "0.0")}
        first, last = _put_off(post, rule.variables.keys() - raised_by_pre - {"w"}, set(rule.variables))
    return [("post", first), ("pre", pre), ("post", last), *others.items()]


def _put_off(code: list[Statement], own: set[str], variables: set[str]) -> tuple[list[Statement], ...]:
    """The same effect in two parts, of which the second has the changes to `own` that can wait."""
    temporaries = {statement.target for statement in code} - variables - {"w"}
    first: list[Statement] = []
    last: list[Statement] = []
    for statement in reversed(code):
        blocking = {later.target for later in first} | temporaries | RANDOM
        if statement.target in own and not (statement.reads | {statement.target}) & blocking:
            value = {statement.target: statement.result}
            first = [later._replace(value=inline(later.value, value)) for later in first]
            last.insert(0, statement)
        else:
            first.insert(0, statement)
    return first, last


def _bounded(code: list[Statement]) -> str:
    return lines(change_weight(weight_change(s)) if s.target == "w" else s for s in code)


def weight_change(statement: Statement) -> str:
    """What an assignment to w adds to it."""
    if statement.operator == "+=":
        return statement.value
    tree = first = ast.parse(statement.result, mode="eval").body
    outer = None
    while isinstance(first, ast.BinOp) and isinstance(first.op, ast.Add | ast.Sub):
        outer, first = first, first.left
    if outer is None or ast.unparse(first) != "w":
        return f"({statement.result}) - w"
    rest = outer.right if isinstance(outer.op, ast.Add) else _negated(outer.right)
    return ast.unparse(_with(tree, outer, rest))


def _negated(term: ast.expr) -> ast.expr:
    """The sign goes to the first factor, where Brian2 can fold it into the constants."""
    if isinstance(term, ast.BinOp) and isinstance(term.op, ast.Mult | ast.Div):
        return ast.BinOp(_negated(term.left), term.op, term.right)
    return ast.UnaryOp(ast.USub(), term)


def _with(tree: ast.expr, old: ast.expr, new: ast.expr) -> ast.expr:
    """A sum whose leftmost part `old` is replaced."""
    if tree is old or not isinstance(tree, ast.BinOp):
        return new
    return ast.BinOp(_with(tree.left, old, new), tree.op, tree.right)
