"""The weights of the chosen cells, as particles that stand for each pathway's distribution."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spikeplast.engine.adapter.blueprint import Connections
from spikeplast.forecasting.code import Floats, Indices
from spikeplast.forecasting.probe import Probe
from spikeplast.forecasting.sampling import Kind
from spikeplast.forecasting.slow import Slow

_MOST_CLASSES, _MOST_POOLS = 32, 8


@dataclass(frozen=True, eq=False)
class Cloud:
    """One slow variable in the cells of one kind. Every array has an entry for each particle.

    A cell's firing depends on the particles mainly through a few means: one for each slow variable, or
    for each of its pools of inputs. `mean_index` says to which of its cell's means a particle belongs.
    """

    slow: Slow
    items: Indices  # in the rebuilt part
    cell: Indices  # among the kind's rebuilt cells
    unit: Indices  # among its chosen cells
    origin: Indices  # a label that copies share, unless each has another stand-in for its source
    mean_index: Indices
    classes: list[Indices]  # a labelling by each trait
    low: Floats
    high: Floats
    total: Floats | None  # that normalisation holds, by cell
    multiplicative: bool
    is_weight: bool

    @cached_property
    def bundle(self) -> Indices:
        """A label for each of the means of each cell."""
        return np.unique(self.cell * (self.mean_index.max() + 1) + self.mean_index, return_inverse=True)[1]

    @cached_property
    def twins(self) -> Indices:
        """For each bundle, a label that it shares with its copies."""
        first = np.unique(self.bundle, return_index=True)[1]
        return self.unit[first] * (self.mean_index.max() + 1) + self.mean_index[first]

    def scale(self, w: Floats) -> float:
        """A typical size: that of the particles, but at least a twentieth of a range that they could fill."""
        size, span = float(np.sqrt(np.mean(w**2))), float(np.median(self.high - self.low))
        return max(size, span / 20 if span < np.inf and (size == 0 or span < 100 * size) else 0, 1e-300)

    def normalise(self, w: Floats) -> Floats:
        if self.total is None:
            return w
        # Weights that meet a bound leave a remainder, which the next rounds share among the others.
        for _ in range(4):
            sums, number = (np.bincount(self.cell, x, self.total.size) for x in (w, None))
            if self.multiplicative:
                w = w * np.divide(self.total, sums, np.ones(sums.size), where=sums != 0)[self.cell]
            else:
                w = w + ((self.total - sums) / np.maximum(number, 1))[self.cell]
            if (w == (w := np.clip(w, self.low, self.high))).all():
                break
        return w


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The rebuilt cells of one kind, with their clouds."""

    kind: Kind
    cells: Indices
    copies: int
    clouds: list[Cloud]
    width: int  # How many means each cell has.

    def means(self, values: list[Floats]) -> Floats:
        """By cell, for one array of values for each cloud."""
        sums = np.zeros(self.cells.size * self.width)
        for place, x in zip(self._places, values, strict=True):
            sums += np.bincount(place, x, sums.size)
        return sums.reshape(self.cells.size, self.width) / np.maximum(self.counts, 1)

    def over_copies(self, by_cell: Floats) -> Floats:
        """Each cell's entry replaced by the mean over the copies of that cell."""
        return np.repeat(self.kind.by_chosen(by_cell), self.copies, axis=0)

    @cached_property
    def counts(self) -> Indices:
        places = np.concatenate([np.zeros(0, int), *self._places])
        return np.bincount(places, minlength=self.cells.size * self.width).reshape(
            self.cells.size, self.width
        )

    @cached_property
    def _places(self) -> list[Indices]:
        return [cloud.cell * self.width + cloud.mean_index for cloud in self.clouds]


def ensemble_of(probe: Probe, kind: Kind) -> Ensemble:
    circuit, sample, cells = probe.circuit, probe.sample, probe.cells(kind)
    clouds, width = [], 0
    for slow in circuit.slow_in(kind.group):
        part, originals = slow.part, sample.originals(slow.part.name)
        if not originals.size:
            continue
        post = probe.ends[part.name][1] if isinstance(part, Connections) else np.arange(originals.size)
        if not (items := np.flatnonzero(np.isin(post, cells))).size:
            continue
        originals, cell = originals[items], np.searchsorted(cells, post[items])
        classes = _classes(probe, slow, originals)
        pools = [labels for labels in classes if kind.alike and labels.max() < _MOST_POOLS]
        pool = pools[0] if pools else np.zeros(items.size, int)
        stood_in = isinstance(part, Connections) and part.source in circuit.looped
        held = circuit.normalised.get(part.name)
        held = held if held and held.variable == slow.name else None
        clouds.append(
            Cloud(
                slow,
                items,
                cell,
                cell // sample.copies,
                items if stood_in else items // sample.copies,
                width + pool,
                classes,
                slow.low[originals],
                slow.high[originals],
                None if held is None else np.repeat(held.totals[kind.chosen], sample.copies),
                bool(held and held.multiplicative),
                slow is circuit.slow[part.name][0],
            )
        )
        width += int(pool.max()) + 1
    return Ensemble(kind, cells, sample.copies, clouds, width)


def start_values(probe: Probe, cloud: Cloud) -> Floats:
    slow = cloud.slow
    values = slow.part.values[slow.name][probe.sample.originals(slow.part.name)[cloud.items]]
    return cloud.normalise(np.clip(values.astype(float), cloud.low, cloud.high))


def _classes(probe: Probe, slow: Slow, originals: Indices) -> list[Indices]:
    """Synapses that differ in a trait, their own or their source's, may learn differently."""
    circuit, part = probe.circuit, slow.part
    if not isinstance(part, Connections):
        return []
    pre = part.pre[originals]
    traits: list[np.ndarray]
    if part.source in circuit.looped:
        traits = [np.isin(pre, kind.members) * 1.0 for kind in probe.looped if kind.group == part.source][1:]
    else:
        traits = [trait[pre] for trait in circuit.traits(circuit.plan.cells[part.source])]
    found: list[Indices] = []
    for trait in traits + [trait[originals] for trait in circuit.traits(part)]:
        if np.unique(trait).size > _MOST_CLASSES:
            trait = np.searchsorted(np.quantile(trait, np.arange(1, _MOST_CLASSES) / _MOST_CLASSES), trait)
        labels = np.unique(trait, return_inverse=True)[1]
        if labels.any() and not any(abs(np.corrcoef(labels, known)[0, 1]) > 0.999 for known in found):
            found.append(labels)
    return found
