"""Loops over neurons, over all synapses and over events."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

from spikeplast.engine import status
from spikeplast.engine.emit.blocks import BlockWriter
from spikeplast.engine.emit.writer import Writer
from spikeplast.engine.ir import FIRED, TERM, Array, Generator, Lottery, OnEvents, Sum, Threshold, Update
from spikeplast.engine.rows import extent

_DENSE = 0.2  # Above this probability, a number for each source costs less than the gaps.


def update(out: Writer, step: Update) -> str:
    with _over_items(out, step, []) as block:
        block.each()
    return block.end()


@contextmanager
def _over_items(out: Writer, step: Update, outputs: list[str]) -> Iterator[BlockWriter]:
    """An item draws the same random numbers whichever part of the loop a thread runs."""
    block = BlockWriter(out, step.block, lambda: step.size, outputs)
    out.line(f"first, stop = {out.pointer(step.part, 'part')}[0], part[1]")
    block.once()
    block.skip("first")
    with out.under("for item in range(first, stop)"):
        yield block
    block.skip(f"({out.number(step.size, 'size')} - stop)")


def summed(out: Writer, step: Sum) -> str:
    block = BlockWriter(out, step.block, lambda: step.size, [TERM])
    target = out.pointer(step.target, "sums", lambda: max(step.span.stop, extent(step.index)))
    index = out.pointer(step.index, "targets", lambda: step.size)
    with out.under(f"for cell in range({out.number(step.span.start)}, {out.number(step.span.stop)})"):
        out.line(f"{target}[cell] = 0")
    block.once()
    with out.under(f"for item in range({out.number(step.size, 'size')})"):
        block.each()
        out.line(f"{target}[{index}[item]] += {TERM}_")
    return block.end()


def threshold(out: Writer, step: Threshold) -> str:
    """This loop has no branch, so it vectorises. Its flags are then read eight at a time."""
    flags = out.scratch(step.size + 32, np.uint8, "flags")  # They are read 32 at a time.
    out.line("fired = False")
    with _over_items(out, step, [FIRED]) as block:
        block.each()
        out.line(f"{flags}[item - first] = uint8({FIRED}_)", f"fired |= {FIRED}_")
    out.line("count = 0")
    with out.under("if fired"):
        out.line(f"eights = view({flags}, uint64)")
        with out.under("for four in range(0, (stop - first + 7) >> 3, 4)"):
            with out.under("if (eights[four] | eights[four + 1] | eights[four + 2] | eights[four + 3]) == 0"):
                out.line("continue")
            with out.under("for eight in range(four, four + 4)"):
                out.line("left = eights[eight]")
                with out.under("while left != 0"):
                    out.line("item = first + 8 * eight + (lowest_bit(left) >> 3)", "left &= left - uint64(1)")
                    _fire(out, step)
    out.line(f"{out.pointer(step.events, 'events')}[size] = count")
    return block.end()


def lottery(out: Writer, step: Lottery) -> str:
    """Each source and step uses up some of an exponential wait. The one that exhausts it is a candidate."""
    block = BlockWriter(out, step.ceiling or step.block, lambda: step.size, [FIRED])
    size = out.number(step.size, "size")
    distinct = 1 if step.same_for_all else step.size
    chances = out.pointer(Array.zeros(distinct), "chances")
    current = out.pointer(step.current, "current")
    block.once()
    inputs = block.shared_inputs()
    kept = out.pointer(Array.zeros(3 + len(inputs)), "kept")
    changed = [f"{current}[0] == 0", *(f"{kept}[{n}] != {name}" for n, name in enumerate(inputs, 3))]
    with out.under(f"if {' or '.join(changed)}"):
        # Positive floats order like their bits, and a maximum of integers vectorises.
        out.line(f"{current}[0] = 1", "highest = 0")
        with out.under(f"for item in range({out.number(distinct, 'distinct')})"):
            block.each()
            out.line(f"{chances}[item] = {FIRED}_", f"highest = at_least(highest, bits_of({FIRED}_))")
        out.line(
            f"{kept}[0] = real_from(highest)", f"{kept}[1] = -log1p(-{kept}[0])", f"{kept}[2] = 1 / {kept}[1]"
        )
        out.line(*(f"{kept}[{n}] = {name}" for n, name in enumerate(inputs, 3)))
    stream = out.pointer(step.stream.cells, "stream")
    chance = f"{chances}[{0 if step.same_for_all else 'item'}]"
    out.line(f"sparse = {kept}[0] < {_DENSE}", f"top = select(sparse, {kept}[0], 1.0)", f"hazard = {kept}[1]")
    out.line(f"counter, wait = {stream}[0], view({stream}, float64)[1]", "count = item = 0")
    with out.under(f"while select(sparse, wait < ({size} - item) * hazard, item < {size})"):
        with out.under("if sparse"):
            out.line(f"item = at_most(item + int64(wait * {kept}[2]), {size} - 1)")
            out.line("counter += STRIDE", "wait = exponential(scramble(counter))")
        out.line("counter += STRIDE", "lot = uniform(scramble(counter)) * top")
        drawn = f"({chance} == top) | (lot < {chance})"
        if step.ceiling or step.refractory:
            with out.under(f"if {drawn}"):
                if step.ceiling:
                    exact = BlockWriter(out, step.block, lambda: step.size, [FIRED])
                    exact.once()
                    exact.each()
                with out.under(f"if lot < {FIRED}_") if step.ceiling else nullcontext():
                    _fire(out, step)
        else:
            _fire(out, step, f"int64({drawn})")  # Where rates differ, a branch would often be mispredicted.
        out.line("item += 1")
    out.line(f"view({stream}, float64)[1] = select(sparse, wait - ({size} - item) * hazard, wait)")
    out.line(f"{stream}[0] = counter", f"{out.pointer(step.events, 'events')}[{size}] = count")
    return block.end()


def _fire(out: Writer, step: Threshold, counted: str = "1") -> None:
    out.line(
        f"{out.pointer(step.events, 'events', lambda: step.size + 1)}[count] = item", f"count += {counted}"
    )
    if step.refractory is not None:
        ready, last = step.refractory
        out.line(f"{out.pointer(ready, 'ready', lambda: step.size)}[item] = 0")
        out.line(
            f"{out.pointer(last, 'last', lambda: step.size)}[item] = {out.pointer(step.clock.t, 'time')}[0]"
        )


def event_loop(out: Writer, events: Array) -> tuple[str, str]:
    """The opening of a loop over an event list, and the source of its current event."""
    out.kernel.gate = events
    out.line(f"listed = {out.pointer(events, 'events')}[{out.length(events)} - 1]")
    return "for event in range(listed)", "int64(events[event])"


def reset(out: Writer, step: OnEvents) -> str:
    block = BlockWriter(out, step.block, lambda: len(step.events.data) - 1)
    block.once()
    loop, event = event_loop(out, step.events)
    with out.under(loop):
        out.line(f"item = {event}")
        block.each()
    return block.end()


def generator(out: Writer, step: Generator) -> str:
    events = out.pointer(step.events, "events", lambda: extent(step.sources) + 1)
    sources = out.pointer(step.sources, "sources", lambda: len(step.steps.data))
    steps, cursor = out.pointer(step.steps, "steps"), out.pointer(step.cursor, "cursor")
    size = out.length(step.events)
    out.line(
        f"now = {out.pointer(step.clock.step, 'step')}[0]",
        f"period = {out.pointer(step.period, 'periods')}[0]",
    )
    out.line(f"first = at_most({cursor}[0], {out.length(step.steps, 'total')})", "count = 0")
    with out.under("if period > 0"):
        out.line("now %= period")
        with out.under(f"if first > 0 and {steps}[first - 1] >= now"):
            out.line("first = 0")
    with out.under(f"while first + count < total and {steps}[first + count] <= now"):
        with out.under(f"if count == {size} - 1"):
            out.line(f"return {status.BAD_INDEX}")
        out.line(f"{events}[count] = {sources}[first + count]", "count += 1")
    out.line(f"{events}[{size} - 1] = count", f"{cursor}[0] = first + count")
    return str(status.OK)
