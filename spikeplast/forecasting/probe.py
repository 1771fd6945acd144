"""Runs the chosen cells side by side, unconnected and with frozen weights, and counts what happens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import brian2
import numpy as np
from brian2 import Network, SpikeMonitor, second
from brian2.equations.equations import DIFFERENTIAL_EQUATION

from spikeplast.engine.adapter.blueprint import play
from spikeplast.forecasting.circuit import Circuit
from spikeplast.forecasting.code import Floats, Indices
from spikeplast.forecasting.rebuilding import SHIFT, SHIFT_STEPS, Rebuilt
from spikeplast.forecasting.sampling import Kind, Sample, upkeep
from spikeplast.forecasting.slow import Slow, tally
from spikeplast.forecasting.trains import StandIns, Trains

_STEP_WORK = 10  # of a time step, in updates of a cell


@dataclass(frozen=True)
class Schedule:
    """The cells settle, and are then watched for one `length` from each of the `times` of the network."""

    settling: float
    length: float
    times: Floats
    seed: int

    @property
    def total(self) -> float:
        return self.settling + self.length * len(self.times)


@dataclass(frozen=True)
class Look:
    """Each array has a row for each stretch that was watched, and is per second."""

    rates: dict[str, Floats]  # of each member, by group
    arriving: dict[str, Floats]  # of each synapse's source, by synapses
    changes: dict[Slow, Floats]
    traces: dict[str, list[Floats]]  # the changes of the fast variables of synapses that learn
    inputs: list[Trains]  # for each looped kind
    outputs: dict[Kind, Trains]


class Probe:
    def __init__(self, circuit: Circuit, sample: Sample, rng: np.random.Generator) -> None:
        self.circuit, self.sample = circuit, sample
        self.looped = [k for k in sample.kinds if k.group in circuit.looped and self._most_inputs(k)]
        self.stand_ins = [
            StandIns(kind.chosen.size * sample.copies, self._most_inputs(kind), rng) for kind in self.looped
        ]
        sizes, self._first = dict.fromkeys(circuit.looped, 0), []
        for kind, sources in zip(self.looped, self.stand_ins, strict=True):
            self._first.append(sizes[kind.group])
            sizes[kind.group] += sources.size
        self._built = built = Rebuilt(circuit, sample, {k: n for k, n in sizes.items() if n}, self._wiring())
        self.ends = built.ends
        self._slow = [slow for name in built.objects for slow in circuit.slow.get(name, ())]
        self._traces = {
            c.name: sorted(
                {key for key, eq in c.equations.items() if eq.type == DIFFERENTIAL_EQUATION}
                - {*circuit.slow_names(c)}
            )
            for c in circuit.connections
            if c.name in circuit.slow and c.name in built.objects
        }
        self._monitors = {
            cells.name: SpikeMonitor(
                built.objects[cells.name],
                record=cells.name in circuit.populations,
                name=f"count_{cells.name}",
            )
            for cells in circuit.groups
            if cells.name in built.objects and ("spike" in cells.events or cells.playback is not None)
        }
        everything = built.objects.values(), built.sources.values(), built.others, self._monitors.values()
        self._network = Network(*map(list, everything), name="probe_network")
        self._network.schedule, self._network.t_ = circuit.plan.schedule, circuit.plan.time
        self._network.run(0 * second, namespace={})
        self._events = 0.0

    def cells(self, kind: Kind) -> Indices:
        return self.sample.locate(kind.group, kind.chosen)

    @property
    def work(self) -> float:
        """The rough cost of one simulated second, in updates of a cell, at the rates last seen."""
        stepping = _STEP_WORK / min(part.dt for part in self.circuit.parts)
        return self._events + stepping + self.sample.copies * upkeep(self.circuit, self.sample.kept)

    def look(
        self, values: Mapping[Slow, Floats], schedule: Schedule, inputs: Sequence[Trains], again: bool = False
    ) -> Look:
        """With `again` and the same seed it repeats the last look, to differ from it by the weights alone."""
        (self._network.restore if again else self._network.store)()
        for slow, held in values.items():
            self._built.objects[slow.part.name].variables[slow.name].set_value(held)
        brian2.seed(schedule.seed)
        self._play([trains.within(0, schedule.total) for trains in inputs])
        self._run(schedule.settling, schedule.times[0] - schedule.settling)
        start, seen = self._network.t_, {name: int(m.num_spikes) for name, m in self._monitors.items()}
        totals = [self._totals()]
        for time in schedule.times:
            self._run(schedule.length, time)
            totals.append(self._totals())
        found = {key: np.diff([row[key] for row in totals], axis=0) / schedule.length for key in totals[0]}
        rates = {name: found[name] for name in self._monitors}
        inputs = [trains.within(schedule.settling, schedule.total) for trains in inputs]
        arriving = self._arriving(rates, inputs, schedule)
        self._events = sum(x.mean(axis=0).sum() for x in arriving.values()) + sum(
            rates[c.target].mean(axis=0)[self.ends[c.name][1]].sum()
            for c in self.circuit.connections
            if c.name in self.ends and c.target in rates and any(p.side == "post" for p in c.pathways)
        )
        outputs = {k: self._fired(k, seen[k.group], start) for k in self.sample.kinds if k.group in seen}
        traces = {name: [found[name, key] for key in keys] for name, keys in self._traces.items()}
        return Look(rates, arriving, {slow: found[slow] for slow in self._slow}, traces, inputs, outputs)

    def luck(self, kind: Kind, look: Look) -> Floats:
        """By chosen cell and pathway from stand-ins: the excess of its sources' rates over their average."""
        cells, found = self.cells(kind), []
        for c in self.circuit.incoming(kind.group):
            if c.source in self.circuit.looped and c.name in look.arriving:
                rates = look.arriving[c.name].mean(axis=0)
                excess = np.bincount(self.ends[c.name][1], rates - rates.mean(), cells.max() + 1)[cells]
                found.append(kind.by_chosen(excess))
        return np.reshape(found, (-1, kind.chosen.size)).T

    def _run(self, duration: float, network_time: float) -> None:
        for name in self._built.objects.keys() & self.circuit.timed:
            built = self._built.objects[name]
            steps = round((max(network_time, 0) - self._network.t_) / float(built.clock.dt_))
            built.variables[SHIFT].set_value(steps * float(built.clock.dt_))
            built.variables[SHIFT_STEPS].set_value(steps)
        self._network.run(duration * second, namespace={})

    def _totals(self) -> dict[Any, Floats]:
        objects = self._built.objects
        found: dict[Any, Floats] = {name: m.count[:] + 0.0 for name, m in self._monitors.items()}
        for slow in self._slow:
            found[slow] = objects[slow.part.name].variables[tally(slow.name)].get_value() + 0.0
        for name, keys in self._traces.items():
            found |= {(name, key): objects[name].variables[key].get_value() + 0.0 for key in keys}
        return found

    def _most_inputs(self, kind: Kind) -> int:
        """The most synapses that any chosen cell has from this kind in one pathway."""
        counts = [0]
        for c in self.circuit.outgoing(kind.group):
            kept = self.sample.kept[c.name]
            counts.append(int(np.bincount(c.post[kept][np.isin(c.pre[kept], kind.members)]).max(initial=0)))
        return max(counts)

    def _wiring(self) -> dict[str, Indices]:
        wiring: dict[str, Indices] = {}
        for kind, sources, first in zip(self.looped, self.stand_ins, self._first, strict=True):
            for c in self.circuit.outgoing(kind.group):
                post = self.sample.locate(c.target, c.post[self.sample.kept[c.name]])
                own = np.isin(c.pre[self.sample.originals(c.name)], kind.members)
                wiring.setdefault(c.name, np.zeros(post.size, int))[own] = first + sources.wire(post[own])
        return wiring

    def _gathered(self, group: str, inputs: Sequence[Trains]) -> tuple[Indices, Floats]:
        own = [(t, n) for t, n, k in zip(inputs, self._first, self.looped, strict=True) if k.group == group]
        return np.concatenate([t.index + n for t, n in own]), np.concatenate([t.time for t, _ in own])

    def _play(self, inputs: Sequence[Trains]) -> None:
        for name, sources in self._built.sources.items():
            (index, time), dt = self._gathered(name, inputs), float(sources.clock.dt_)
            code = np.sort((time / dt).astype(np.int64) * len(sources) + index)
            step, index = np.divmod(code[np.diff(code, prepend=-1) > 0], len(sources))
            play(sources, index, round(self._network.t_ / dt) + step)

    def _arriving(
        self, rates: Mapping[str, Floats], inputs: Sequence[Trains], schedule: Schedule
    ) -> dict[str, Floats]:
        sent, folds = dict(rates), len(schedule.times)
        for name, sources in self._built.sources.items():
            index, time = self._gathered(name, inputs)
            place = np.minimum(time / schedule.length, folds - 1).astype(int) * len(sources) + index
            sent[name] = (
                np.bincount(place, minlength=folds * len(sources)).reshape(folds, -1) / schedule.length
            )
        return {
            c.name: sent[c.source][:, self.ends[c.name][0]]
            for c in self.circuit.connections
            if c.name in self.ends and c.source in sent
        }

    def _fired(self, kind: Kind, seen: int, start: float) -> Trains:
        monitor, cells = self._monitors[kind.group], self.cells(kind)
        index, time = (monitor.variables[name].get_value()[seen:] for name in ("i", "t"))
        own = np.isin(index, cells)
        return Trains(np.searchsorted(cells, index[own]), time[own] - start, self._network.t_ - start)
