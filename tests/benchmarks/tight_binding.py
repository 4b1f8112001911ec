"""A system in a plane as plain lists, read from its TOML text without frgd's code."""

import itertools
import math
import tomllib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pair = tuple[int, int, tuple[int, int]]  # Orbital a in the home cell, and b in that cell.
Matrix = NDArray[Any]

PAULI = {
    "x": np.array([[0, 1], [1, 0]]),
    "y": np.array([[0, -1j], [1j, 0]]),
    "z": np.array([[1, 0], [0, -1]]),
}


class TightBinding:
    """Matrices in orbitals have the spin, if there is one, as their slower index.

    The hoppings include -mu.
    """

    def __init__(self, text: str, values: dict[str, float], mu: float) -> None:
        self.file = tomllib.loads(text)
        self.values = self.file["parameters"] | values
        self.names = list(self.file["orbitals"])
        self.lattice = self._rows(self.file["lattice"])
        self.lattice /= np.linalg.norm(self.lattice, axis=1).min()
        # Typed thirds become exact.
        fractions = np.round(self._rows(self.file["orbitals"].values()) * 24) / 24
        self.positions = fractions @ self.lattice
        self.spins = 2 if any("spin" in term for term in self.file["hopping"]) else 1
        self.size = self.spins * len(self.names)
        self.hoppings: dict[tuple[int, int], Matrix] = {(0, 0): -mu * np.eye(self.size)}
        for term in self.file["hopping"]:
            self._add_hopping(term)

    def interactions(self) -> Iterator[tuple[str, Pair, float]]:
        """On each atom: "D" for densities, "C" for exchange and "P" for pair hopping."""
        for term in self.file["interaction"]:
            if term["kind"] == "vertex" and "cells" not in term:
                yield from self._entries(term)
                continue
            if term["kind"] not in ("hubbard", "kanamori"):
                if self._number(term["value"]):
                    raise NotImplementedError(term)
                continue
            orbitals = [self.names.index(name) for name in term.get("orbitals", self.names)]
            u = self._number(term.get("u", term.get("value")))
            yield from (("D", (a, a, (0, 0)), u) for a in orbitals)
            if term["kind"] == "kanamori":
                j = self._number(term["j"])
                for a, b in itertools.permutations(orbitals, 2):
                    for channel, value in (("D", u - 2 * j), ("C", j), ("P", j)):
                        yield channel, (a, b, (0, 0)), value

    def _entries(self, term: dict[str, Any]) -> Iterator[tuple[str, Pair, float]]:
        """Entries among three or four orbitals have none of those forms, and are left out."""
        a, b, c, d = map(self.names.index, term["orbitals"])
        value = self._number(term["value"]) * self._number(term.get("scale", 1))
        forms = {(a, a, c, c): ("P", c), (a, b, b, a): ("C", b), (a, b, a, b): ("D", b)}
        if (a, b, c, d) in forms:
            channel, other = forms[a, b, c, d]
            yield from ((channel, (*pair, (0, 0)), value) for pair in {(a, other), (other, a)})

    def bonds(self, longest: float) -> int:
        """Between all orbitals, without spin."""
        cells = np.array(list(itertools.product(range(-4, 5), repeat=2))) @ self.lattice
        steps = self.positions[:, None, None] - self.positions[:, None] + cells
        return int((np.linalg.norm(steps, axis=-1) <= longest).sum())

    def symmetries(self) -> Iterator[tuple[Matrix, Matrix]]:
        """Each rotation or mirror R about the origin, and a U with U H(k) U+ = H(R k)."""
        random = np.random.default_rng(1)
        unit = np.eye(self.size)
        for entries in itertools.product((1, 0, -1), repeat=4):
            rotation = self.lattice.T @ np.reshape(entries, (2, 2)) @ np.linalg.inv(self.lattice.T)
            if not np.allclose(rotation @ rotation.T, np.eye(2)):
                continue
            equations = [
                np.kron(unit, self._hamiltonian(k).T)
                - np.kron(self._hamiltonian(rotation @ k), unit)
                for k in random.normal(size=(6, 2))
            ]
            # U joins an orbital only to those at its image.
            steps = (self.positions[:, None] - self.positions @ rotation.T) @ np.linalg.inv(
                self.lattice
            )
            apart = abs(steps - np.round(steps)).max(axis=-1) > 1e-6
            equations.append(np.diag(np.tile(apart, (self.spins,) * 2).ravel()))
            _, sizes, vectors = np.linalg.svd(np.vstack(equations), full_matrices=False)
            solutions = vectors[sizes < 1e-6].conj()
            if len(solutions):
                # The projection of a real matrix keeps the interaction too.
                near = unit.ravel() + 0.01 * random.normal(size=self.size**2)
                guess = solutions.T @ solutions.conj() @ near
                left, _, right = np.linalg.svd(guess.reshape(unit.shape))
                yield rotation, left @ right

    def _hamiltonian(self, k: Matrix) -> Matrix:
        """With the phases of the orbitals' positions."""
        phases = np.tile(np.exp(1j * self.positions @ k), self.spins)
        matrix = sum(
            np.exp(1j * (cell @ self.lattice @ k)) * h for cell, h in self.hoppings.items()
        )
        return phases.conj()[:, None] * matrix * phases

    def _number(self, value: float | str) -> float:
        if not isinstance(value, str):
            return value
        known = {name: getattr(math, name) for name in ("pi", "sqrt", "sin", "cos", "exp")}
        return eval(value.replace("^", "**"), known, self.values)

    def _rows(self, rows: Any) -> Matrix:
        return np.array([[self._number(x) for x in row] for row in rows], float)

    def _pairs(self, term: dict[str, Any]) -> list[Pair]:
        """Each unordered pair once."""
        between = [self.names.index(name) for name in term.get("between", ())]
        if "neighbour" not in term:
            return [(*between, tuple(term.get("cell", (0, 0))))]
        lengths = {
            (a, b, (x, y)): round(
                math.dist((x, y) @ self.lattice + self.positions[b], self.positions[a]), 6
            )
            for a, b in itertools.product(range(len(self.names)), repeat=2)
            for x, y in itertools.product(range(-4, 5), repeat=2)
            if (a, x, y) < (b, -x, -y) and sorted(between) in ([], [a, b])
        }
        shell = sorted(set(lengths.values()) - {0})[term["neighbour"] - 1]
        return [pair for pair, length in lengths.items() if length == shell]

    def _add_hopping(self, term: dict[str, Any]) -> None:
        value = complex(*(self._number(term.get(key, 0)) for key in ("value", "imaginary")))
        spin = PAULI.get(term.get("spin"), np.eye(self.spins))
        unit = np.eye(len(self.names))
        for a, b, (x, y) in self._pairs(term) if value else ():
            matrix = value * np.kron(spin, np.outer(unit[a], unit[b]))
            self.hoppings[x, y] = self.hoppings.get((x, y), 0) + matrix
            if (a, x, y) != (b, 0, 0):
                self.hoppings[-x, -y] = self.hoppings.get((-x, -y), 0) + matrix.conj().T
