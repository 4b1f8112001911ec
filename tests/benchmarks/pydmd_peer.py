"""Times PyDMD beside frgd on the same snapshots, and compares their errors.

Usage: python pydmd_peer.py BIN_DIR. frgd's time is the whole call through the Python client, with
reading the trajectory from the store; PyDMD's is fit and error on an array in memory.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from pydmd import DMD

import frgd


def timed(work: Callable[[], float], repeats: int) -> tuple[float, float]:
    """The result, and the median time in milliseconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(1e3 * (time.perf_counter() - start))
    return result, statistics.median(times)


def pydmd_error(snapshots: np.ndarray, rank: int) -> float:
    fit = DMD(svd_rank=rank, exact=True, opt=True).fit(snapshots)
    return float(
        np.linalg.norm(fit.reconstructed_data.real - snapshots) / np.linalg.norm(snapshots)
    )


def frgd_error(client: frgd.Client, flow: int, rank: int) -> float:
    return client.dmd(flow, rank=rank).relative_error


def compare(client: frgd.Client) -> None:
    print("| t' | rank | PyDMD error | frgd error | PyDMD ms | frgd ms | ratio |")
    print("|---|---|---|---|---|---|---|")
    for tprime in (0, -0.315, -0.475):
        flow = client.submit(tprime=tprime).id
        snapshots = client.trajectory(flow, snapshots=32).vertices.reshape(32, -1).T.astype(float)
        for rank in (4, 8, 12):
            theirs, their_ms = timed(partial(pydmd_error, snapshots, rank), 3)
            time.sleep(0.3)  # BLAS threads spin for a while after their work
            ours, our_ms = timed(partial(frgd_error, client, flow, rank), 15)
            print(
                f"| {tprime} | {rank} | {theirs:.1e} | {ours:.1e} | {their_ms:.0f} | {our_ms:.1f} "
                f"| {their_ms / our_ms:.0f} |"
            )


def main() -> None:
    warnings.simplefilter("ignore")  # PyDMD's, about the condition number
    with tempfile.TemporaryDirectory() as home:
        os.environ["FRG_HOME"] = home
        with subprocess.Popen([Path(sys.argv[1]) / "frgd", "--port", "0"]) as daemon:
            try:
                while daemon.poll() is None and not Path(home, "connection.json").exists():
                    time.sleep(0.05)
                compare(frgd.Client())
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
