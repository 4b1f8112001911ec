"""Ordered states: the seconds of `frgctl order` with its flow, and of its density of states.

Each request has a daemon of its own, so nothing is cached.
"""

import argparse
import json
from pathlib import Path

from harness import figure, fresh_lab, row, seconds, table

COARSE = "--mesh 12 --range 1"
REQUESTS = [
    f"square --u=-2 --mu=-1 --vstop 32 {COARSE}",
    "square --tprime=-0.25 --mu=-1 --vstop 32 --mesh 12 --range 2",
    f"square --u 2 --mu 0 --vstop 32 {COARSE}",
    f"triangular --u 2 --j 1.2 --mu 1.5 --vstop 36 {COARSE}",
    f"honeycomb --u 3.6 --mu 1 --vstop 24 {COARSE}",
    f"square --u=-1.1 --mu=-1.5 --scale-min 1e-5 {COARSE}",
    f"triangular --u 5 --mu 2 {COARSE}",
    "kagome --u 3 --v1 1.5 --mu 0 --mesh 18 --range 1",
    "kagome --u 6 --mu 0 --mesh 18 --range 1",
    "cubic --u=-3 --mu=-1 --mesh 6 --range 0",
]


def measure(words: str) -> None:
    with fresh_lab() as lab:
        whole = seconds(lambda: lab.frgctl(f"submit --solver ordered --system {words}"))
        state = json.loads(lab.frgctl("order 1 --json"))
        times = [whole, seconds(lambda: lab.client.arrays(1, "density_of_states"))]
        what = f"{state['state']} {state['order']}"
        row(words, figure(state["transition_temperature"]), what, *map(figure, times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sr2ruo4", type=Path, help="the system file of docs/wannier.md")
    file = parser.parse_args().sr2ruo4
    couplings = ("--u 1.8 --set hund=0.25", "--u 1.6 --set hund=0.2") if file else ()
    materials = [f"{file.resolve()} {u} --mu 11.66 --mesh 18 --range 1" for u in couplings]
    table("Ordered states", "request; transition; state; seconds; density of states")
    for words in REQUESTS + materials:
        measure(words)


if __name__ == "__main__":
    main()
