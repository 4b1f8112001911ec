"""Whole requests for systems: how their cost grows, what a flow without an order costs, and sweeps.

Each request has a daemon of its own, so nothing is cached.
"""

import argparse
import json
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import frgd
from harness import Lab, figure, fresh_lab, row, seconds, table

KAGOME = "kagome --u 6 --mu 0"
NICKELATE = "nickelate --u 2.7 --set hund=0.5"


@dataclass(frozen=True)
class Measured:
    flow: dict[str, Any]
    seconds: float
    megabytes: float  # On top of the idle daemon's.


def peak_megabytes(lab: Lab) -> float:
    status = Path(f"/proc/{lab.daemon.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1e3


def submit(words: str) -> Measured:
    with fresh_lab() as lab:
        idle, began = peak_megabytes(lab), time.perf_counter()
        flow = json.loads(lab.frgctl(f"submit --json --system {words}"))
        return Measured(flow, time.perf_counter() - began, peak_megabytes(lab) - idle)


def growth() -> None:
    table("Growth with mesh and bonds, keeping only the stop", "request; scale; seconds; MB")
    requests = [f"{KAGOME} --range 1 --mesh {mesh}" for mesh in (24, 48, 96)]
    requests += [f"{NICKELATE} --mesh 24 --range {reach}" for reach in (1, 1.5, 2)]
    for words in requests:
        run = submit(f"{words} --keep last")
        row(words, *map(figure, (run.flow["final_scale"], run.seconds, run.megabytes)))


def without_order(systems: list[str]) -> None:
    table(
        "Beside the same request with a weak interaction; one without a mesh is checked",
        "request; scale; seconds; MB; without an order; MB; ratio",
    )
    for words in systems:
        usual = submit(words)
        weak = submit(re.sub(r"(--u |hund=)\S+", r"\g<1>0.02", words))
        if weak.flow["diverged"] or not usual.flow["diverged"]:
            raise ValueError(f"{words} must diverge, but not with a weak interaction")
        costs = (usual.seconds, usual.megabytes, weak.seconds, weak.megabytes)
        row(words, *map(figure, (usual.flow["final_scale"], *costs, weak.seconds / usual.seconds)))


def materials(requests: list[str]) -> None:
    table("By default, with the check, down to 1 meV", "request; order; scale; seconds; MB")
    for words in requests:
        run = submit(f"{words} --scale-min 0.001")
        costs = (run.flow["final_scale"], run.seconds, run.megabytes)
        row(words, run.flow["leading"], *map(figure, costs))


def sweeps() -> None:
    table("100 values of U for kagome at range 1, in seconds", "keep; frgctl; Python")
    for keep in ("summary", "trajectory"):
        settings = {"system": "kagome", "mu": 0, "range": 1, "regulator": "sharp", "keep": keep}
        words = " ".join(f"--{name} {value}" for name, value in settings.items())
        with fresh_lab() as lab:
            by_frgctl = seconds(lambda w=words: lab.frgctl(f"sweep --name u --u 5.5:6.5:100 {w}"))
        with fresh_lab() as lab:
            values = frgd.Range(5.5, 6.5, 100)
            by_python = seconds(lambda s=settings, u=values: lab.client.sweep("u", u=u, **s))
        row(keep, figure(by_frgctl), figure(by_python))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sr2ruo4", type=Path, help="the system file of docs/wannier.md")
    parser.add_argument("materials", nargs="*", help="only these, such as 'my.toml --filling 4'")
    options = parser.parse_args()
    if options.materials:
        materials(options.materials)
        return
    file = options.sr2ruo4
    systems = ["square --u 3 --tprime -0.25 --mu -1", KAGOME, NICKELATE]
    if file:
        systems.append(f"{file.resolve()} --u 2 --set hund=0.3 --mu 11.66")
    growth()
    without_order([words + mesh for words in systems for mesh in ("", " --mesh 24")])
    sweeps()


if __name__ == "__main__":
    main()
