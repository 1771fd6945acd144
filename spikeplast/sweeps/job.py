"""The points that a sweep has to compute, and how one is run, in whichever process."""

import gc
import traceback
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from brian2.core.base import BrianObjectException

from spikeplast._util.devices import stopping_at_interrupt
from spikeplast._util.garbage import freeze_survivors
from spikeplast.protocol.origin import Origin
from spikeplast.protocol.results import Result
from spikeplast.protocol.resumption import Unfinished
from spikeplast.protocol.storage import storable
from spikeplast.protocol.watching import Reads, watching
from spikeplast.sweeps.folder import saved_point
from spikeplast.sweeps.grid import Point
from spikeplast.sweeps.subjects import Subject

ERROR_FILE = "error.txt"
_MOST_BYTES_RETURNED = 1e5
# A point's result; or None, if it is to be read from its folder; or why the point failed.
Outcome = Result | None | str


@dataclass
class Job:
    """Each task is a point and its folder, which is None in a sweep that is not saved."""

    subject: Subject
    origin: Origin
    tasks: list[tuple[Point, Path | None]]
    _first: Reads | None = None
    _so_far: Reads = field(default_factory=Reads)

    def attempt(self, number: int) -> Outcome:
        """Run and save one point. The traceback of a failure is kept in its folder."""
        point, folder = self.tasks[number]
        origin = self.origin.at(point.digests, point.seed)
        if folder is not None and saved_point(origin, [folder]):
            return None  # An earlier worker saved it, and died before its answer arrived.
        gc.collect()  # Frees Brian2's automatic names, so that a point does not depend on the one before.
        if self._first is None:
            gc.freeze()  # `short_collections` thaws them.
        try:
            with stopping_at_interrupt(False):
                if folder is None:
                    result = self.subject.run(point.given, point.seed, None)
                else:
                    result = self._run_and_save(point, origin, folder)
            small = folder is None or result.data.nbytes <= _MOST_BYTES_RETURNED
            return replace(result, data=storable(result.data), _draw=None) if small else None
        except (Exception, SystemExit) as error:
            if folder is not None:
                with suppress(OSError):
                    folder.mkdir(exist_ok=True)
                    (folder / ERROR_FILE).write_text(traceback.format_exc(), encoding="utf-8")
            # Brian2's own message only points to the error that it wraps.
            cause = (isinstance(error, BrianObjectException) and error.__cause__) or error
            return f"{type(cause).__name__}: {cause}"
        finally:
            if self._first is None:
                self._first = Reads(dict(self._so_far.files))
                freeze_survivors()  # Again, as the first point imports and compiles much.

    def _run_and_save(self, point: Point, origin: Origin, folder: Path) -> Result:
        unfinished = Unfinished(folder, origin)
        reads = unfinished.reads
        try:
            with watching(reads):
                result = self.subject.run(point.given, point.seed, unfinished)
        finally:
            self._so_far.add(reads)
        # Code may keep what it read for an earlier point, and so depend on a file that it did not open.
        reads.add(self._first if reads.files and self._first else self._so_far)
        result.save(folder, overwrite=True)
        (folder / ERROR_FILE).unlink(missing_ok=True)
        origin.write(folder, reads)
        unfinished.discard()
        return result
