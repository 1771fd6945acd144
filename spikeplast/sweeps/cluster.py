"""Hands the points of a sweep to a Dask cluster."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from spikeplast.errors import ParameterError
from spikeplast.sweeps.job import Outcome
from spikeplast.sweeps.workers import DIED


def on_cluster(parcel: bytes, count: int, scheduler: Any) -> Iterator[tuple[int, Outcome]]:
    """`scheduler` is an address or a cluster. Dask gives a dead worker's point to another."""
    try:
        from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
    except ImportError:
        raise ParameterError("A scheduler needs Dask. Install it: pip install 'dask[distributed]'") from None
    name = f"spikeplast-{uuid.uuid4().hex}"

    # Brian2 can be imported only on a main thread, where Dask sets up plugins but does not unpack large
    # tasks. Both of these are local so that they travel by value, and unpacking them imports nothing.
    class Courier(WorkerPlugin):
        def setup(self, worker: Any) -> None:
            from spikeplast.sweeps.shipping import Delivery

            self.delivery = Delivery(parcel)

    def attempt(number: int) -> Any:
        return get_worker().plugins[name].delivery.attempt(number)  # type: ignore[attr-defined]

    try:
        client = Client(scheduler, set_as_default=False, timeout=30)
    except (OSError, ValueError, TypeError, RuntimeError) as failure:
        raise ParameterError(f"No Dask scheduler answers at {scheduler} ({failure}).") from None
    with client:
        try:
            client.register_plugin(Courier(), name)
            futures = client.map(attempt, range(count), pure=False)
            numbers = {future.key: number for number, future in enumerate(futures)}
            finishing = as_completed(futures, loop=client.loop)
            # Dask would hand out again each finished point that we still held when its worker died.
            del futures
            for future in finishing:
                try:
                    outcome = future.result()
                except KilledWorker:
                    outcome = DIED
                except Exception as failure:
                    outcome = f"{type(failure).__name__}: {failure}"
                future.release()
                yield numbers[future.key], outcome
        finally:
            with suppress(Exception):  # The cluster may be gone, which must not hide the first error.
                client.unregister_worker_plugin(name)
