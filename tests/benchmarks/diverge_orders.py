"""The order that grows fastest, from the vertices of another N-patch code.

Each order has a coupling W, a loop L and a form factor f. From h = f, dh/dl = -W L h, and the
order with the largest dchi/dl = sum L h^2 at the stop leads. Only q = 0 and (pi, pi) are tried.
"""

import math

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]


def nearest(cells: Indices, patches: Indices, mesh: int) -> Indices:
    """The patch closest to each mesh point, on the torus."""
    best = np.full(len(cells), np.inf)
    owner = np.zeros(len(cells), dtype=np.int64)
    for i, patch in enumerate(patches):
        x, y = ((cells - patch + mesh // 2) % mesh - mesh // 2).T
        distance = x * x + y * y
        owner[distance < best] = i
        best = np.minimum(best, distance)
    return owner


class Susceptibilities:
    """Keeps a few slices of each vertex; the costly part waits for `leading`."""

    def __init__(self, patches: Indices, mesh: int, tprime: float) -> None:
        self.patches, self.mesh, self.tprime = patches, mesh, tprime
        self.size = len(patches)
        self.opposite = nearest(-patches, patches, mesh)
        self.nested = nearest(patches + mesh // 2, patches, mesh)
        self.history: list[tuple[float, dict[str, Array]]] = []

    def record(self, scale: float, vertex: NDArray[np.complex128]) -> None:
        a, b = np.indices((self.size, self.size))
        couplings = {
            "pairing": vertex[a, self.opposite[a], b].real,
            "spin_0": -vertex[a, b, b].real,
            "spin_pi": -vertex[a, self.nested[b], b].real,
        }
        self.history.append((scale, couplings))

    def leading(self, start: float) -> str:
        cells = np.indices((self.mesh, self.mesh)).reshape(2, -1).T
        owner = nearest(cells, self.patches, self.mesh)
        x, y = np.cos(cells.T * math.tau / self.mesh)
        xi = -2 * (x + y) - 4 * self.tprime * (x * y + 1)
        partners = {"pairing": -xi, "spin_0": xi, "spin_pi": xi + 4 * (x + y)}

        kx, ky = self.patches.T * math.tau / self.mesh
        orders = {
            "af": ("spin_pi", np.ones(self.size)),
            "fm": ("spin_0", np.ones(self.size)),
            "sc_d": ("pairing", np.cos(kx) - np.cos(ky)),
            "sc_p": ("pairing", np.sin(kx)),
        }
        h = {name: f / np.sqrt(np.mean(f**2)) for name, (_, f) in orders.items()}
        growth = {}
        for scale, couplings in self.history:
            loops = {}
            for channel, other in partners.items():
                # The sharp regulator's [g(a / s) - g(b / s)] / (a - b), in closed form.
                d = scale * (scale**2 - xi * other) / ((scale**2 + xi**2) * (scale**2 + other**2))
                loops[channel] = np.bincount(owner, d, self.size) / (math.pi * len(cells))
            for name, (channel, _) in orders.items():
                h[name] -= math.log(start / scale) * couplings[channel] @ (loops[channel] * h[name])
                growth[name] = float(loops[channel] @ h[name] ** 2)
            start = scale
        return max(growth, key=growth.__getitem__)
