"""A sweep's folder: which points are there already, and the files that join them. Nothing in it is lost."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import xarray as xr

from spikeplast._util.atomic import replacing
from spikeplast._util.progress import tell
from spikeplast.errors import FileError
from spikeplast.files.tables import write_table
from spikeplast.protocol.folders import DATA_FILE, SUMMARY_FILE, SWEEP_FILE, check_free, numbered
from spikeplast.protocol.origin import KEY_LENGTH, Origin, Place
from spikeplast.protocol.results import FIGURE_KINDS
from spikeplast.protocol.storage import is_intact, read_dataset, write_dataset
from spikeplast.sweeps.combining import own, to_frame
from spikeplast.sweeps.grid import Point

NAME = "sweep"
SWEEP_FILES = re.compile(r"(earlier-)?sweep(?(1)(-\d+)?)\.nc")
_KINDS = (".nc", ".csv", *FIGURE_KINDS)
_POINT_FOLDER = re.compile(rf"(.*)([0-9a-f]{{{KEY_LENGTH}}})(?:-\d+)?")
_CAUSES_TOLD = 5


def place_points(out: Path, points: list[Point], origin: Origin) -> list[tuple[Path, bool]]:
    """Each point's folder, and whether its result is there. Says why earlier results are not used."""
    home = _prepare(out)
    by_stem, by_key = defaultdict(list), defaultdict(list)
    for folder in sorted(home.iterdir()):
        if match := _POINT_FOLDER.fullmatch(folder.name):
            by_stem[match[1]].append(folder)
            by_key[match[2]].append(folder)
    places, causes = [], Counter[str]()
    for point in points:
        its = origin.at(point.digests, point.seed)
        found = saved_point(its, by_key[its.key])
        places.append(((found or its.new_place(home, point.stem)).folder, found is not None))
        if found is None:
            earlier = [f for f in by_key[its.key] or by_stem[point.stem] if (f / SUMMARY_FILE).exists()]
            if its.find(earlier):
                causes["the saved result is damaged"] += 1
            elif earlier:
                causes[its.why_not(earlier) or "the saved result does not say what made it"] += 1
    for cause, count in causes.most_common(_CAUSES_TOLD):
        tell(f"Computing {count} of {len(points)} points again, because {cause}. The earlier ones are kept.")
    return places


def saved_point(origin: Origin, folders: Iterable[Path]) -> Place | None:
    """The first of `folders` that holds a whole result of this origin."""
    return origin.find(filter(_is_whole, folders))


def _prepare(out: Path) -> Path:
    home = out.absolute() / "points"
    check_free(home, overwrite=True)
    if not home.exists() and (files := _files(out, NAME)):
        raise FileError(f"{files[0]} is not from a sweep, and would be lost. Choose another folder.")
    home.mkdir(parents=True, exist_ok=True)
    return home


def _files(out: Path, name: str) -> list[Path]:
    return [file for kind in _KINDS if (file := out / (name + kind)).exists()]


def _is_whole(folder: Path) -> bool:
    with suppress(OSError):
        return bool((folder / SUMMARY_FILE).exists() and is_intact(folder / DATA_FILE))
    return False


def save(data: xr.Dataset, out: Path) -> None:
    """Write the dataset, the table and the figure beside the points."""
    from spikeplast.plots import save_figure
    from spikeplast.sweeps.figures import draw

    _keep_earlier(data, out)
    with replacing(out / SWEEP_FILE) as scratch:
        write_dataset(data, scratch)
    with replacing(out / f"{NAME}.csv") as scratch:
        write_table(to_frame(data), scratch)
    if (figure := draw(data)) is not None:
        save_figure(figure, out, NAME)


def _keep_earlier(data: xr.Dataset, out: Path) -> None:
    """Files are replaced only by those of a sweep that has all their points."""
    with suppress(FileError, KeyError):
        if _finished(read_dataset(out / SWEEP_FILE)[0]) <= _finished(data):
            return
    if files := _files(out, NAME):
        name = next(name for name in numbered(f"earlier-{NAME}") if not _files(out, name))
        for file in files:
            file.rename(file.with_stem(name))
        tell(f"The sweep that was in {out} has other points, and is kept there as {name}.")


def _finished(data: xr.Dataset) -> set[str]:
    return set(own(data, "folder").values[own(data, "error").values == ""])
