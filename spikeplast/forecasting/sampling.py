"""Sorts each population's cells into kinds, and chooses the few that will stand for each."""

import zlib
from dataclasses import dataclass
from functools import reduce

import numpy as np
from brian2.equations.equations import DIFFERENTIAL_EQUATION

from spikeplast.engine.adapter.blueprint import Cells
from spikeplast.forecasting.circuit import Circuit
from spikeplast.forecasting.code import Floats, Indices

_MOST_KINDS = 16
_RECURRENT_CELLS, _OTHER_CELLS, _FEWEST_CELLS = 200, 32, 16
_SYNAPSES = 8000  # that learn in the copies of a kind
WORK, _SOURCE_WORK = 5e6, 0.15  # of one look at a kind, and of a source's time step, in updates of a cell


@dataclass(frozen=True, eq=False)
class Kind:
    """Cells of one group. If they are `alike`, one stands for all; otherwise each `chosen` one for itself."""

    group: str
    members: Indices
    chosen: Indices
    alike: bool
    scores: Floats  # how each chosen cell differs from the mean member, with a column for each respect

    def shares(self, selected: Indices) -> Floats:
        """For how many of the `selected` cells of the group each chosen cell stands."""
        inside = np.ones(1) if self.alike else np.isin(self.chosen, selected).astype(float)
        return inside * np.isin(self.members, selected).sum() / max(inside.sum(), 1)

    def by_chosen(self, by_copy: Floats) -> Floats:
        """The mean over the copies of each chosen cell."""
        return by_copy.reshape(self.chosen.size, len(by_copy) // self.chosen.size, *by_copy.shape[1:]).mean(1)

    def choice_error(self, rates: Floats, noise: float, luck: Floats) -> float:
        """The variance by which the mean of the chosen cells' `rates` misses that of all members.

        Each rate has the variance `noise` from being measured, which is not counted here. `luck` has a
        column for each pathway from stand-ins, with how much faster than the average a cell's sources fire.
        """
        if (number := rates.size) < 2:
            return 0.0

        def fit(*columns: Floats) -> tuple[float, float]:
            design = np.column_stack([np.ones(number), *columns])[:, : max(number // 3, 1)]
            factors, _, rank, _ = np.linalg.lstsq(design, rates, rcond=1e-6)
            return factors[0], max(((rates - design @ factors) ** 2).sum() / (number - rank) - noise, 0)

        # The choice balances the scores, and the deal of the stand-ins balances the luck. Of what these
        # explain, only the imbalance is an error.
        typical, unexplained = fit(self.scores, luck)
        # The real cells have other luck, so even a choice of all of them would miss.
        real = fit(self.scores)[1] if luck.size else -unexplained
        return float((rates.mean() - typical) ** 2 + unexplained / number + real / self.members.size)


@dataclass(frozen=True, eq=False)
class Sample:
    """The members of each part that are built again, each of them `copies` times."""

    kinds: list[Kind]
    kept: dict[str, Indices]
    copies: int

    def originals(self, part: str) -> Indices:
        return np.repeat(self.kept[part], self.copies)

    def locate(self, group: str, originals: Indices) -> Indices:
        """Where those members are in the rebuilt group: all copies of the first, then of the next."""
        first = np.searchsorted(self.kept[group], originals) * self.copies
        return (first[:, None] + np.arange(self.copies)).ravel()


def choose(circuit: Circuit, effort: float, rng: np.random.Generator) -> Sample:
    needed = {cells.name: np.zeros(cells.size, bool) for cells in circuit.groups}
    kinds: list[Kind] = []
    kept: dict[str, Indices] = {}
    for cells in reversed(circuit.groups):
        wanted = needed[cells.name]
        if cells.name in circuit.populations:
            kinds[:0] = own = _kinds(circuit, cells, wanted.copy(), effort, rng)
            wanted[np.concatenate([kind.chosen for kind in own])] = True
        kept[cells.name] = np.flatnonzero(wanted)
        for c in circuit.incoming(cells.name):
            kept[c.name] = np.flatnonzero(wanted[c.post])
            if c.source not in circuit.looped:
                needed[c.source][c.pre[kept[c.name]]] = True
        for part in (cells, *circuit.incoming(cells.name)):
            for link in part.links.values():
                needed[link.group][link.index[kept[part.name]]] = True
    return Sample(kinds, kept, _copies(circuit, kinds, kept))


def upkeep(circuit: Circuit, kept: dict[str, Indices]) -> float:
    """The rough cost of one copy for one second, spikes aside, in updates of a cell."""
    work = 0.0
    for part in circuit.parts:
        stepped = [eq for eq in part.equations.values() if "event-driven" not in eq.flags]
        if part.name in circuit.populations or any(eq.type == DIFFERENTIAL_EQUATION for eq in stepped):
            work += kept[part.name].size / part.dt
        elif part.links or part.name in circuit.timed:
            work += _SOURCE_WORK * kept[part.name].size / part.dt
        work += sum(kept[part.name].size / code.dt for code in part.regular)
    return work


def _copies(circuit: Circuit, kinds: list[Kind], kept: dict[str, Indices]) -> int:
    if not all(kind.alike for kind in kinds):
        return int(np.clip(_OTHER_CELLS * 2 // max(kind.chosen.size for kind in kinds), 1, 8))
    learning = sum(kept[name].size for name in circuit.slow) / len(kinds)
    wanted = _SYNAPSES / max(learning, 1) / np.sqrt(len(kinds))
    return int(np.clip(min(wanted, WORK / 4 / (upkeep(circuit, kept) + 1)), 4 if len(kinds) < 3 else 2, 64))


def _kinds(
    circuit: Circuit, cells: Cells, required: np.ndarray, effort: float, rng: np.random.Generator
) -> list[Kind]:
    name, incoming = cells.name, circuit.incoming(cells.name)
    degrees = [np.bincount(c.post, minlength=cells.size) for c in incoming]
    starts = _start_means(circuit, cells)
    recurrent = bool(circuit.upstream(name) & {*circuit.looped})
    if not recurrent and not required.any():
        colour = _colour(circuit, cells)
        # Start weights drawn at random give every cell a slightly different mean.
        distinct = [mean for mean in starts if mean.std() > 0.05 * abs(mean.mean())]
        # The squares set the variance of the input, so the cell that stands for all must be typical in both.
        moments = starts + _start_means(circuit, cells, power=2)
        for columns, most in ((starts, 4), (distinct, _MOST_KINDS)):
            if len(alike := _split([colour, *columns])) <= most:
                return [
                    Kind(name, x, x[_balanced(_scores(x, moments), 1, rng)], True, np.zeros((1, 0)))
                    for x in alike
                ]

    traits = circuit.traits(cells)
    roles = [degree > 0 for degree in degrees] + [trait for trait in traits if np.unique(trait).size <= 4]
    if name in circuit.looped:
        roles += [np.bincount(c.pre, minlength=cells.size) > 0 for c in circuit.outgoing(name)]
    # Sparse wiring leaves a few cells without any synapse of some pathway. They are not a kind of their own.
    roles = [_span(role) if role.dtype == bool else role for role in roles]
    affordable = 6 * _SYNAPSES / max(sum(degrees, np.zeros(1)).mean(), 1)
    number = max(min(_RECURRENT_CELLS, affordable) if recurrent else _OTHER_CELLS, _OTHER_CELLS) * effort
    kinds = []
    for members in _split([np.zeros(cells.size), *roles]):
        scores = _scores(members, degrees + traits + starts)
        scores = np.r_[scores, (scores**2 - scores.var(axis=1, keepdims=True)) / 4]
        places = _balanced(scores, max(round(number), _FEWEST_CELLS), rng)
        places = np.union1d(places, np.flatnonzero(required[members]))
        varying = scores[scores.std(axis=1) > 1e-3]
        kinds.append(Kind(name, members, members[places], False, varying[:, places].T))
    return kinds


def _span(flags: np.ndarray) -> np.ndarray:
    """True from the first flag to the last, if most in between are."""
    inside = np.maximum.accumulate(flags) & np.maximum.accumulate(flags[::-1])[::-1]
    return inside if flags.sum() > 0.9 * inside.sum() else flags


def _split(columns: list[np.ndarray]) -> list[Indices]:
    """The members that agree in every column, in the order of their first."""
    _, first, label = np.unique(_mix(columns), return_index=True, return_inverse=True)
    groups = np.split(np.argsort(label, kind="stable"), np.cumsum(np.bincount(label))[:-1])
    return [groups[k] for k in np.argsort(first)]


def _mix(columns: list[np.ndarray]) -> np.ndarray:
    """A hash of each row. Sums of hashes compare sets of synapses regardless of their order."""

    def stir(state: np.ndarray, column: np.ndarray) -> np.ndarray:
        bits = column if column.dtype == np.uint64 else column.astype(np.float32).view(np.uint32)
        state = (state ^ bits) * np.uint64(0x9E3779B97F4A7C15)
        return (state ^ (state >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)

    return reduce(stir, columns, np.ones(len(columns[0]), np.uint64))


def _colour(circuit: Circuit, cells: Cells) -> np.ndarray:
    """Equal for cells that have equal traits and equal synapses from sources of equal colour."""
    colour = _mix([np.zeros(cells.size), *circuit.traits(cells)])
    for c in circuit.incoming(cells.name):
        label = np.full(c.size, zlib.crc32(c.name.encode()), np.uint64)
        source = _colour(circuit, circuit.plan.cells[c.source])[c.pre]
        np.add.at(colour, c.post, _mix([label, source, *circuit.traits(c)]))
    return colour


def _start_means(circuit: Circuit, cells: Cells, power: int = 1) -> list[Floats]:
    means = []
    for slow in circuit.slow_in(cells.name):
        cell = getattr(slow.part, "post", np.arange(cells.size))
        total, number = (
            np.bincount(cell, x, cells.size) for x in (slow.part.values[slow.name] ** power, None)
        )
        means.append(total / np.maximum(number, 1))
    return means


def _scores(members: Indices, columns: list[np.ndarray]) -> Floats:
    """A row for each column, in SDs from the members' mean."""
    values = np.reshape([column[members] for column in columns], (-1, members.size)).astype(float)
    centre = values.mean(axis=1, keepdims=True)
    # Differences of rounding must not count as much as real ones.
    return (values - centre) / (values.std(axis=1, keepdims=True) + 1e-9 * abs(centre) + 1e-300)


def _balanced(scores: Floats, number: int, rng: np.random.Generator) -> Indices:
    """Of many random samples of places, the one whose mean scores lie closest to zero."""
    if number >= (size := scores.shape[1]):
        return np.arange(size)
    trials = np.array([rng.choice(size, number, replace=False) for _ in range(500)])
    return np.sort(trials[(scores[:, trials].mean(axis=2) ** 2).sum(axis=0).argmin()])
