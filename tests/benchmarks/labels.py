"""How often a default answer is wrong or unresolved, whether its spread holds, and what it costs.

Arguments: "patches" or "systems" (default: both), the number of random points, and a seed.
"""

import math
import sys

import numpy as np

from harness import cpu_seconds, figure, fresh_lab, row, table


def square_points(random, count):
    return {
        "tprime": random.uniform(-0.45, 0, count),
        "filling": random.uniform(0.6, 1.3, count),
        "u": random.uniform(2, 4, count),
        "v1": random.uniform(0, 1, count) * (np.arange(count) % 3 == 0),
    }


def near_van_hove(random, count, mu, width, u):
    return {
        "mu": mu + random.uniform(-width, width, count),
        "u": random.uniform(*u, count),
        "v1": random.uniform(0, 1, count) * (np.arange(count) % 3 == 0),
    }


def patch_families(random, count):
    """Each has its points, the arguments of its requests, and those of its references."""
    yield square_points(random, count), {}, [{"nk": 128}, {"nk": 160}]


def system_families(random, count):
    """The references have a range longer by a half, and follow peaks between mesh points."""
    sixth = count // 6
    for system, points, longer in [
        ("square", square_points(random, count - 3 * sixth), 6),
        ("triangular", near_van_hove(random, sixth, 2, 0.15, (3, 6)), 6),
        ("honeycomb", near_van_hove(random, sixth, 1, 0.08, (2.5, 4.5)), 4.6),
        ("kagome", near_van_hove(random, sixth, 0, 0.08, (2, 7)), 2.3),
    ]:
        fine = {"range": longer, "zoom": 5, "accuracy": 0.1}
        yield points, {"system": system}, [fine]


def run(points, **options):
    """The flows from a daemon with nothing cached, and the processor time that they took."""
    with fresh_lab() as lab:
        sweep, seconds = cpu_seconds(
            lab, lambda: lab.client.sweep(points=points, keep="summary", **options)
        )
        return lab.client.flows(sweep), seconds


def distance(flow, reference):
    return abs(reference.final_scale / flow.final_scale - 1)


def differs(leading, flow, reference):
    ratio = abs(math.log(flow.final_scale / reference.final_scale))
    return leading != reference.leading or ratio > math.log(1.5)


def references_of(flows, points, options, fine):
    """For each flow the first reference, and the next one for as long as it differs from them."""
    references = [[] for _ in flows]
    for arguments in fine:
        due = [
            i
            for i, flow in enumerate(flows)
            if all(differs(flow.findings[0]["leading"], flow, each) for each in references[i])
        ]
        if due:
            finer, _ = run({name: x[due] for name, x in points.items()}, **options, **arguments)
            for i, reference in zip(due, finer, strict=True):
                references[i].append(reference)
    return references


def report(name, flows, references, seconds):
    """An answer is wrong if it differs from each of its references."""
    pairs = list(zip(flows, references, strict=True))
    unchecked = sum(all(differs(f.findings[0]["leading"], f, r) for r in refs) for f, refs in pairs)
    answered = [(f, refs) for f, refs in pairs if f.leading != "unresolved"]
    wrong = [(f, refs) for f, refs in answered if all(differs(f.leading, f, r) for r in refs)]
    barred = [(f, refs[-1]) for f, refs in answered if f.spread is not None]
    covered = sum(distance(f, reference) <= f.spread for f, reference in barred)
    row(
        name,
        len(flows),
        unchecked,
        len(wrong),
        len(flows) - len(answered),
        f"{covered} of {len(barred)}",
        figure(100 * np.median([f.spread for f, _ in barred])),
        figure(seconds),
    )
    return wrong


def main(solver=None, count=300, seed=2029):
    kinds = {"patches": patch_families, "systems": system_families}
    table(
        "Default answers against finer flows",
        "points; count; wrong without the check; wrong; unresolved; within the spread; "
        "median spread in %; CPU seconds",
    )
    wrong = []
    for kind in [solver] if solver else kinds:
        for points, options, fine in kinds[kind](np.random.default_rng(int(seed)), int(count)):
            flows, seconds = run(points, **options)
            references = references_of(flows, points, options, fine)
            wrong += report(options.get("system", kind), flows, references, seconds)
    for flow, references in wrong:
        answers = [(each.leading, figure(each.final_scale)) for each in (flow, *references)]
        print("Wrong:", flow.requested, *answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
