"""Sweeps in other processes, some of which are killed. Clusters listen on loopback only."""

import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path

import brian2
import numpy as np
import psutil
import pytest
import xarray as xr
from own_protocol import calls, command, write_protocol

import spikeplast

pytestmark = pytest.mark.slow
VARY = {"rate": ["1Hz", "2Hz", "3Hz", "4Hz", "5Hz", "6Hz"]}


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def finished(out):
    """The origin is the last file that a point writes."""
    return {file: file.stat().st_mtime_ns for file in out.glob("points/*/origin.json")}


def sweep_and_kill_a_worker(folder, **options):
    """The worker dies in the middle of the last point, when the other five are saved."""
    protocol, out = write_protocol(folder), folder / "out"
    (hold := folder / "hold 6").touch()
    with ThreadPoolExecutor(1) as background:
        sweeping = background.submit(spikeplast.sweep, protocol, VARY, out=out, **options)
        try:
            (worker,) = wait_for(lambda: [pid for pid, rate in calls(folder) if rate == 6])
            wait_for(lambda: len(finished(out)) == 5)
            before = finished(out)
            psutil.Process(worker).kill()
        finally:
            hold.unlink()
        data = sweeping.result()
    assert before.items() < finished(out).items()
    assert sorted(rate for _, rate in calls(folder)) == [1, 2, 3, 4, 5, 6, 6]
    # Two workers and one replacement did it all, so no process was started for a point.
    assert len({pid for pid, _ in calls(folder)}) <= 3
    xr.testing.assert_identical(data, spikeplast.sweep(protocol, VARY))


def cluster_in(folder):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": folder / "dask"}
    return pytest.importorskip("distributed").LocalCluster(n_workers=2, threads_per_worker=2, **local)


def test_two_jobs_give_the_serial_numbers_though_a_worker_is_killed(tmp_path):
    sweep_and_kill_a_worker(tmp_path, jobs=2)


def test_a_dask_cluster_gives_the_serial_numbers_though_a_worker_is_killed(tmp_path):
    def spikes(rate):
        sources = brian2.PoissonGroup(20, rate, dt=1 * brian2.ms)
        monitor = brian2.SpikeMonitor(sources)
        brian2.Network(sources, monitor).run(0.5 * brian2.second, namespace={})
        return {"count": monitor.count[:]}

    with cluster_in(tmp_path) as cluster:
        # Dask unpacks so large a task off the main thread, and these workers have not yet met Brian2.
        large = spikeplast.sweep(
            lambda w: w.sum(), w=np.ones(1_500_000), out=tmp_path / "w", scheduler=cluster
        )
        assert large.value.item() == 1_500_000
        sweep_and_kill_a_worker(tmp_path, scheduler=cluster.scheduler_address)
        vary = {"rate": [20, 40] * brian2.Hz}
        data = spikeplast.sweep(spikes, vary, seeds=2, out=tmp_path / "spikes", scheduler=cluster)
    assert data["count"].sum() > 0
    xr.testing.assert_identical(data, spikeplast.sweep(spikes, vary, seeds=2))


@pytest.mark.parametrize("on_dask", [False, True])
def test_a_point_is_not_computed_again_if_its_worker_dies_between_saving_and_answering(tmp_path, on_dask):
    def doubled(rate):
        from spikeplast.protocol.resumption import Unfinished

        with open(tmp_path / "calls.txt", "a") as log:
            print(os.getpid(), rate, file=log)
        Unfinished.discard = lambda self: os._exit(9)  # The step that follows the saving.
        return 2 * rate

    with cluster_in(tmp_path) if on_dask else nullcontext() as cluster:
        data = spikeplast.sweep(doubled, {"rate": [3]}, out=tmp_path / "out", jobs=2, scheduler=cluster)
    assert len(calls(tmp_path)) == 1
    assert data.value.item() == 6


SURROUNDED = """
import functools
from brian2 import *
import model, spikeplast
defaultclock.dt, prefs.core.default_float_dtype = 0.5 * ms, float32
tau_1, drive = 5 * ms, TimedArray([2], dt=second)
model.OFFSET = 7

@functools.cache
def equations(a):
    return f"dv/dt = (drive(t) * exp(0) - v) / tau_{a} : 1"

def f(a):
    import model
    model.GAIN = 3 * a
    cell = NeuronGroup(1, equations(a), method="euler")
    Network(cell).run(1 * ms)
    return dict(v=cell.v[0], size=cell.v[:].itemsize, dt=defaultclock.dt, model=model.output(), noise=rand())

for jobs in (1, 2):
    spikeplast.sweep(f, {"a": [1]}, jobs=jobs, out=f"jobs-{jobs}")
"""


def test_a_worker_has_the_scripts_settings_globals_modules_and_generator(tmp_path):
    (tmp_path / "script.py").write_text(SURROUNDED)
    (tmp_path / "model.py").write_text("GAIN = OFFSET = 0\ndef output(): return GAIN + OFFSET")
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "different objects" not in done.stderr
    one, two = (spikeplast.load(tmp_path / f"jobs-{jobs}").drop_vars("folder") for jobs in (1, 2))
    xr.testing.assert_identical(one, two)
    assert [two[name].item() for name in ("size", "dt", "model")] == [4, 0.0005, 10]
    assert two.v.item() == pytest.approx(2 * (1 - 0.9**2))  # Two Euler steps of a tenth of tau.


def greets(port, key):
    """Whether the scheduler on this machine speaks to a caller who has `key`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if key is not None:
        context.load_cert_chain(key.with_name("certificate.pem"), key)
    with (
        socket.create_connection(("127.0.0.1", port), 60) as plain,
        suppress(ssl.SSLError, ConnectionError),
        context.wrap_socket(plain) as encrypted,
    ):
        return bool(encrypted.recv(1))
    return False


def test_the_manuals_script_for_several_nodes_works_and_admits_no_one_without_its_key(tmp_path):
    pytest.importorskip("distributed")
    page = (Path(__file__).parents[2] / "docs/sweeps.md").read_text("utf-8")
    (script,) = (block for block in re.findall(r"```sh\n(.*?)```", page, re.DOTALL) if "srun" in block)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    write_protocol(tmp_path)
    (hold := tmp_path / "hold 2").touch()
    # One node, which is this machine's loopback address, and a cheaper protocol.
    stand_ins = f"""
        hostname() {{ echo 127.0.0.1; }}; srun() {{ "$@"; }}; dask() {{ "{sys.executable}" -m dask "$@"; }}
        spikeplast() {{ "{sys.executable}" -m spikeplast sweep my_counts.py --vary rate=2Hz "${{@: -4}}"; }}
    """
    arguments = ["bash", "-c", stand_ins + script.replace("8786", str(port))]
    environment = os.environ | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(arguments, cwd=tmp_path, env=environment, start_new_session=True) as job:
        try:
            wait_for(lambda: calls(tmp_path) or job.poll() is not None)
            (key,) = tmp_path.glob(".dask-*/key.pem")
            assert key.parent.stat().st_mode & 0o077 == 0
            assert greets(port, key) and not greets(port, None)
            hold.unlink()
            assert job.wait(60) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)
    assert spikeplast.load(tmp_path / "mu").reference.item() == 20
    assert not key.exists()


def test_a_point_that_always_kills_its_worker_fails_alone(tmp_path):
    (tmp_path / "die 1").touch()
    with pytest.warns(RuntimeWarning, match="rate=1 Hz, seed=0: The worker died"):
        data = spikeplast.sweep(write_protocol(tmp_path), {"rate": ["1Hz", "2Hz"]}, jobs=2)
    assert data.measured.notnull().values.ravel().tolist() == [False, True]


def test_a_killed_sweep_leaves_no_worker_and_resumes_where_it_was(tmp_path):
    out = tmp_path / "out"
    arguments = ["sweep", write_protocol(tmp_path), "--vary", "rate=1Hz,2Hz,3Hz,4Hz", "--out", out]
    (hold := tmp_path / "hold 4").touch()
    with subprocess.Popen([sys.executable, "-m", "spikeplast", *arguments, "--jobs", "2"]) as sweeping:
        try:
            wait_for(lambda: len(finished(out)) == 3 and len(calls(tmp_path)) == 4)
            workers = [psutil.Process(pid) for pid, _ in calls(tmp_path)]
        finally:
            sweeping.kill()
    try:
        wait_for(lambda: not any(map(alive, workers)))
    finally:
        hold.unlink()
    before = finished(out)

    assert command(*arguments) == 0
    assert before.items() < finished(out).items()
    assert sorted(rate for _, rate in calls(tmp_path)) == [1, 2, 3, 4, 4]


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
