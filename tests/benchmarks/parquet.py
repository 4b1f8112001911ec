"""The parquet solver: its times, its numerical errors, and its distance from exact results."""

import argparse
import csv
import random
from pathlib import Path

from systems import submit

import frgd
from harness import figure, fresh_lab, row, table

DATA = Path(__file__).parents[1] / "data"
SQUARE = "square --u 2 --filling 1"
RELATIVE = ("chi_spin", "chi_charge", "chi_pair_at_rest", "im_sigma_local", "im_sigma_x")


def values(flow: frgd.Flow) -> dict[str, float]:
    return {name: each["value"] for name, each in flow.observables.items()}


def reference(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((DATA / name).read_text().splitlines()))


def percent(ours: float, exact: str) -> str:
    return f"{100 * (ours / float(exact) - 1):+.1f}"


def times(more: list[str]) -> None:
    table("Each on a new daemon", "request; mesh; solve; whole request; MB")
    requests = [f"{SQUARE} --temperature 0.2 --mesh {mesh}" for mesh in (16, 32, 64)]
    requests += [f"{SQUARE} --mesh 16 --temperature {t}" for t in (0.1, 0.05)]
    requests += [f"{SQUARE} --temperature {t}" for t in (0.2, 0.05)]
    requests += ["honeycomb --u 2.5 --filling 2 --temperature 0.1"]
    requests += ["kagome --u 2.5 --filling 2.5 --temperature 0.1"]
    for words in requests + more:
        run = submit(words)
        costs = (run.flow["run_seconds"], run.seconds, run.megabytes)
        row(words, str(run.flow["parameters"]["mesh"][0]), *map(figure, costs))


def numerics(client: frgd.Client) -> None:
    table("The largest relative error at random points", "accuracy; median; 90%; largest")
    lattices = [("square", 1, 6), ("triangular", 1, 6), ("honeycomb", 2, 3), ("cubic", 1, 4)]
    choose = random.Random(1)
    errors: dict[float, list[float]] = {0.02: [], 0.005: [], 0.001: []}
    for system, orbitals, mesh in lattices * 10:
        point = {
            "system": system,
            "mesh": mesh,
            "u": choose.choice([1, 1, -1]) * choose.uniform(1, 3),
        }
        point["filling"] = orbitals * choose.uniform(0.3, 1.4)
        point["temperature"] = 0.07 * 14 ** choose.random()
        best = values(client.submit(**point, accuracy=2e-4))
        for accuracy, found in errors.items():
            ours = values(client.submit(**point, accuracy=accuracy))
            found.append(max(abs(ours[name] / best[name] - 1) for name in RELATIVE))
    for accuracy, found in errors.items():
        row(str(accuracy), *(figure(sorted(found)[index]) for index in (20, 36, 39)))


def infinite_lattice(client: frgd.Client) -> None:
    table("Beside leblanc.csv", "U; t'; filling; T = 0.5; T = 0.25; T = 0.125")
    cells: dict[tuple[float, ...], list[str]] = {}
    for exact in reference("leblanc.csv"):
        point = {name: float(exact[name]) for name in ("u", "tprime", "filling", "temperature")}
        mesh = 32 if point["temperature"] < 0.3 else 16
        ours = values(client.submit(system="square", mesh=mesh, **point))
        cells.setdefault(tuple(point.values())[:3], []).append(
            f"{1000 * (ours['energy'] - float(exact['energy'])):+.1f}, "
            f"{percent(ours['double_occupancy'], exact['double_occupancy'])}, "
            f"{percent(ours['im_sigma_local'], exact['im_sigma_local'])} "
            f"({100 * ours['method_error']:.0f})"
        )
    for key, found in sorted(cells.items()):
        row(*(f"{x:g}" for x in key), *reversed(found))


def tori(client: frgd.Client) -> None:
    names = ("interaction_energy", "chi_spin", "im_sigma_local")
    table("Beside qmc.csv, in percent", "; ".join(("system", *names, "method_error")))
    for exact in reference("qmc.csv"):
        point = dict(pair.split("=") for pair in exact["set"].split())
        point |= {name: exact[name] for name in ("filling", "temperature", "mesh")}
        numbers = {name: float(text) for name, text in point.items()} | {"mesh": int(exact["mesh"])}
        ours = values(client.submit(system=exact["system"], **numbers))
        distances = (percent(ours[name], exact[name]) for name in names)
        row(exact["system"], *distances, f"{100 * ours['method_error']:.0f}")


def static_flow(client: frgd.Client) -> None:
    table("The spin susceptibility at (pi, pi), for U = 2", "T; bare; RPA; static flow; parquet")
    point = {"system": "square", "u": 2, "filling": 1, "mesh": 32}
    for temperature in (0.5, 0.3, 0.2, 0.15):
        flow = client.arrays(client.submit(**point, range=1, scale_min=temperature, vstop=200))
        ours = client.arrays(client.submit(**point, temperature=temperature))
        corner = int(ours["point_index"][16, 16])
        bare, rpa, full = (
            ours[f"spin_susceptibility{kind}"][0, corner, 0, 0].real
            for kind in ("_bare", "_rpa", "")
        )
        row(*map(figure, (temperature, bare, rpa, flow["chi/spin"][16, 16], full)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("times", "accuracy"), help="default: both")
    parser.add_argument("requests", nargs="*", help="more to time, as after --system")
    arguments = parser.parse_args()
    if arguments.part != "accuracy":
        times(arguments.requests)
    if arguments.part != "times":
        with fresh_lab() as lab:
            for compare in (tori, static_flow, infinite_lattice, numerics):
                compare(lab.client)


if __name__ == "__main__":
    main()
