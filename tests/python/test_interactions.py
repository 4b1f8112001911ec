"""The bare vertices of cRPA files, Slater's form and tails, against plain transcriptions."""

import itertools
import tomllib
from math import factorial, sqrt

import numpy as np
import pytest

import frgd
from wannier_run import Crystal, hr_text, moved_matrices, rows

TINY = 1e-5  # So weak an interaction does not flow.
Q = np.array([1, 2]) / 6


def assert_bare_vertex(client, system, vertex, range_=0):
    """`vertex(s1, s2, s3, s4)` takes sites (name, x, y). This compares pairing and charge at Q."""
    flow = client.submit(system=system, mesh=6, range=range_, scale_min=1)
    stop = client.trajectory(flow, snapshots=1)
    names = stop.flow.legend["orbitals"].split(",")
    bonds = stop.order["bonds"].astype(int)
    expected = np.zeros((2, len(bonds), len(bonds)), complex)
    for (i, (a, b, x, y)), (j, (c, d, z, w)) in itertools.product(enumerate(bonds), repeat=2):
        for r, s in itertools.product(range(-2, 3), repeat=2):
            first, second = (names[a], 0, 0), (names[b], x, y)
            third, fourth = (names[c], r, s), (names[d], r + z, s + w)
            charge = 2 * vertex(second, third, first, fourth) - vertex(second, third, fourth, first)
            values = np.array([vertex(third, fourth, first, second), charge])
            expected[:, i, j] += np.exp(2j * np.pi * Q @ (r, s)) * values
    np.testing.assert_allclose(stop.couplings[0, [0, 2], 1, 2] / TINY, expected, atol=2e-3)


def on_one_atom(names, **keys):
    hopping = [
        {"between": [name, name], "neighbour": 1, "value": -1 - i / 10}
        for i, name in enumerate(names)
    ]
    orbitals = dict.fromkeys(names, (0, 0))
    return {"lattice": [[1, 0], [0, 1]], "orbitals": orbitals, "hopping": hopping} | keys


def three_j(l1, l2, l3, m1, m2, m3):
    """By Racah's formula."""
    if m1 + m2 + m3 or abs(m2) > l2:
        return 0
    sides = (l1 + l2 - l3, l1 - l2 + l3, l2 + l3 - l1)
    tops = (*sides, l1 + m1, l1 - m1, l2 + m2, l2 - m2, l3 + m3, l3 - m3)
    total = 0
    for t in range(l1 + l2 + 1):
        counts = (t, l3 - l2 + t + m1, l3 - l1 + t - m2, sides[0] - t, l1 - t - m1, l2 - t + m2)
        if min(counts) >= 0:
            total += (-1) ** t / np.prod([float(factorial(n)) for n in counts])
    size = np.prod([float(factorial(n)) for n in tops]) / factorial(l1 + l2 + l3 + 1)
    return (-1) ** (l1 - l2 - m3) * sqrt(size) * total


def slater_tensor(shell, integrals):
    """<c d|V|a b> as [a, b, c, d], between real harmonics in Wannier90's order."""
    ms = range(-shell, shell + 1)
    tensor = np.zeros((len(ms),) * 4)
    for k, integral in zip(range(0, 7, 2), integrals, strict=False):
        zero = len(ms) * three_j(shell, k, shell, 0, 0, 0)
        gaunt = np.array(
            [[(-1) ** m * zero * three_j(shell, k, shell, -m, m - n, n) for n in ms] for m in ms]
        )
        tensor += integral * np.einsum("ca,bd->abcd", gaunt, gaunt)
    a, b, c, d = np.indices(tensor.shape)
    tensor *= a + b == c + d
    real = np.zeros((len(ms), len(ms)), complex)
    real[shell, 0] = 1
    for m in range(1, shell + 1):
        real[[shell - m, shell + m], 2 * m - 1] = np.array([1, (-1) ** m]) / sqrt(2)
        real[[shell - m, shell + m], 2 * m] = 1j * np.array([1, -((-1) ** m)]) / sqrt(2)
    return np.einsum(
        "abcd,ai,bj,ck,dl->ijkl", tensor, real, real, real.conj(), real.conj(), optimize=True
    ).real


F2_OF_F = 6435 / (286 + 195 * 0.668 + 250 * 0.494)


@pytest.mark.parametrize(
    ("harmonics", "per_j", "keys"),
    [
        ("pz px py", [5], {}),
        ("dz2 dxz dyz dx2-y2 dxy", [14 / 1.625, 14 * 0.625 / 1.625], {}),
        ("dz2 dxz dyz dx2-y2 dxy", [14 / 1.8, 14 * 0.8 / 1.8], {"f4_over_f2": 0.8}),
        (
            "fz3 fxz2 fyz2 fz(x2-y2) fxyz fx(x2-3y2) fy(3x2-y2)",
            F2_OF_F * np.array([1, 0.668, 0.494]),
            {},
        ),
    ],
)
def test_slater(client, harmonics, per_j, keys):
    shapes = harmonics.split()
    tensor = slater_tensor(len(shapes) // 2, [4, *(0.9 * np.array(per_j))])
    names = list("qzmbkxa"[: len(shapes)]) if keys else shapes
    term = {"kind": "slater", "u": 4, "j": 0.9, "scale": TINY} | keys
    term |= {"harmonics": shapes} if keys else {}

    def vertex(*sites):
        is_local = len({site[1:] for site in sites}) == 1
        return tensor[tuple(names.index(site[0]) for site in sites)] if is_local else 0

    assert_bare_vertex(client, on_one_atom(names, interaction=[term]), vertex)


def test_slater_needs_its_harmonics(client):
    for names, cause in [(["w1", "w2"], "'w1' is no harmonic"), (["xy", "px"], "of one shell")]:
        with pytest.raises(frgd.InvalidInput, match=cause):
            client.system(on_one_atom(names, interaction=[{"kind": "slater", "u": 1, "j": 1}]))


POSITIONS = np.array([[0, 0, 0], [0.4, 0.3, 0], [0, 0, 0]])


def screened(size, on_site):
    """Symmetric matrices that fall with the distance."""
    factors = 1 + np.random.default_rng(size).random((3, 3)) / 10

    def entry(a, b, r):
        length = np.linalg.norm(r) / 4
        return (
            on_site[a]
            if a == b and length == 0
            else size * (factors + factors.T)[a, b] / (6 + 20 * length)
        )

    return Crystal.of(np.diag([4, 4, 9]), POSITIONS, entry).hoppings


def wmat_text(matrices):
    """With the imaginary parts of a broadening."""
    blocks = (
        rows([r, *((a + 1, b + 1, x.real, -0.02) for (a, b), x in np.ndenumerate(matrix))]) + "\n"
        for r, matrix in matrices.items()
    )
    return "#Screened Coulomb\n#1:R1, 2:R2, 3:R3\n#1:i, 2:j, 3:Re, 4:Im\n" + "".join(blocks)


@pytest.fixture
def respack(tmp_path):
    """A folder in which the third function lies in another cell than its atom."""
    random = np.random.default_rng(3).normal(size=(3, 3))
    crystal = Crystal.of(
        np.diag([4, 4, 9]),
        POSITIONS,
        lambda a, b, r: (random + random.T)[a, b] * np.exp(-(r @ r + 0.3 * r[0] * r[1]) / 12),
    )
    shifts = [[0, 0, 0], [0, 0, 0], [1, -1, 0]]
    u, j = screened(8, [4, 5, 4.4]), screened(1, [4, 5, 4.4])
    (tmp_path / "zvo_hr.dat").write_text(hr_text(crystal.moved(shifts).hoppings))
    (tmp_path / "zvo_geom.dat").write_text(rows([*crystal.cell, [3], *(POSITIONS + shifts)]))
    for matrices, names in ((u, ("zvo_ur.dat", "dat.Wmat")), (j, ("zvo_jr.dat", "dat.Jmat"))):
        (tmp_path / names[0]).write_text(hr_text(moved_matrices(matrices, shifts)))
        (tmp_path / names[1]).write_text(wmat_text(moved_matrices(matrices, shifts)))

    def system(first, second, **keys):
        term = {"kind": "crpa", "u": tmp_path / first, "j": tmp_path / second, "scale": "s"} | keys
        files = {"wannier90": tmp_path / "zvo_hr.dat", "plane": [[1, 0, 0], [0, 1, 0]]}
        return files | {"parameters": {"s": TINY}, "interaction": [term]}

    return system, u, j


@pytest.mark.parametrize(
    ("files", "keys"),
    [(("zvo_ur.dat", "zvo_jr.dat"), {}), (("dat.Wmat", "dat.Jmat"), {"reach": 0.7})],
)
def test_crpa(client, respack, files, keys):
    system, u, j = respack

    def entry(matrices, first, second):
        a, b = int(first[0][1]) - 1, int(second[0][1]) - 1
        cell = (second[1] - first[1], second[2] - first[2], 0)
        is_near = np.linalg.norm(cell + POSITIONS[b] - POSITIONS[a]) <= keys.get("reach", 9)
        return matrices[cell][a, b].real if cell in matrices and is_near else 0

    def vertex(s1, s2, s3, s4):
        if (s1, s2) == (s3, s4):
            return entry(u, s1, s2)
        if (s1, s2) == (s4, s3):
            return entry(j, s1, s2)
        return entry(j, s1, s3) if (s1, s3) == (s2, s4) else 0

    assert_bare_vertex(client, system(*files, **keys), vertex, range_=0.7)


def test_crpa_files_must_fit(client, respack, tmp_path):
    system, u, _ = respack
    (tmp_path / "home_ur.dat").write_text(hr_text(u))
    (tmp_path / "short.Wmat").write_text(wmat_text(u)[:-80])
    (tmp_path / "one_ur.dat").write_text(hr_text({(0, 0, 0): np.eye(1)}))
    for files, cause in [
        (("zvo_jr.dat", "zvo_ur.dat"), "swapped"),
        (("home_ur.dat", "zvo_jr.dat"), "largest where they are not nearest"),
        (("short.Wmat", "zvo_jr.dat"), r"short\.Wmat:\d+: "),
        (("one_ur.dat", "zvo_jr.dat"), "has 1 Wannier functions, but there are 3"),
        (("gone_ur.dat", "zvo_jr.dat"), r"gone_ur\.dat"),
    ]:
        with pytest.raises(frgd.InvalidInput, match=cause):
            client.system(system(*files))


@pytest.mark.parametrize(("noise", "symmetry"), [(0.004, "C4v"), (0.4, "C2v")])
def test_crpa_is_symmetrised_within_the_tolerance(client, tmp_path, noise, symmetry):
    cells = {(0, 0, 0): 4, (1, 0, 0): 1, (-1, 0, 0): 1, (0, 1, 0): 1 + noise, (0, -1, 0): 1 + noise}
    (tmp_path / "dat.Wmat").write_text(wmat_text({r: np.eye(1) * x for r, x in cells.items()}))
    (tmp_path / "dat.Jmat").write_text(wmat_text({(0, 0, 0): np.zeros((1, 1))}))
    term = {"kind": "crpa", "u": tmp_path / "dat.Wmat", "j": tmp_path / "dat.Jmat"}
    system = on_one_atom(["s"], interaction=[term])
    assert client.summary(system)["symmetry"] == symmetry
    assert ("would restore it" in client.system(system).notes[0]) == (symmetry == "C2v")


def test_an_atom_whose_j_is_missing_gets_that_of_its_twin(client, tmp_path):
    """RESPACK has given J for R = 0 alone, and the last function lies in another cell."""
    positions = np.array([[0, 0, 0]] * 2 + [[0.5, 0.5, 0]] * 2)
    shifts = [[0, 0, 0]] * 3 + [[0, 1, 0]]

    def write(name, entry, only_home=False):
        matrices = Crystal.of(np.diag([4, 4, 9]), positions, entry).moved(shifts).hoppings
        (tmp_path / name).write_text(
            hr_text({r: x * (not only_home or not any(r)) for r, x in matrices.items()})
        )

    def hopping(a, b, r):
        return (-1 - a % 2 - b % 2) * (0 < r @ r < 9)

    write("zvo_hr.dat", hopping)
    write("zvo_ur.dat", lambda a, b, r: (3 + (a == b)) * (r @ r == 0))
    write("zvo_jr.dat", lambda a, b, r: 0.5 if r @ r == 0 else 0.01, only_home=True)
    (tmp_path / "zvo_geom.dat").write_text(rows([*np.diag([4, 4, 9]), [4], *(positions + shifts)]))
    term = {"kind": "crpa", "u": tmp_path / "zvo_ur.dat", "j": tmp_path / "zvo_jr.dat", "reach": 0}
    system = {"wannier90": tmp_path / "zvo_hr.dat", "plane": [[1, 0, 0], [0, 1, 0]]}
    system["interaction"] = [term]
    terms = tomllib.loads(client.system(system).text)["interaction"]
    assert [each["value"] for each in terms if each["orbitals"] == ["w3", "w4", "w4", "w3"]] == [
        0.5
    ]

    write("zvo_hr.dat", lambda a, b, r: hopping(a, b, r) + 0.7 * (a == b > 1 and r @ r == 0))
    with pytest.raises(frgd.InvalidInput, match="lacks J between functions of the atom of w3"):
        client.system(system)


def test_a_tail(client):
    term = {"kind": "density", "reach": 2.1, "value": "v * exp(-r / d) / r"}
    system = on_one_atom(["a", "b"], parameters={"v": TINY, "d": 3}, interaction=[term])

    def vertex(s1, s2, s3, s4):
        r = np.hypot(s2[1] - s1[1], s2[2] - s1[2])
        return np.exp(-r / 3) / r if (s1, s2) == (s3, s4) and 0 < r < 2.1 else 0

    assert_bare_vertex(client, system, vertex, range_=1)


def test_the_default_range_holds_a_tail_and_a_shorter_one_says_that_it_does_not(client):
    tail = [{"kind": "density", "reach": 6, "value": "0.5 / r"}, {"kind": "hubbard", "value": 2}]
    system = on_one_atom(["s"], interaction=tail)
    assert client.summary(system)["parameters"]["range"] == 6
    short = client.submit(system=system, mesh=14, range=1, scale_min=1)
    assert "Interactions of up to 0.35 reach beyond the bonds" in short.note
    near = on_one_atom(["s"], interaction=[tail[0] | {"reach": 1}, tail[1]])
    assert client.submit(system=near, mesh=14, range=1, scale_min=1).note is None
    far = on_one_atom(["s"], interaction=[tail[0] | {"reach": 14}])
    assert client.summary(far)["refusal"] == ""
