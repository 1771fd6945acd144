"""Keeps garbage collections short. Each new network starts one, and they skip frozen objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def freeze_survivors() -> None:
    """Leave what is alive now, which is mostly the libraries, out of later collections."""
    gc.collect()
    gc.freeze()


@contextmanager
def short_collections() -> Iterator[None]:
    """Thaws what was frozen inside."""
    already = gc.get_freeze_count()
    try:
        yield
    finally:
        if not already:
            gc.unfreeze()
