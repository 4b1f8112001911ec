"""Times PyDMD beside frgd on the same snapshots, and compares their errors.

frgd's time is the whole call through the Python client, with reading the trajectory from the store;
PyDMD's is fit and error on an array in memory.
"""

import time
import warnings
from functools import partial

import numpy as np
from pydmd import DMD

from harness import figure, fresh_lab, row, seconds, table


def pydmd_error(snapshots, rank):
    fit = DMD(svd_rank=rank, exact=True, opt=True).fit(snapshots)
    return np.linalg.norm(fit.reconstructed_data.real - snapshots) / np.linalg.norm(snapshots)


def compare(client):
    table("PyDMD", "t'; rank; its error; frgd's error; its ms; frgd's ms; ratio")
    for tprime in (0, -0.315, -0.475):
        flow = client.submit(tprime=tprime)
        snapshots = client.trajectory(flow, snapshots=32).vertices.reshape(32, -1).T.astype(float)
        for rank in (4, 8, 12):
            theirs, ours = (
                partial(pydmd_error, snapshots, rank),
                partial(client.dmd, flow, rank=rank),
            )
            errors = (f"{theirs():.1e}", f"{ours().relative_error:.1e}")
            their_time = seconds(theirs, 3)
            time.sleep(0.3)  # BLAS threads spin for a while after their work
            our_time = seconds(ours, 15)
            times = (1e3 * their_time, 1e3 * our_time, their_time / our_time)
            row(tprime, rank, *errors, *map(figure, times))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # PyDMD's, about the condition number
    with fresh_lab() as lab:
        compare(lab.client)
