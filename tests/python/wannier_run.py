"""Runs Wannier90 on a made-up model, whose orbitals are points."""

import itertools
import re
import subprocess
from dataclasses import dataclass, field, replace

import numpy as np


@dataclass(frozen=True)
class Crystal:
    """`hoppings` has h(R) by cell, in both directions. Positions are fractions of the cell."""

    cell: np.ndarray
    positions: np.ndarray
    hoppings: dict = field(repr=False)

    @classmethod
    def of(cls, cell, positions, hopping, reach=1, dimension=2):
        """`hopping(a, b, r)` gives the entry for the Cartesian vector r."""
        cell, positions = np.array(cell, float), np.array(positions, float)
        steps = [range(-reach, reach + 1)] * dimension + [[0]] * (3 - dimension)
        pairs = list(np.ndindex(len(positions), len(positions)))
        hoppings = {
            r: np.reshape(
                [hopping(a, b, (r + positions[b] - positions[a]) @ cell) for a, b in pairs],
                (len(positions), -1),
            ).astype(complex)
            for r in itertools.product(*steps)
        }
        return cls(cell, positions, hoppings)

    def hamiltonian(self, k):
        return sum(np.exp(2j * np.pi * np.dot(k, r)) * h for r, h in self.hoppings.items())

    def in_basis(self, columns):
        """Each column must lie on one atom."""
        turned = {r: columns.conj().T @ h @ columns for r, h in self.hoppings.items()}
        return Crystal(self.cell, self.positions[np.argmax(abs(columns), axis=0)], turned)

    def moved(self, shifts):
        """With the copy of each function in another cell as that of the home cell."""
        moved = moved_matrices(self.hoppings, shifts)
        return replace(self, positions=self.positions + shifts, hoppings=moved)


def moved_matrices(matrices, shifts):
    shifts, moved = np.array(shifts), {}
    for r, matrix in matrices.items():
        for (a, b), value in np.ndenumerate(matrix):
            for cell in {tuple(sign * (r + shifts[a] - shifts[b])) for sign in (1, -1)}:
                moved.setdefault(cell, np.zeros_like(matrix))
            moved[tuple(r + shifts[a] - shifts[b])][a, b] = value
    return moved


def rows(array):
    return "".join(" ".join(map(str, row)) + "\n" for row in array)


def hr_text(matrices):
    size = len(matrices[0, 0, 0])
    entries = [
        (*r, a + 1, b + 1, f"{value.real:.10f}", f"{value.imag:.10f}")
        for r, matrix in matrices.items()
        for (a, b), value in np.ndenumerate(matrix)
    ]
    return f"made up\n{size}\n{len(matrices)}\n" + "1 " * len(matrices) + "\n" + rows(entries)


def run(folder, crystal, grid, keys="", seed="w"):
    """Leaves the files of that seed name in the folder. The functions stay the crystal's own."""
    size = len(crystal.positions)
    points = np.array(list(np.ndindex(*grid))) / grid
    atoms = np.unique(crystal.positions % 1, axis=0)
    (folder / f"{seed}.win").write_text(
        f"num_wann = {size}\nnum_iter = 0\nsearch_shells = 200\nwrite_hr = true\n{keys}\n"
        f"mp_grid = {rows([grid])}"
        f"begin unit_cell_cart\n{rows(crystal.cell)}end unit_cell_cart\n"
        f"begin atoms_frac\n{rows(('C', *atom) for atom in atoms)}end atoms_frac\n"
        "begin projections\nrandom\nend projections\n"
        f"begin kpoints\n{rows(points)}end kpoints\n"
    )
    wannier90 = {"cwd": folder, "check": True, "capture_output": True}
    subprocess.run(["wannier90.x", "-pp", seed], **wannier90)
    listed = re.search("begin nnkpts(.*)end nnkpts", (folder / f"{seed}.nnkp").read_text(), re.S)
    neighbours = np.array(listed[1].split()[1:], int).reshape(-1, 5)

    energies, states = np.linalg.eigh([crystal.hamiltonian(k) for k in points])
    (folder / f"{seed}.eig").write_text(
        "".join(f"{m + 1:5}{k + 1:5}{e:18.12f}\n" for (k, m), e in np.ndenumerate(energies))
    )
    (folder / f"{seed}.amn").write_text(
        f"made up\n{size} {len(points)} {size}\n"
        + rows((m + 1, a + 1, k + 1, z.real, -z.imag) for (k, a, m), z in np.ndenumerate(states))
    )
    overlaps = f"made up\n{size} {len(points)} {len(neighbours) // len(points)}\n"
    for own, other, *wrap in neighbours:
        step = points[other - 1] + wrap - points[own - 1]
        phases = np.exp(-2j * np.pi * crystal.positions @ step)
        overlap = states[own - 1].conj().T * phases @ states[other - 1]
        overlaps += rows([(own, other, *wrap), *((z.real, z.imag) for z in overlap.T.ravel())])
    (folder / f"{seed}.mmn").write_text(overlaps)
    subprocess.run(["wannier90.x", seed], **wannier90)
    return folder / f"{seed}_hr.dat"
