"""Prints a Markdown table of times through the Python package. Usage: python_client.py BIN_DIR"""

import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import frgd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from daemon_process import Daemon


def measure(name, call, repeats, size=None):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    median = statistics.median(seconds)
    rate = f"{size / median / 1e6:.0f}" if size else ""
    print(f"| {name} | {1e3 * median:.2f} | {rate} | {repeats} |", flush=True)


def run(client):
    print("| call | median, ms | MB/s | runs |\n|---|---:|---:|---:|")
    client.status()
    cold = iter([-0.29, -0.3, -0.31])
    measure("submit, cold, nk 48", lambda: client.submit(tprime=next(cold)), 3)
    measure("submit, cache hit", lambda: client.submit(tprime=-0.3), 100)
    flow = client.submit(tprime=-0.3)
    measure("show", lambda: client.get(flow), 100)
    measure("list 50 flows", lambda: client.flows(limit=50), 20)
    sweep = client.sweep("line", tprime=frgd.Range(-0.2, 0, 50), nk=16)
    measure("table of 50 flows", lambda: client.table(sweep), 20)

    path = client.trajectory(flow)
    measure("read 32 snapshots, nk 48", lambda: client.trajectory(flow), 9, path.vertices.nbytes)
    large = client.submit(tprime=-0.1, nk=96)
    measure("read 32 snapshots, nk 96", lambda: client.trajectory(large), 5, 32 * 96**3 * 4)
    names = (f"import{i}" for i in itertools.count())
    measure(
        "import 4 flows of 32 snapshots, nk 48",
        lambda: client.import_flows(next(names), [path.vertices] * 4, path.times, {"g": range(4)}),
        3,
        4 * path.vertices.nbytes,
    )
    measure("dmd, rank 8, nk 48", lambda: client.dmd(flow, rank=8), 5)

    model = client.train(sweep, "net", steps=200, checks=4)
    options = {"surrogate_only": True}
    measure("predict 1 point, nk 16", lambda: client.predict(model, tprime=-0.1, **options), 100)
    many = np.linspace(-0.2, 0, 10_000)
    measure(
        "predict 10,000 points, nk 16", lambda: client.predict(model, tprime=many, **options), 3
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with (
        tempfile.TemporaryDirectory() as home,
        Daemon(sys.argv[1], home) as daemon,
        frgd.Client(daemon.file, progress=False) as client,
    ):
        run(client)
