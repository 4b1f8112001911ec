"""Times divERGe's truncated unity beside frgd's, with the same system, mesh, range and symmetry.

Both use the sharp regulator, and stop where an eigenvalue of a channel reaches vstop.
"""

import argparse
import json
import time
from dataclasses import dataclass, replace
from typing import Any

import diverge

from diverge_setup import CORES, euler_steps, make_model, run_on
from harness import figure, fresh_lab, row, seconds, table
from tight_binding import TightBinding

MESH = 24
SMALL_MESH = 12  # For the study of convergence, which costs a quarter there.


@dataclass(frozen=True)
class Case:
    system: str
    values: dict[str, float]
    mu: float
    range: float
    coarsest: int  # A refinement at SMALL_MESH that roughly resolves the final scale.


CASES = {
    "square": Case("square", {"tprime": -0.25}, mu=-1, range=2, coarsest=15),
    "triangular": Case("triangular", {"u": 4}, mu=2, range=2, coarsest=17),
    "honeycomb": Case("honeycomb", {"u": 4.2}, mu=0, range=1.2, coarsest=3),
    "kagome": Case("kagome", {"u": 6}, mu=0, range=1, coarsest=3),
    "pnictide": Case("pnictide", {"u": 6, "hund": 1.5}, mu=1.45, range=1.5, coarsest=3),
    "rashba": Case("rashba", {"tprime": -0.15}, mu=-0.6, range=1.5, coarsest=9),
    "sr2ruo4": Case("", {"u": 2, "hund": 0.3}, mu=11.66, range=1, coarsest=3),
    "fese": Case("", {"strength": 0.6}, mu=9.26, range=0, coarsest=3),
    "ws2": Case("", {"u": 6.3, "hund": 1}, mu=1.1, range=0, coarsest=3),
}
FROM_FILES = [name for name, case in CASES.items() if not case.system]


@dataclass(frozen=True)
class Ours:
    seconds: float  # The whole frgctl call on a new daemon.
    scale: float
    vstop: float
    bonds: int
    system: TightBinding  # As the export has it, and so with a Wannier90 file's hoppings.


@dataclass(frozen=True)
class Settings:
    """The defaults are divERGe's own steps, on the meshes of the comparison."""

    case: Case
    ours: Ours
    mesh: int = MESH
    refinement: int = 15
    start: float = 50.0
    step: float = 0.1


def submit_uncached(case: Case, mesh: int) -> Ours:
    words = ["submit", "--json", "--system", case.system, "--regulator=sharp", f"--mu={case.mu}"]
    words += [f"--mesh={mesh}", f"--range={case.range}"]
    words += [f"--set={name}={value}" for name, value in case.values.items()]
    with fresh_lab() as lab:
        began = time.perf_counter()
        flow = json.loads(lab.daemon.frgctl(*words))
        elapsed = time.perf_counter() - began
        stop = lab.client.trajectory(flow["id"], snapshots=1, vertices=False)
    system = TightBinding(stop.flow.legend["system"], case.values, case.mu)
    bonds = len(stop.order["bonds"])
    return Ours(elapsed, flow["final_scale"], flow["parameters"]["vstop"], bonds, system)


def begin_flow(settings: Settings) -> Any:
    system = settings.ours.system
    model = make_model(system, settings.mesh, settings.refinement)
    diverge.model_internals_tu(model, settings.case.range + 0.01)
    flow = diverge.flow_step_init(model, "tu", "PCD")
    # frgd leaves out those of them on which the vertex stays 0.
    if diverge.flow_step_vertex(flow, b"P").n_orbff != system.bonds(settings.case.range + 0.01):
        raise ValueError("divERGe has other bonds than frgd")
    return flow


def whole_flow(settings: Settings) -> tuple[float, int]:
    """The final scale, and the number of steps."""
    flow = begin_flow(settings)
    # divERGe's names for pairing, spin and charge, or for pairing and particle-hole.
    with_spin = settings.ours.system.spins == 2
    channels = {b"p": 0.5, b"d": 1} if with_spin else {b"p": 1, b"m": 1, b"h": 1}
    vstop, last_scale, last_size = settings.ours.vstop, settings.start, 0.0
    for count, (scale, largest) in enumerate(euler_steps(flow, settings.start, settings.step), 1):
        if largest < vstop / 8:  # Eigenvalues cost as much as a step, and are still far off.
            continue
        sizes = {name: x * diverge.flow_step_eigchan(flow, name, 0) for name, x in channels.items()}
        if count == 1:  # These are sizes without signs, and a repulsion may start beyond the stop.
            channels = {name: x for name, x in channels.items() if sizes[name] < vstop}
        size = max(sizes[name] for name in channels)
        if size >= vstop:
            if not last_size:
                raise ValueError("the flow passed its stop unseen")
            return scale + (last_scale - scale) * (size - vstop) / (size - last_size), count
        last_scale, last_size = scale, size
    raise ValueError("divERGe's flow does not diverge")


def fastest_step(settings: Settings) -> float:
    """Of three. All steps do the same work."""
    steps = euler_steps(begin_flow(settings), settings.start, settings.step)
    return min(seconds(lambda: next(steps)) for _ in range(3))


def scale_and_steps(settings: Settings) -> tuple[float, int]:
    return run_on(1, whole_flow, settings)


def speed(cases: dict[str, Case]) -> None:
    table(
        f"Seconds on {CORES} cores; divERGe's steps are counted on coarser meshes",
        "system; bonds; scale; frgd; steps; one step; divERGe; ratio",
    )
    for name, case in cases.items():
        ours = sorted((submit_uncached(case, MESH) for _ in range(5)), key=lambda x: x.seconds)[2]
        settings = Settings(case, ours)
        _, steps = scale_and_steps(replace(settings, mesh=SMALL_MESH, refinement=case.coarsest))
        step = min(run_on(threads, fastest_step, settings) for threads in {1, CORES})
        times = (step, steps * step, steps * step / ours.seconds)
        row(name, ours.bonds, figure(ours.scale), figure(ours.seconds), steps, *map(figure, times))


def scales_by_refinement(settings: Settings) -> dict[int, float]:
    """Until two agree to 1%. An odd refinement centres the fine mesh on the coarse one."""
    scales = {settings.refinement: scale_and_steps(settings)[0]}
    while True:
        coarser = max(scales)
        finer = 2 * coarser - 1
        scales[finer] = scale_and_steps(replace(settings, refinement=finer))[0]
        if abs(scales[finer] / scales[coarser] - 1) < 0.01:
            return scales


def convergence(cases: dict[str, Case]) -> None:
    """The errors of step, fine mesh and start are taken to be independent factors."""
    table(
        f"divERGe's scale against frgd's at mesh {SMALL_MESH}",
        "system; own steps, by refinement; a half and a quarter; start; limit; steps for 2%",
    )
    for name, case in cases.items():
        ours = submit_uncached(case, SMALL_MESH)
        own = Settings(case, ours, SMALL_MESH, case.coarsest)
        by_mesh = scales_by_refinement(own)
        (half, _), (quarter, steps) = (
            scale_and_steps(replace(own, step=own.step / parts)) for parts in (2, 4)
        )
        # The parabola through the three scales, at a step of 0.
        stepless = (by_mesh[case.coarsest] - 6 * half + 8 * quarter) / 3
        mesh_factor = by_mesh[max(by_mesh)] / by_mesh[case.coarsest]
        start_factor = scale_and_steps(replace(own, start=5000.0))[0] / by_mesh[case.coarsest]
        limit = stepless * mesh_factor * start_factor
        row(
            name,
            ", ".join(f"{n}: {scale / ours.scale - 1:+.1%}" for n, scale in by_mesh.items()),
            ", ".join(f"{scale / ours.scale - 1:+.1%}" for scale in (half, quarter)),
            f"{start_factor - 1:+.1%}",
            f"{limit / ours.scale - 1:+.1%}",
            round(steps * abs(quarter / stepless - 1) / 0.02),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(CASES)} (default: all)")
    for name in FROM_FILES:
        parser.add_argument(f"--{name}", help="the system file of one plane, as in docs/wannier.md")
    parser.add_argument("--converge", action="store_true", help="shrink its step and fine mesh")
    options = parser.parse_args()
    cases = CASES | {name: replace(CASES[name], system=vars(options)[name]) for name in FROM_FILES}
    cases = {name: cases[name] for name in options.names or cases if cases[name].system}
    (convergence if options.converge else speed)(cases)


if __name__ == "__main__":
    main()
