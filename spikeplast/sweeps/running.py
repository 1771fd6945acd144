"""Runs the missing points of a sweep, and combines them with those that were there."""

import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr
from joblib import cpu_count

from spikeplast._util.devices import check_device
from spikeplast._util.garbage import short_collections
from spikeplast._util.progress import progress_bar
from spikeplast.errors import FileError, ParameterError
from spikeplast.protocol.definition import find_protocol
from spikeplast.protocol.fingerprint import Reach, fingerprint
from spikeplast.protocol.origin import Origin
from spikeplast.protocol.results import load
from spikeplast.sweeps.cluster import on_cluster
from spikeplast.sweeps.combining import Combination
from spikeplast.sweeps.folder import place_points, save
from spikeplast.sweeps.grid import make_grid
from spikeplast.sweeps.job import Job, Outcome
from spikeplast.sweeps.shipping import pack
from spikeplast.sweeps.subjects import FunctionSubject, ProtocolSubject, Subject
from spikeplast.sweeps.tables import AXIS, as_table
from spikeplast.sweeps.workers import on_this_machine
from spikeplast.units import whole


@dataclass(frozen=True)
class Tally:
    data: xr.Dataset
    computed: int
    reused: int
    failures: list[str]


def sweep(
    protocol: str | Path | Callable[..., Any],
    vary: Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]] | str | Path | None = None,
    *,
    seeds: int | Iterable[int] = 1,
    out: str | Path | None = None,
    jobs: int = 1,
    scheduler: Any = None,
    quick: bool = False,
    device: str = "spikeplast",
    progress: bool = True,
    **parameters: Any,
) -> xr.Dataset:
    """Run a protocol or a function at every combination of `vary` and `seeds`. Further keywords stay fixed.

    `vary` is a dict of lists, for a grid. It may instead be a table with a row for each point: a list of
    dicts, a pandas frame or the path of a CSV file. A name such as "rule.mu" sets one field of a rule.
    A function is called with the parameters, and with `seed` if it takes one; it returns a number, an
    array, a dict of those or a dataset.

    With `out`, each point is saved as it finishes, and a second call computes only what is missing or
    would now come out differently. A failed point gives a warning, NaN in the dataset and its cause in the
    variable `error`.

    >>> sweep(lambda x, y: x * y, [{"x": 2, "y": 3}, {"x": 4, "y": 5}]).value.values.ravel().tolist()
    [6.0, 20.0]
    """
    check_device(device)
    subject: Subject
    if not callable(protocol):
        subject = ProtocolSubject(find_protocol(protocol), quick, device)
    elif quick or device == "cpp_standalone":
        raise ParameterError("A function has no quick run, and sets up a standalone device itself.")
    else:
        subject = FunctionSubject(protocol, device)
    if out is None and scheduler is not None:
        raise ParameterError("A sweep on a cluster needs out=, a folder that all workers share.")
    varied: Any = (vary or {}) if vary is None or isinstance(vary, Mapping) else {AXIS: as_table(vary)}
    folder = None if out is None else Path(out)
    tally = run_sweep(subject, varied, seeds, parameters, folder, jobs, scheduler, progress)
    if tally.failures:
        warnings.warn(failure_report(tally), RuntimeWarning, stacklevel=2)
    return tally.data


def run_sweep(
    subject: Subject,
    vary: Mapping[str, Any],
    seeds: int | Iterable[int],
    fixed: Mapping[str, Any],
    out: Path | None,
    jobs: int,
    scheduler: Any,
    progress: bool,
) -> Tally:
    jobs = cpu_count() if jobs == -1 else whole("jobs", jobs)
    reach = Reach()
    grid = make_grid(subject, vary, seeds, fixed, reach)
    origin = Origin.of(subject.code, subject.device, reach)
    places: Any = place_points(out, grid.points, origin) if out else [(None, False)] * len(grid.points)
    job = Job(
        subject,
        origin,
        [(p, f) for p, (f, is_there) in zip(grid.points, places, strict=True) if not is_there],
    )
    total, reused = len(places), len(places) - len(job.tasks)
    combination, failures = Combination(grid), []
    with (
        short_collections(),
        progress_bar(progress, total=total, initial=reused, unit="point") as bar,
        closing(_in_order(_start(job, reach, jobs, scheduler), bar.update)) as outcomes,
    ):
        try:
            for point, (folder, is_there) in zip(grid.points, places, strict=True):
                outcome = (None if is_there else next(outcomes)) or _stored(folder)
                name = folder.name if folder else point.stem + origin.at(point.digests, point.seed).key
                combination.add(point, outcome, f"points/{name}")
                if isinstance(outcome, str):
                    failures.append(f"{point.label}: {outcome}")
                    reused -= is_there
                    bar.set_postfix(failed=len(failures))
        except KeyboardInterrupt:
            raise KeyboardInterrupt("Finished points are saved; run it again to go on." * bool(out)) from None
    data = combination.dataset(subject.name, subject.device)
    if out is not None:
        save(data, out)
    return Tally(data, total - reused - len(failures), reused, failures)


def _start(job: Job, reach: Reach, jobs: int, scheduler: Any) -> Iterator[tuple[int, Outcome]]:
    if scheduler is None and jobs == 1:
        for cache in reach.caches:
            cache.cache_clear()  # It may hold the contents of a file that has changed since.
        yield from ((number, job.attempt(number)) for number in range(len(job.tasks)))
    else:
        fingerprint({"": job.subject}, reach)  # Reaches what the drawing needs, too.
        parcel, count = pack(job, reach), len(job.tasks)
        yield from (
            on_this_machine(parcel, count, jobs)
            if scheduler is None
            else on_cluster(parcel, count, scheduler)
        )


def _in_order(finishing: Any, count: Callable[[], Any]) -> Generator[Outcome]:
    """The dataset must not depend on which worker was faster."""
    early, due = {}, 0
    with closing(finishing):
        for number, outcome in finishing:
            early[number] = outcome
            count()
            while due in early:
                yield early.pop(due)
                due += 1


def _stored(folder: Path) -> Any:
    try:
        return load(folder)
    except FileError as error:
        return str(error)


def failure_report(tally: Tally) -> str:
    total = tally.computed + tally.reused + len(tally.failures)
    lines = [f"{len(tally.failures)} of {total} points failed:", *tally.failures[:20]]
    return "\n  ".join(lines + ["..."] * (len(tally.failures) > 20))
