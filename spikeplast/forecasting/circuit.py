"""The network as a graph: its populations, what learns, and where the loops are."""

from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
from brian2.equations.equations import DIFFERENTIAL_EQUATION
from brian2.utils.stringtools import get_identifiers

from spikeplast.engine.adapter.blueprint import Blueprint, Cells, Connections, Part
from spikeplast.engine.expressions import Unsupported
from spikeplast.forecasting.code import (
    Floats,
    assignments,
    follows_the_clock,
    index_terms,
    owner_of,
    time_stamps,
    written,
)
from spikeplast.forecasting.slow import SLOWEST_TRACE, Slow, memory, slow_variables, unfollowed

LONGEST_PERIOD = 10.0  # seconds


class Normalised(NamedTuple):
    """The sum of `variable` is held at `totals[k]` over the synapses onto cell k."""

    variable: str
    multiplicative: bool
    totals: Floats


@dataclass(eq=False)
class Circuit:
    """A population is a group whose firing is forecast. All that lies upstream of one is its input."""

    plan: Blueprint
    normalised: dict[str, Normalised]

    def incoming(self, group: str) -> list[Connections]:
        return [c for c in self.plan.connections.values() if c.target == group]

    def outgoing(self, group: str) -> list[Connections]:
        return [c for c in self.connections if c.source == group]

    def feeding(self, group: str) -> set[str]:
        """The groups that act on this one directly."""
        parts: list[Part] = [self.plan.cells[group], *self.incoming(group)]
        linked = {link.group for part in parts for link in part.links.values()}
        return linked | {c.source for c in self.incoming(group)}

    def upstream(self, group: str) -> set[str]:
        found, new = set[str](), self.feeding(group)
        while new - found:
            found |= new
            new = {source for name in new for source in self.feeding(name)}
        return found

    @cached_property
    def looped(self) -> list[str]:
        """Groups that act on themselves, directly or through others. Their spikes get stand-ins."""
        return [name for name in self.plan.cells if name in self.upstream(name)]

    @cached_property
    def populations(self) -> list[str]:
        sources = {c.source for c in self.plan.connections.values()}

        def counts(cells: Cells) -> bool:
            incoming = self.incoming(cells.name)
            if cells.name in self.looped or any(slow_variables(self.plan, c) for c in incoming):
                return True
            integrates = any(eq.type == DIFFERENTIAL_EQUATION for eq in cells.equations.values())
            return "spike" in cells.events and integrates and (bool(incoming) or cells.name not in sources)

        return [name for name, cells in self.plan.cells.items() if counts(cells)]

    @cached_property
    def chained(self) -> bool:
        """Whether any population acts on one."""
        return any(self.upstream(name).intersection(self.populations) for name in self.populations)

    @cached_property
    def groups(self) -> list[Cells]:
        """The populations and their inputs, each after those that feed it, loops aside."""
        names = sorted({*self.populations}.union(*map(self.upstream, self.populations)))
        order = TopologicalSorter({name: sorted(self.feeding(name) - {*self.looped}) for name in names})
        return [self.plan.cells[name] for name in order.static_order()]

    @cached_property
    def connections(self) -> list[Connections]:
        return [c for cells in self.groups for c in self.incoming(cells.name)]

    @property
    def parts(self) -> list[Part]:
        return [*self.groups, *self.connections]

    @cached_property
    def slow(self) -> dict[str, list[Slow]]:
        """By part. A cell's variable that nothing else reads, such as a count of spikes, is left alone."""
        found = {c.name: slow_variables(self.plan, c) for c in self.connections}
        for name in self.populations:
            own = slow_variables(self.plan, self.plan.cells[name])
            found[name] = [slow for slow in own if self._is_read(name, slow.name)]
        return {name: variables for name, variables in found.items() if variables}

    def slow_names(self, part: Part) -> list[str]:
        return [slow.name for slow in self.slow.get(part.name, ())]

    def slow_in(self, group: str) -> list[Slow]:
        """The slow variables of a population's cells and of the synapses onto them."""
        names = [*(c.name for c in self.incoming(group)), group]
        return [slow for name in names for slow in self.slow.get(name, ())]

    @cached_property
    def stamps(self) -> set[str]:
        return time_stamps(self.plan)

    @cached_property
    def timed(self) -> list[str]:
        return [part.name for part in self.parts if follows_the_clock(part, self.stamps)]

    @cached_property
    def memory(self) -> float:
        """How long the cells and synapses take to forget a spike; 50 ms at the least."""
        return max(0.05, *(memory(part, self.slow_names(part)) for part in self.parts))

    @cached_property
    def period(self) -> float:
        """The longest step of any clock."""
        return max(dt for part in self.parts for dt in (part.dt, *(code.dt for code in part.regular)))

    @cached_property
    def _changing(self) -> set[tuple[str, str]]:
        return {entry for part in self.parts for entry in written(self.plan, part)}

    def traits(self, part: Part) -> list[Floats]:
        """What stays fixed and tells the members apart: pools, parameters and delays."""
        found: list[np.ndarray] = [link.index for link in part.links.values()]
        if isinstance(part, Connections):
            found += [pathway.delay for pathway in part.pathways]
        elif part.name not in self.populations:
            for c in self.incoming(part.name):
                if np.array_equal(np.sort(c.post), np.arange(part.size)):
                    found.append(c.pre[np.argsort(c.post)])
        found += [
            values
            for name, values in part.values.items()
            if part.equations[name].type != DIFFERENTIAL_EQUATION and (part.name, name) not in self._changing
        ]
        found += index_terms(part)
        if isinstance(part, Cells):
            spans = [(x.start, x.stop) for x in part.background] + [(x.start, x.stop) for x in part.regular]
            found += [np.isin(np.arange(part.size), np.arange(*span)) for span in dict.fromkeys(spans)]
            if part.playback is not None:
                found.append(np.bincount(part.playback[0], part.playback[1] + part.dt, part.size))
        return [np.asarray(values, float) for values in found if (values != values[0]).any()]

    def check(self) -> None:
        """Raise Unsupported for what single cells with frozen weights cannot stand for."""
        if not self.populations:
            raise Unsupported("it has neither cells that fire nor synapses that learn")
        for part in self.parts:
            self._check_part(part)
        for c in self.connections:
            self._check_connections(c)

    def _check_part(self, part: Part) -> None:
        if any(code.dt > LONGEST_PERIOD for code in part.regular):
            raise Unsupported(
                f"{part.name} has statements that run less often than every {LONGEST_PERIOD:g} s, which "
                "short looks at single cells would miss. Forecast the stretches between them one by one"
            )
        for slow in slow_variables(self.plan, part):
            if "shared" in part.equations[slow.name].flags:
                raise Unsupported(f"{part.name}.{slow.name} changes slowly and is shared by all members")
        for name in unfollowed(self.plan, part, self.slow_names(part)):
            if isinstance(part, Connections) or self._is_read(part.name, name):
                raise Unsupported(
                    f"{part.name}.{name} drifts or wanders for over {SLOWEST_TRACE:g} s, which short looks "
                    "would miss. Write it as a function of t, or play it from a TimedArray"
                )
        for name, link in part.links.items():
            if link.group in self.looped:
                raise Unsupported(f"{part.name}.{name} is linked to the recurrent group {link.group}")
        if isinstance(part, Cells) and part.playback is not None and not part.playback[2]:
            raise Unsupported(
                f"{part.name} plays back given spikes once, so its statistics say nothing about them. "
                "Give it a period, use random sources, or apply the rule to recorded spikes with replay"
            )

    def _check_connections(self, c: Connections) -> None:
        reads = sorted(
            name for name in c.identifiers() if name.endswith("_pre") and owner_of(self.plan, c, name)
        )
        writes = {a.target for code in c.statements() for a in assignments(code)} | c.equations.keys()
        if any(name.endswith("_pre") and owner_of(self.plan, c, name) for name in writes):
            raise Unsupported(f"{c.name} changes a variable of its presynaptic cells")
        if c.source in self.looped:
            if reads:
                raise Unsupported(
                    f"{c.name} reads {reads[0]} in a recurrent network, where only the spikes of presynaptic "
                    "cells are stood in for. Keep that variable on the synapses"
                )
            if any(p.side == "pre" and p.event != "spike" for p in c.pathways):
                raise Unsupported(f"{c.name} carries an event other than spikes round a loop")

    def _is_read(self, group: str, name: str) -> bool:
        cells = self.plan.cells[group]
        texts = [eq.expr.code for key, eq in cells.equations.items() if eq.expr is not None and key != name]
        texts += [code.text for code in cells.events.values()]
        texts += [a.value for code in cells.statements() for a in assignments(code) if a.target != name]
        outside = {owner_of(self.plan, c, used) for c in self.connections for used in c.identifiers()}
        outside |= {(link.group, link.variable) for part in self.parts for link in part.links.values()}
        return (group, name) in outside or any(name in get_identifiers(text) for text in texts)
