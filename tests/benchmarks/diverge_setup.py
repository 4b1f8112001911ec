"""What all flows of divERGe need: a model, its own steps, and a process."""

import ctypes
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

import diverge
import numpy as np

from tight_binding import TightBinding

CORES = len(os.sched_getaffinity(0))

Steps = Iterator[tuple[float, float]]  # The scale and max |V| after each step.
Outcome = TypeVar("Outcome")


def owned(rows: list[Any], kind: str) -> tuple[int, int]:
    """The address and length of an array that the model will free."""
    array = diverge.alloc_array((len(rows),), kind)
    for i, entry in enumerate(rows):
        array[i] = entry
    return array.ctypes.data, array.size


def make_model(system: TightBinding, mesh: int, refinement: int) -> Any:
    diverge.mpi_loglevel_set(0)
    diverge.init(None, None)
    model = diverge.model_init()
    fields = model.contents
    fields.nk[:2] = [mesh] * 2
    fields.nkf[:2] = [refinement] * 2
    count = len(system.names)
    fields.n_orb, fields.n_spin, fields.SU2 = count, system.spins, system.spins == 1
    fields.lattice[0][:2], fields.lattice[1][:2] = system.lattice
    fields.lattice[2][2] = 1.0
    for a, position in enumerate(system.positions):
        fields.positions[a][:2] = position

    hoppings = [
        ((*cell, 0), a % count, b % count, a // count, b // count, (h.real, h.imag))
        for cell, matrix in system.hoppings.items()
        for (a, b), h in np.ndenumerate(matrix)
        if h
    ]
    fields.hop, fields.n_hop = owned(hoppings, "rs_hopping_t")
    spin = 0 if system.spins == 1 else -1  # With -1 divERGe fills in the spins.
    interactions = [
        (channel, (*cell, 0), a, b, spin, 0, 0, 0, (value, 0.0))
        for channel, (a, b, cell), value in system.interactions()
    ]
    fields.vert, fields.n_vert = owned(interactions, "rs_vertex_t")

    rotations, unitaries = zip(*system.symmetries(), strict=True)
    fields.orb_symmetries, _ = owned(list(np.conj(unitaries).ravel()), "complex128_t")
    fields.n_sym = len(rotations)
    for matrix, rotation in zip(fields.rs_symmetries, rotations, strict=False):
        matrix[0][:2], matrix[1][:2] = rotation
        matrix[2][2] = 1.0

    if diverge.model_validate(model):
        raise ValueError("divERGe rejects the model")
    diverge.model_internals_common(model)
    bands = diverge.model_internals_get_H(model)
    # This is a sum over k, and the hoppings of a file keep ten digits.
    error = diverge.symmetrize_2pt_fine(model, bands, None) / (mesh * refinement) ** 2
    if error > 1e-8:
        raise ValueError(f"divERGe's bands miss the symmetry that it was given by {error:.2g}")
    return model


def euler_steps(flow: Any, start: float, step: float) -> Steps:
    """divERGe's own stepper. A start at 50 and a step of 0.1 are its defaults."""
    euler = diverge.euler_defaults_CPP()
    euler.Lambda, euler.dLambda = start, -step * start
    euler.dLambda_fac, euler.dLambda_fac_scale = step, 10 * step
    euler.maxvert = euler.maxvert_hard_limit  # The caller stops the flow.
    while True:
        diverge.flow_step_euler(flow, euler.Lambda, euler.dLambda)
        largest = diverge.flow_step_vertmax_r(flow, None)
        yield euler.Lambda + euler.dLambda, largest
        if not diverge.euler_next(ctypes.byref(euler), largest):
            return


def run_on(threads: int, work: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """divERGe keeps buffers in static variables, so every flow gets a fresh process."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
