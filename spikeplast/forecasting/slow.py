"""Which variables learn, and the code that holds them still while it adds up their changes.

A variable is slow if every statement changes it from its present value, and it does not relax by
itself within two seconds. Weights are slow, and so are the sensors of homeostatic rules.
"""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import ceil
from typing import Any

import numpy as np
from brian2.equations.equations import DIFFERENTIAL_EQUATION
from brian2.utils.stringtools import get_identifiers

from spikeplast.engine.adapter.blueprint import Blueprint, Part
from spikeplast.engine.expressions import Unsupported
from spikeplast.forecasting.code import Floats, assignments, evaluate, expanded, owner_of, written

SLOWEST_TRACE = 2.0  # seconds
_DRAWS = 200


@dataclass(frozen=True, eq=False)
class Slow:
    """A slow variable, with the bounds to which statements clip it, for each member."""

    part: Part
    name: str
    low: Floats
    high: Floats


def tally(name: str) -> str:
    """The variable that adds up the changes to `name`."""
    return f"probe_{name}_change"


def slow_variables(plan: Blueprint, part: Part) -> list[Slow]:
    """Those that reach another part come first."""
    passed_on = {name for target, used in _updates(part) for name in used if target not in part.equations}
    names = [name for name in _lasting(plan, part) if not part.equations[name].stochastic_variables]
    names.sort(key=lambda name: (name != "w", name not in passed_on))
    return [Slow(part, name, *_bounds(plan, part, name)) for name in names]


def unfollowed(plan: Blueprint, part: Part, slow: Collection[str]) -> list[str]:
    """The variables that keep their past for longer than a look lasts, and yet are not held still."""
    others = (name for name in _lasting(plan, part) if name not in slow)
    return [name for name in others if _fading(part, name) * SLOWEST_TRACE < 1]


def _lasting(plan: Blueprint, part: Part) -> Iterator[str]:
    outside = {
        entry for other in plan.connections.values() if other is not part for entry in written(plan, other)
    }
    outside |= {(part.name, entry.variable) for entry in getattr(part, "background", ())}
    updates = list(_updates(part))
    for name, values in part.values.items():
        own = [used for target, used in updates if target == name]
        if (part.name, name) in outside or values.dtype.kind != "f":
            continue
        if (any("t" in used for used in own) and _decays_by_hand(part, name)) or any(
            name not in used for used in own
        ):
            continue
        integrated = part.equations[name].type == DIFFERENTIAL_EQUATION
        if relaxation(part, name) * SLOWEST_TRACE < 1 if integrated else own:
            yield name


def relaxation(part: Part, name: str) -> float:
    """The rate at which a differential equation pulls its variable back, at the present state."""
    text = expanded(part, part.equations[name].expr.code)
    if name not in get_identifiers(text):
        return 0.0
    unknown = [n for n in get_identifiers(text) if n in part.links or n.endswith(("_pre", "_post"))]
    unknown += part.equations[name].stochastic_variables
    state = {n: 0.0 for n in unknown if n not in part.namespace} | part.values
    nudge = _nudge(part, name)
    before, after = (evaluate(part, text, state | {name: state[name] + shift}) for shift in (0, nudge))
    if before is None or after is None:
        return np.inf
    return float(np.nan_to_num(np.median(abs(after - before)) / nudge, nan=np.inf))


def memory(part: Part, slow: Collection[str]) -> float:
    """The longest time constant among the part's variables that are not slow."""
    rates = [_fading(part, name) for name in part.values if name not in slow]
    return max((1 / rate for rate in rates if rate * SLOWEST_TRACE >= 1), default=0.0)


def _fading(part: Part, name: str) -> float:
    """The rate at which a variable forgets its value, by its equation and by regular statements."""
    rate = relaxation(part, name) if part.equations[name].type == DIFFERENTIAL_EQUATION else 0.0
    for code in part.regular:
        if any(target == name for target, _ in assignments(code.text)):
            kept = abs(_kept(part, code.text, name))
            rate += -np.log(kept) / code.dt if kept else np.inf
    return rate


def _kept(part: Part, statements: str, name: str) -> float:
    """The mean share of a small change in a variable that outlasts the statements; 0 if unknown."""
    nudge, ends = _nudge(part, name), []
    for shift, seed in product((0, nudge), range(ceil(_DRAWS / part.size))):
        draw = np.random.default_rng(seed)
        state: dict[str, Any] = dict.fromkeys(part.links, 0.0) | part.values
        state |= {"rand": partial(draw.random, part.size), "randn": partial(draw.standard_normal, part.size)}
        state[name] = state[name] + shift
        for target, value in assignments(statements):
            state[target] = np.nan if (found := evaluate(part, value, state)) is None else found
        ends.append(np.mean(state[name]))
    before, after = np.reshape(ends, (2, -1)).mean(axis=1)
    return float(np.nan_to_num((after - before) / nudge))


def _nudge(part: Part, name: str) -> float:
    return float(1e-6 * (np.abs(part.values[name]).max() or 1e-3))


def held_still(statements: str, slow: Collection[str]) -> str:
    """The same statements, leaving each slow variable as it was. Its tally ignores the bounds."""
    lines, changed = [], []
    for target, value in assignments(statements):
        if target in slow:
            changed.append(target)
            free, *bounds = _clipped(value) or [value]
            wanted = f"probe_new_{len(changed)}"
            lines += [f"{wanted} = {free}", f"{tally(target)} += {wanted} - {target}"]
            value = f"clip({wanted}, {', '.join(bounds)})" if bounds else wanted
        lines.append(f"{target} = {value}")
    names = dict.fromkeys(changed)
    before, after = [f"probe_{n}_old = {n}" for n in names], [f"{n} = probe_{n}_old" for n in names]
    return "\n".join(before + lines + after) if changed else statements


def _updates(part: Part) -> Iterator[tuple[str, set[str]]]:
    """Each statement's target, and what its value is made from once temporaries are traced back."""
    for code in part.statements():
        temporaries: dict[str, set[str]] = {}
        for target, value in assignments(code):
            names = get_identifiers(expanded(part, value))
            used = {source for name in names for source in temporaries.get(name, {name})}
            if target not in part.equations:
                temporaries[target] = used
            yield target, used


def _clipped(value: str) -> list[str] | None:
    match ast.parse(value.strip(), mode="eval").body:
        case ast.Call(func=ast.Name(id="clip"), args=arguments):
            return [ast.unparse(argument) for argument in arguments]
    return None


def _decays_by_hand(part: Part, name: str) -> bool:
    """Of a variable whose statements read the time. A weight is clipped, or only has amounts added to it."""
    values = [a.value for code in part.statements() for a in assignments(code) if a.target == name]
    steps = [re.fullmatch(rf"{name}\s*[+-](.*)", value.strip()) for value in values]
    added = all(step and name not in get_identifiers(step[1]) for step in steps)
    return not (name == "w" or added or _clips(part, name))


def _clips(part: Part, name: str) -> set[tuple[str, ...]]:
    every = (entry for code in part.statements() for entry in assignments(code))
    return {tuple(found[1:]) for target, value in every if target == name and (found := _clipped(value))}


def _bounds(plan: Blueprint, part: Part, name: str) -> tuple[Floats, Floats]:
    changing = written(plan, part)
    fixed = {key: value for key, value in part.values.items() if owner_of(plan, part, key) not in changing}
    low, high = np.broadcast_to(-np.inf, part.size), np.broadcast_to(np.inf, part.size)
    for texts in _clips(part, name):
        lowest, highest = (evaluate(part, text, fixed) for text in texts)
        if lowest is None or highest is None:
            raise Unsupported(f"the bounds of {part.name}.{name}, {' and '.join(texts)}, are not constants")
        low, high = np.maximum(low, lowest), np.minimum(high, highest)
    return low, high
