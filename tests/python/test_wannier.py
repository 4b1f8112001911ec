"""Files from real runs of Wannier90 must give the physics of the model that went in."""

import csv
import io
import json
import tomllib

import h5py
import numpy as np
import pytest

import frgd
from wannier_run import Crystal, hr_text, run

PLANE = [[1, 0, 0], [0, 1, 0]]
SQUARE = np.diag([4.0, 4.0, 17.0])
HEXAGONAL = [[2.46, 0, 0], [1.23, 2.130422, 0], [0, 0, 20]]
KANAMORI = [{"kind": "kanamori", "u": 3, "j": 0.6}]
COARSE = {"mesh": 8, "range": 1, "scale_min": 0.3}
PATH = (
    "begin kpoint_path\nG 0 0 0 X .4 .3 .2\nend kpoint_path\nbands_num_points = 7\nbands_plot = t"
)


def t2g_hopping(a, b, r):
    """Of xz, yz and xy. The last has a small part that joins it to the others."""
    x, y = r[:2] / 4
    if x == y == 0:
        return -0.3 * (a == b == 2)
    if a == b:
        return -[x * x + 0.2 * y * y, y * y + 0.2 * x * x, 0.8][a] / (x * x + y * y) ** 3
    if 2 in (a, b):
        return 0.2 * (1 if a < b else -1) * (y, x)[min(a, b)] * (x * y == 0)
    return 0.15 * x * y


T2G = Crystal.of(SQUARE, [[0, 0, 0]] * 3, t2g_hopping)


def with_spin(crystal, coupling=0.0):
    """Interleaved, with L.S between the three orbitals."""
    hoppings = {r: np.kron(h, np.eye(2)) for r, h in crystal.hoppings.items()}
    pauli = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
    for (a, b), spin in {(0, 1): -pauli[2], (0, 2): pauli[0], (1, 2): -pauli[1]}.items():
        block = 1j * coupling * np.kron(np.outer(np.eye(3)[a], np.eye(3)[b]), spin)
        hoppings[0, 0, 0] = hoppings[0, 0, 0] + block + block.conj().T
    return Crystal(crystal.cell, np.repeat(crystal.positions, 2, axis=0), hoppings)


def random_phases(count, seed):
    return np.diag(np.exp(2j * np.pi * np.random.default_rng(seed).random(count)))


def layer(file, **keys):
    return {"wannier90": file, "plane": PLANE, "interaction": KANAMORI} | keys


def plainly(folder, crystal, **keys):
    """The same model with nothing left to find out."""
    (folder / "plain_hr.dat").write_text(hr_text(crystal.hoppings))
    orbitals = dict.fromkeys("abc", (0, 0))
    return layer(folder / "plain_hr.dat", lattice=[[1, 0], [0, 1]], orbitals=orbitals) | keys


def assert_same_flow(client, system, reference, **parameters):
    ours, theirs = (
        client.submit(system=each, **COARSE | parameters) for each in (system, reference)
    )
    assert ours.symmetry == theirs.symmetry
    assert ours.lowest == pytest.approx(theirs.lowest, rel=2e-3)


@pytest.fixture(scope="module")
def triclinic():
    """Its hoppings are too long for the grid, so that the shifts matter."""
    rng = np.random.default_rng(1)
    cell = [[3, 0, 0], [0.4, 3.2, 0], [0.3, 0.2, 3.5]]
    positions = [[0, 0, 0], [0.45, 0.3, 0.1], [-0.3, -0.35, 0.4]]
    sizes = rng.normal(size=(3, 3))
    sizes += sizes.T
    return Crystal.of(
        cell, positions, lambda a, b, r: sizes[a, b] * np.exp(-np.linalg.norm(r) / 3), 2, 3
    )


@pytest.mark.parametrize(
    ("keys", "removed"),
    [
        ("write_xyz = t", []),
        ("write_xyz = t\ntranslate_home_cell = t", ["w.wout"]),
        ("write_tb = t", ["w.wout", "w.win"]),
        ("", []),
        ("use_ws_distance = t", ["w_wsvec.dat"]),
        ("use_ws_distance = f", []),
    ],
)
def test_bands_are_those_of_wannier90(client, tmp_path, triclinic, keys, removed):
    file = run(tmp_path, triclinic, (3, 3, 2), f"{PATH}\n{keys}")
    for name in removed:
        (tmp_path / name).unlink()
    k = np.loadtxt(tmp_path / "w_band.kpt", skiprows=1)[:, :3]
    expected = np.loadtxt(tmp_path / "w_band.dat")[:, 1].reshape(3, -1).T
    np.testing.assert_allclose(client.bands({"wannier90": file}, k).energies, expected, atol=5e-5)
    found = [atom["position"] for atom in client.summary({"wannier90": file})["atoms"]]
    np.testing.assert_allclose(found, triclinic.positions % 1, atol=1e-4)


def test_missing_shifts_that_cannot_be_worked_out_are_refused(client, tmp_path, triclinic):
    file = run(tmp_path, triclinic, (3, 3, 2), "use_ws_distance = t")
    for name in ("w_wsvec.dat", "w.wout"):
        (tmp_path / name).unlink()
    with pytest.raises(frgd.InvalidInput, match=r"w_wsvec\.dat is missing; to work its shifts out"):
        client.system({"wannier90": file})


@pytest.mark.parametrize("seed", range(4))
def test_cells_phases_and_mixing_of_functions_make_no_difference(client, tmp_path, seed):
    rng = np.random.default_rng(seed)
    mixing = np.linalg.qr(rng.normal(size=(3, 3)) + 1j * (seed == 3) * rng.normal(size=(3, 3)))[0]
    written = T2G.in_basis((mixing if seed > 1 else np.eye(3)) @ random_phases(3, seed))
    shifts = np.c_[rng.integers(-1, 2, (3, 2)), [0, 0, 0]]
    file = run(tmp_path, written.moved(shifts), (8, 8, 1))
    typed = {"orbitals": dict.fromkeys("abc", (0.5, 0.25))} if seed % 2 else {}
    assert_same_flow(client, layer(file, **typed), plainly(tmp_path, T2G), mu=0.5)
    assert client.summary(layer(file, **typed))["symmetry"] == "C4v"


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4, 5], [0, 2, 4, 1, 3, 5]])
@pytest.mark.parametrize("keys", ["spinors = true", ""])
def test_spinors_and_their_order_are_found(client, tmp_path, order, keys):
    spinors = with_spin(T2G, 0.2)
    written = spinors.in_basis(np.eye(6)[:, order] @ random_phases(6, order[1]))
    file = run(tmp_path, written, (4, 4, 1), keys)
    reference = plainly(tmp_path, spinors, spinors="interleaved")
    assert_same_flow(client, layer(file), reference, filling=4, range=0)
    wrong = "blocks" if order[1] == 1 else "interleaved"
    with pytest.raises(frgd.InvalidInput, match="breaks time reversal"):
        client.system(layer(file, spinors=wrong))
    with pytest.raises(frgd.InvalidInput, match="two spins each"):
        client.system(layer(file, orbitals=dict.fromkeys("abcdef", (0, 0))))


def test_a_magnet_comes_as_spinors_or_as_two_files(client, tmp_path):
    def split(crystal, field):
        shifted = crystal.hoppings[0, 0, 0] + field + 5 * np.eye(len(field))
        return Crystal(crystal.cell, crystal.positions, crystal.hoppings | {(0, 0, 0): shifted})

    magnet = split(with_spin(T2G), np.diag([-1, 1] * 3))
    reference = plainly(tmp_path, magnet, spinors="interleaved")
    blocks = run(
        tmp_path, magnet.in_basis(np.eye(6)[:, [0, 2, 4, 1, 3, 5]]), (4, 4, 1), "spinors=t"
    )
    assert_same_flow(client, layer(blocks), reference, mu=5, range=0)
    up = run(tmp_path, split(T2G, -np.eye(3)).in_basis(random_phases(3, 1)), (6, 6, 1), seed="up")
    down = (
        split(T2G, np.eye(3))
        .in_basis(np.diag([1, -1, 1j]))
        .moved([[0, 0, 0], [1, 0, 0], [0, 0, 0]])
    )
    pair = {"up": up, "down": run(tmp_path, down, (6, 6, 1), seed="down")}
    assert_same_flow(client, layer(pair), reference, mu=5, range=0)


@pytest.fixture(scope="module")
def bilayer(tmp_path_factory):
    """Of graphene, in the middle of its cell, so that its layers' centres land at both ends."""
    low, high = 0.5 - 3.35 / 40, 0.5 + 3.35 / 40
    positions = [[1 / 3, 1 / 3, low], [2 / 3, 2 / 3, low], [2 / 3, 2 / 3, high], [0, 0, high]]

    def hopping(a, b, r):
        return {1.42: -2.7, 3.35: 0.4}.get(round(np.linalg.norm(r), 2), 0)

    return run(
        tmp_path_factory.mktemp("slab"), Crystal.of(HEXAGONAL, positions, hopping), (6, 6, 1)
    )


def test_a_split_slab_keeps_the_hopping_between_its_layers(client, bilayer):
    bands = client.bands(layer(bilayer, interaction=[]), [[2 / 3, 1 / 3]])
    np.testing.assert_allclose(bands.energies[0], [-0.4, 0, 0, 0.4], atol=1e-5)


def test_a_tail_knows_the_height_between_layers(client, bilayer):
    tail = [{"kind": "density", "reach": 1.5, "value": "1 / r"}]
    found = client.summary(layer(bilayer, interaction=tail))["interactions"]
    by_distance = {round(each["distance"], 2): each["size"] for each in found}
    assert by_distance[0] == pytest.approx(2.46 / 3.35, rel=1e-4)
    assert by_distance[0.58] == pytest.approx(3**0.5, rel=1e-4)


def test_typed_geometry_must_agree_with_the_files(client, bilayer):
    right = {"a": ["1/3", "1/3"], "b": ["-1/3", "2/3"], "c": ["2/3", "2/3"], "d": [1, 0]}
    assert client.summary(layer(bilayer, interaction=[], orbitals=right))["symmetry"] == "C6v"
    swapped = right | {"a": right["b"], "b": right["a"]}
    with pytest.raises(frgd.InvalidInput, match="Angstrom from the centre of its function"):
        client.system(layer(bilayer, interaction=[], orbitals=swapped))
    with pytest.raises(frgd.InvalidInput, match="an angle of 120 degrees"):
        client.system(layer(bilayer, interaction=[], lattice=[[1, 0], [-0.5, 0.866]]))


def test_names_and_units_as_people_have_them(client, tmp_path):
    reference = client.system(layer(run(tmp_path, T2G, (4, 4, 1), "write_xyz = t")))
    win = (tmp_path / "w.win").read_text()
    in_bohr = win.replace("4.0 ", "7.55890450 ").replace("17.0", "32.12534412")
    (tmp_path / "w.win").write_text(in_bohr.replace("_cart\n", "_cart\nBohrs\n", 1))
    (tmp_path / "w.wout").unlink()
    (tmp_path / "w_hr.dat").rename(tmp_path / "w_hr.dat_nsymm48")
    systems = [client.system(layer(tmp_path / "w_hr.dat_nsymm48"))]
    for name in ("w_hr.dat_nsymm48", "w.win", "w_wsvec.dat", "w_centres.xyz"):
        (tmp_path / name).rename(tmp_path / (name.removesuffix("_nsymm48") + "up"))
    systems.append(client.system(layer(tmp_path / "w_hr.datup")))
    for found in (tomllib.loads(system.text) for system in systems):
        assert found["hopping"] == tomllib.loads(reference.text)["hopping"]
        np.testing.assert_allclose(found["lattice"], 4 * np.eye(2), atol=1e-6)


def test_a_near_symmetry_names_the_tolerance_that_restores_it(client, tmp_path):
    strained = Crystal.of(
        SQUARE, T2G.positions, lambda a, b, r: t2g_hopping(a, b, r) * (1 + r[0] ** 2 / 600)
    )
    system = plainly(tmp_path, strained)
    note = client.system(system).notes[-1]
    assert "the symmetry C2v" in note
    assert note.endswith("would give them C4v")
    tolerance = note.split("tolerance = ")[1].split()[0]
    assert client.summary(system | {"tolerance": tolerance})["symmetry"] == "C4v"


def test_the_rough_symmetry_of_many_functions_is_found(client, tmp_path):
    """Eleven pairs of p orbitals on one atom, which a rotation mixes."""
    rng = np.random.default_rng(5)
    sigma, pi, levels = (x + x.T for x in rng.normal(size=(3, 11, 11)))

    def hopping(a, b, r):
        shells, same = (a // 2, b // 2), a % 2 == b % 2
        along = r[a % 2] * r[b % 2] / 2.46**2
        by_length = {0: levels[shells] * same, 2.46: sigma[shells] * along + pi[shells] * same}
        noise = 0.002 * np.sin(7 * (a + b) + 3 * r[0] * r[1])
        return by_length.get(round(np.linalg.norm(r), 2), 0) + noise

    crystal = Crystal.of(HEXAGONAL, [[0, 0, 0]] * 22, hopping)
    orbitals = {f"p{a}": (0, 0) for a in range(22)}
    system = plainly(tmp_path, crystal, lattice=[[2, 0], [1, 3**0.5]], orbitals=orbitals)
    assert client.system(system).notes[-1].count("the hoppings have the symmetry C6v") == 1


def test_a_cutoff_keeps_the_symmetry_and_tells_how_far_the_bands_moved(client, tmp_path):
    whole = plainly(tmp_path, T2G)
    cut = whole | {"cutoff": 0.5}
    k = np.array(list(np.ndindex(24, 24))) / 24
    shift = abs(client.bands(cut, k).energies - client.bands(whole, k).energies).max()
    assert shift > 0.1
    assert f"moved no band by more than {shift:.2g}" in client.system(cut).notes[-1]
    summary = client.summary(cut)
    assert summary["symmetry"] == "C4v"
    assert {each["distance"] for each in summary["hoppings"]} == {1}


def test_frgctl_says_what_it_has_understood(daemon, client, tmp_path):
    run(tmp_path, T2G, (4, 4, 1), "fermi_energy = 0.25")
    file = tmp_path / "t2g.toml"
    file.write_text(
        f'wannier90 = "w_hr.dat"\nplane = {PLANE}\n'
        'interaction = [{ kind = "kanamori", u = "sqrt (9)", j = "0.5**2" }]\n'
    )
    text = daemon.frgctl("systems", file, text=True)
    for part in (
        "at (0, 0): w1 w2 w3",
        "two electrons",
        "C4v, with time reversal",
        "mu = 0.25, the files'",
        "3 at distance 0",
        "bonds",
    ):
        assert part in text
    (tmp_path / "flat.toml").write_text(text)
    assert client.system(tmp_path / "flat.toml").id == client.system(file).id
    summary = json.loads(daemon.frgctl("systems", file, "--filling", "4", "--json"))["summary"]
    assert summary["filling"] == pytest.approx(4)
    assert summary["bonds"] == client.summary(file, filling=4)["bonds"] > 9


def test_an_export_can_leave_out_the_couplings(client, tmp_path):
    flow = client.submit(system="kagome", u=3, **COARSE)
    with (
        h5py.File(client.export(flow, tmp_path / "all.h5")) as whole,
        h5py.File(client.export(flow, tmp_path / "few.h5", vertices=False)) as small,
    ):
        assert set(whole) - set(small) == {"couplings"}
        for name in ("chi/spin", "eigenvectors"):
            np.testing.assert_array_equal(small[name], whole[name])
    with pytest.raises(frgd.InvalidInput, match="would leave nothing"):
        client.export(flow, tmp_path / "none.npy", vertices=False)


@pytest.fixture
def cases(checkout):
    return checkout / "tests/data/wannier"


ON_SQUARE = {"mesh": 12, "range": 1.5}


@pytest.mark.parametrize(
    ("file", "parameters", "leading", "scale"),
    [
        ("spinors-ignored/wrong", {"filling": 1, "range": 1}, "af", 0.201),
        ("spin-order/right", {"filling": 2, "u": 6, "hund": 1.2, "range": 1}, "sdw", 0.201),
        ("atom-across-cells/auto", {"mu": 1.54}, "sdw", 0.203),
        ("atom-across-cells/forced", {"mu": 1.54}, "sdw", 0.203),
        ("phase-pair-hopping/phase", {"u": 4.6, "hund": 1.2, "mu": 1.8}, "sc_s", 0.00133),
        ("too-wide/s", {"mesh": 8, "range": 0.01, "scale_min": 0.5}, "none", 0.5),
    ],
)
def test_hard_files_give_their_orders(client, cases, file, parameters, leading, scale):
    flow = client.submit(system=cases / f"{file}.toml", **ON_SQUARE | parameters)
    assert (flow.leading, flow.final_scale) == (leading, pytest.approx(scale, rel=0.01))


@pytest.mark.parametrize(
    ("file", "k", "energies", "symmetry"),
    [
        ("split-slab/a", [2 / 3, 1 / 3], [-0.39, 0, 0, 0.39], "C6v"),
        ("wsvec-garbage/a", [0.5, 0.5, 0], [5], "D4h"),
        ("wsvec-missing/without", [0.5], [-0.4, 0.4], "Cs"),
        ("typed-positions/hand", [0.5, 0], [-2.8, 2.8], "C6v"),
        ("no-positions/a", [0.5, 0], [-2.8, 2.8], "C6v"),
        ("phase-symmetry/p0.006", [1 / 3, 1 / 3], [0.4, 0.5], "C3v"),
        ("file-name/s", [0.5, 0.5], [4, 4], "C4v"),
        ("up-down/s", [0.5, 0.5], [3.7, 4.3], "C4v"),
    ],
)
def test_hard_files_give_their_bands(daemon, client, cases, tmp_path, file, k, energies, symmetry):
    np.savetxt(tmp_path / "k.txt", [k])
    words = ["--system", cases / f"{file}.toml", "--kpoints", tmp_path / "k.txt", "--csv"]
    row = list(csv.reader(io.StringIO(daemon.frgctl("bands", *words, text=True))))[1]
    assert [float(x) for x in row[len(k) :]] == pytest.approx(energies, abs=1e-4)
    assert client.summary(cases / f"{file}.toml")["symmetry"] == symmetry


def test_shifts_are_not_applied_twice(client, cases):
    lines = np.loadtxt(cases / "shifts-applied/s_hr.dat", skiprows=10)
    k = np.array([0.4, 0.3, 0.2])
    hamiltonian = np.zeros((3, 3), complex)
    for *r, a, b, real, imaginary in lines:
        hamiltonian[int(a) - 1, int(b) - 1] += (real + 1j * imaginary) * np.exp(2j * np.pi * k @ r)
    found = client.bands(cases / "shifts-applied/hr.toml", [k]).energies[0]
    np.testing.assert_allclose(found, np.linalg.eigvalsh(hamiltonian), atol=2e-5)
