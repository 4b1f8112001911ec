"""Times divERGe beside frgd and compares their physics. Prints Markdown tables.

The model is U = 3 at van Hove filling, with the sharp regulator and a stop at max |V| = 18.
Needs `pip install diverge-flow==0.11.0`. The default run takes about five minutes on two cores.
"""

import argparse
import functools
import itertools
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from diverge_run import CORES, VSTOP, Points, Result, Settings, U, best_threads, run

TPRIMES = (-0.1, -0.25, -0.4)
TOLERANCE = 0.02
ADAMS_STEP = 0.2  # Leaves a step error of up to 3%.

# (N_k, t'): the mesh and Euler step that come within 2% of divERGe's converged scale, and the
# number of steps. Errors of mesh and step may cancel, which favours divERGe. --search would take
# days, so these come from a faster model of divERGe's discretisation, which matched its scales
# to 0.3% in four flows at t' = -0.1. The rows for 96 assume the step error found for 48.
TUNED = {
    (48, -0.1): (32, 0.004, 976),
    (48, -0.25): (128, 0.005, 1195),
    (48, -0.4): (384, 0.01, 777),
    (96, -0.1): (64, 0.008, 487),
    (96, -0.25): (64, 0.003, 2000),
    (96, -0.4): (384, 0.01, 777),
}
# Numbers of steps by t', from the same model at N_k = 48.
ADAMS_STEPS = {-0.1: 26, -0.25: 35, -0.4: 39}
EXAMPLE_STEPS = {-0.1: 47, -0.25: 74, -0.4: 57}

SEARCH_MESHES = (32, 48, 64, 96, 128, 192, 256, 384, 512, 768)
SEARCH_STEPS = (0.1, 0.05, 0.02, 0.01, 0.008, 0.005, 0.004, 0.003, 0.002)
REFERENCE_MESH = {-0.1: 512, -0.25: 768, -0.4: 1536}


@dataclass(frozen=True)
class FrgdFlow:
    scale: float
    leading: str
    points: Points
    seconds: float  # The frgctl call, from request to stored result.
    run_seconds: float


def submit_to_fresh_daemon(bin_dir: Path, patches: int, tprime: float) -> FrgdFlow:
    """A new daemon has neither results nor loop tables cached."""
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"FRG_HOME": home}
        frgctl = [str(bin_dir / "frgctl"), "--json"]
        options = f"--tprime {tprime} --u {U} --nk {patches} --regulator sharp --vstop {VSTOP}"
        command = [str(bin_dir / "frgd"), "--port", "0", "--threads", str(CORES)]
        with open(Path(home) / "log", "w") as log:
            daemon = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 30
            while subprocess.run(
                [*frgctl, "status"], env=env, capture_output=True, check=False
            ).returncode:
                if daemon.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"frgd did not start: {Path(log.name).read_text()}")
                time.sleep(0.05)
            began = time.perf_counter()
            output = subprocess.check_output([*frgctl, "submit", *options.split()], env=env)
            seconds = time.perf_counter() - began
        finally:
            daemon.terminate()
            daemon.wait()
    flow = json.loads(output)
    points = tuple((point["x"], point["y"]) for point in flow["patches"])
    return FrgdFlow(flow["final_scale"], flow["leading"], points, seconds, flow["run_seconds"])


@functools.cache
def frgd(bin_dir: Path, patches: int, tprime: float) -> FrgdFlow:
    """The median of three."""
    flows = [submit_to_fresh_daemon(bin_dir, patches, tprime) for _ in range(3)]
    return sorted(flows, key=lambda flow: flow.seconds)[1]


@functools.cache
def timed(settings: Settings) -> Result:
    return run(settings, best_threads(settings))


def matched(bin_dir: Path, patches: int, tprime: float, mesh: int) -> Settings:
    """frgd's patch momenta and start scale, with Adams steps."""
    points = frgd(bin_dir, patches, tprime).points
    return Settings(tprime, mesh, ADAMS_STEP, patches, points, adams=True)


def example(patches: int, tprime: float) -> Settings:
    """The settings of divERGe's Python example for this model, but for the stop value."""
    return Settings(tprime, mesh=256, patches=patches, start=50.0, thin=True)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(title: str, note: str, columns: str) -> None:
    print(f"\n### {title}\n\n{note}\n")
    names = columns.split(", ")
    row(*names)
    row(*["---"] * len(names))


def compare(scale: float | None, reference: float) -> str:
    return f"{scale:.4g} ({scale / reference - 1:+.1%})" if scale else "no divergence"


def speed(bin_dir: Path, full: bool) -> None:
    table(
        f"N-patch speed on {CORES} cores",
        "Wall seconds. divERGe gets one thread or all, whichever is faster. `2%` is its Euler "
        "stepper at the tuned settings; `Adams` replaces that stepper with a better one and is "
        "not held to 2%. Figures after `>` are projected, not run: the expected number of steps "
        "times the measured time of a step on the coarsest mesh.",
        "N_k, t', frgd, run_seconds, divERGe settings, mesh, step, steps, divERGe, ratio, "
        "scale (against frgd)",
    )
    threads = best_threads(Settings(TPRIMES[0], mesh=32))
    cheapest_step = {}
    for patches, mesh, count in ((48, 32, 4), (96, 64, 1)):
        probe = replace(matched(bin_dir, patches, TPRIMES[0], mesh), adams=False, max_steps=count)
        cheapest_step[patches] = run(probe, threads).step_seconds

    for (patches, tprime), (mesh, step, tuned_steps) in TUNED.items():
        ours = frgd(bin_dir, patches, tprime)
        adams = matched(bin_dir, patches, tprime, mesh)
        quick = (patches, tprime) == (48, -0.1)
        slow = patches == 48 or tprime == -0.1
        for name, settings, steps, whole in (
            ("2%", replace(adams, adams=False, step=step), tuned_steps, full and quick),
            ("example", example(patches, tprime), EXAMPLE_STEPS[tprime], quick or (full and slow)),
            ("Adams", adams, ADAMS_STEPS[tprime], quick or (full and slow)),
        ):
            bound, seconds, scale = "> ", steps * cheapest_step[patches], ""
            if whole:
                peer = timed(settings)
                bound, steps, seconds = "", peer.steps, peer.seconds
                scale = compare(peer.scale, ours.scale)
            case = (patches, tprime, f"{ours.seconds:.3f}", f"{ours.run_seconds:.3f}")
            times = (f"{bound}{seconds:.0f}", f"{bound}{seconds / ours.seconds:.0f}")
            row(*case, name, settings.mesh, settings.step, steps, *times, scale)


def physics(bin_dir: Path, full: bool) -> None:
    table(
        "Critical scales and leading orders",
        "divERGe has frgd's patch momenta (moved to its mesh) and start scale, no thinning and "
        "Adams steps. Its order is frgd's rule applied to its vertices.",
        "N_k, t', mesh, frgd, divERGe, frgd order, divERGe order",
    )
    cases = [(48, -0.1, 32), (24, -0.25, 128), (24, -0.4, 320)]
    if full:
        cases += [(48, -0.25, 128), (48, -0.4, 384), (96, -0.1, 64)]
    for patches, tprime, mesh in cases:
        ours = frgd(bin_dir, patches, tprime)
        peer = timed(matched(bin_dir, patches, tprime, mesh))
        scales = (f"{ours.scale:.4g}", compare(peer.scale, ours.scale))
        row(patches, tprime, mesh, *scales, ours.leading, peer.leading)


def causes(bin_dir: Path, full: bool) -> None:
    table(
        "From divERGe's defaults to frgd",
        "N_k = 24. Each row keeps the changes above it.",
        "t', mesh, change, scale (against frgd), order",
    )
    for tprime, mesh in [(-0.1, 64), (-0.25, 128), (-0.4, 320)][: 3 if full else 1]:
        ours = frgd(bin_dir, 24, tprime)
        defaults = replace(example(24, tprime), mesh=mesh)
        start = replace(defaults, start=8.0)
        adams = replace(start, adams=True, step=ADAMS_STEP)
        for change, settings in (
            ("none", defaults),
            ("start at 8, not 50", start),
            ("Adams steps", adams),
            ("no thinning of the mesh", replace(adams, thin=False)),
            ("frgd's patch momenta", matched(bin_dir, 24, tprime, mesh)),
        ):
            peer = run(settings, 1 if mesh < 128 else CORES)
            row(tprime, mesh, change, compare(peer.scale, ours.scale), peer.leading)


def truncated_unity(bin_dir: Path, full: bool) -> None:
    table(
        "Truncated unity",
        "The settings of divERGe's C example, but for the stop value: 20 x 20 transfers, each "
        "refined 15 x 15 times, form factors up to distance 2, Euler steps from 50. Its "
        "default step of 0.1 is far from converged and gives low scales. frgd has N_k = 48.",
        "t', step, steps, seconds, ratio, scale (against frgd)",
    )
    for tprime, step in itertools.product(TPRIMES, (0.1, 0.04) if full else (0.1,)):
        ours = frgd(bin_dir, 48, tprime)
        peer = timed(Settings(tprime, 20, step, patches=0, start=50.0, refinement=15))
        times = (f"{peer.seconds:.1f}", f"{peer.seconds / ours.seconds:.0f}")
        row(tprime, step, peer.steps, *times, compare(peer.scale, ours.scale))


def search(bin_dir: Path, patches: int, tprime: float) -> None:
    """Tries meshes and Euler steps by rising cost until one is within the tolerance."""
    fine = replace(matched(bin_dir, patches, tprime, REFERENCE_MESH[tprime]), step=0.05)
    converged = run(fine).scale
    if not converged:
        raise RuntimeError("the reference flow did not diverge")
    table("Search", f"Converged scale: {converged:.4g}.", "mesh, step, steps, scale")

    def cost(choice: tuple[int, float]) -> float:
        mesh, step = choice
        return (3.7 * patches**2 + mesh**2) / step  # Vertex sums and loops, as measured.

    for mesh, step in sorted(itertools.product(SEARCH_MESHES, SEARCH_STEPS), key=cost):
        if mesh < 2 * patches // 3:  # Patch momenta would fall on the same mesh point.
            continue
        peer = run(replace(fine, mesh=mesh, step=step, adams=False))
        row(mesh, step, peer.steps, compare(peer.scale, converged))
        if peer.scale and abs(peer.scale / converged - 1) <= TOLERANCE:
            return
    raise RuntimeError("no setting is within the tolerance")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin_dir", type=Path, help="folder with frgd and frgctl")
    parser.add_argument(
        "--full",
        action="store_true",
        help="also run the 2%% flow at N_k = 48 and t' = -0.1, the example and Adams flows at "
        "N_k = 48 (every t') and 96 (t' = -0.1), the causes at every t', and truncated unity with "
        "a smaller step (an hour or more)",
    )
    parser.add_argument(
        "--search",
        nargs=2,
        type=float,
        metavar=("NK", "TPRIME"),
        help="only search for the cheapest settings within 2%% (hours to days)",
    )
    args = parser.parse_args()
    bin_dir = args.bin_dir.resolve()
    if args.search:
        patches, tprime = args.search
        if tprime not in TPRIMES:
            parser.error(f"TPRIME must be one of {TPRIMES}")
        search(bin_dir, int(patches), tprime)
        return
    speed(bin_dir, args.full)
    physics(bin_dir, args.full)
    causes(bin_dir, args.full)
    truncated_unity(bin_dir, args.full)


if __name__ == "__main__":
    main()
