"""Systems through the real programs."""

import csv
import io
import json
import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest

import frgd
from daemon_process import Daemon

SMALL = {"mesh": 12, "range": 1}
CHAIN = """
lattice = [[1]]
orbitals = { s = [0] }
parameters = { t = 1, u = 3 }
hopping = [{ neighbour = 1, value = "-t" }]
interaction = [{ kind = "hubbard", value = "u" }]
"""


def refusal(daemon, *words):
    with pytest.raises(subprocess.CalledProcessError) as error:
        daemon.frgctl(*words, stderr=subprocess.PIPE, text=True)
    assert error.value.returncode == 2
    assert error.value.stderr.count("\n") == 1
    return error.value.stderr


def test_a_system_is_known_by_its_content(client, daemon, tmp_path):
    file = tmp_path / "chain.toml"
    file.write_text(CHAIN)
    first = client.submit(system=file, mesh=24, range=2)
    reordered = "\r\n".join(reversed(CHAIN.replace("u = 3", "u = 3.0").splitlines()))
    (tmp_path / "other.toml").write_text(reordered)
    words = ("submit", "--system", tmp_path / "other.toml", "--mesh", "24", "--range", "2")
    assert json.loads(daemon.frgctl(*words, "--json"))["cached"]

    file.write_text(CHAIN.replace('"-t"', '"-1.1 * t"'))
    assert client.submit(system=file, mesh=24, range=2).final_scale != first.final_scale
    assert client.get(first).final_scale == first.final_scale


def test_mistakes_name_their_cause(daemon, tmp_path):
    file = tmp_path / "chain.toml"
    file.write_text(CHAIN.replace('"-t"', '"-w"'))
    assert "chain.toml:5" in refusal(daemon, "submit", "--system", file)
    assert "kagome" in refusal(daemon, "submit", "--system", "kagomee")
    assert "nk" in refusal(daemon, "submit", "--system", "kagome", "--nk", "48")
    assert "hund" in refusal(daemon, "submit", "--system", "kagome", "--set", "hund=1")


def test_the_default_resolution_is_checked(client):
    flow = client.submit(system="square", tprime=-0.1, mu=-0.4)
    assert (flow.leading, flow.instability["channel"], flow.symmetry) == ("af", "spin", "C4v")
    assert len(flow.findings) == 2
    assert flow.spread < 0.1
    assert not client.submit(system="square", tprime=-0.1, mu=-0.4, **SMALL).findings


def test_exports_hold_the_coupling_that_stopped_the_flow(client, daemon, tmp_path):
    flow = client.submit(system="honeycomb", u=5, **SMALL)
    for name in ("flow.npy", "flow.h5"):
        daemon.frgctl("export", str(flow.id), "-o", tmp_path / name)
    couplings = np.load(tmp_path / "flow.npy")
    np.testing.assert_array_equal(couplings, client.vertex(flow))
    assert np.linalg.eigvalsh(couplings).min() == pytest.approx(-flow.parameters["vstop"], rel=1e-3)
    with h5py.File(tmp_path / "flow.h5") as file:
        np.testing.assert_array_equal(file["couplings"][-1], couplings)
        spin = couplings[file.attrs["channels"].split(",").index("spin"), 0, 0]
        vector = file["eigenvectors"][0]
        np.testing.assert_allclose(spin @ vector, flow.lowest["spin"] * vector, atol=1e-2)
        (tmp_path / "again.toml").write_text(file.attrs["system"])
    assert client.submit(system=tmp_path / "again.toml", u=5, **SMALL).cached


def test_susceptibilities_on_the_path_are_those_of_the_mesh(client, daemon, tmp_path):
    flow = client.submit(system="kagome", u=6, **SMALL)
    daemon.frgctl("export", str(flow.id), "-o", tmp_path / "flow.h5")
    with h5py.File(tmp_path / "flow.h5") as file:
        # This wave cancels between the atoms in the first zone.
        assert file.attrs["path_labels"] == "G,M,K,G,G',M',K',G'"
        q = file["path/q"][:]
        points = np.rint(12 * q).astype(int)
        legs = [[n, 0] for n in range(7)] + [[7, 2]] + [[2 * n, n] for n in range(4, -1, -1)]
        assert points[:13].tolist() == legs
        np.testing.assert_allclose(file["path/distance"][[0, 6, 8, 12]], file["path/corners"][:4])
        phases = np.exp(2j * np.pi * q @ file["atoms"][:].T)
        for name in ("spin", "charge"):
            by_atom = file[f"chi_by_atom/{name}"][:][tuple(points.T % 12)]
            expected = np.einsum("qa,qab,qb->q", phases.conj(), by_atom, phases)
            np.testing.assert_allclose(file[f"chi_on_path/{name}"], expected, rtol=1e-9)
        np.testing.assert_array_equal(
            client.trajectory(flow, vertices=False).order["chi_on_path/spin"],
            file["chi_on_path/spin"],
        )


def test_a_sweep_refines_any_parameter_and_its_table_gives_its_points(client, daemon, tmp_path):
    shared = {"system": "square", "u": 2, "mu": 0, **SMALL}
    sweep = client.sweep("v1", v1=[0, 1], refine={"v1": 0.1}, **shared)
    table = client.table(sweep)
    order = np.argsort(table["v1"])
    border = np.flatnonzero(table["leading"][order][1:] != table["leading"][order][:-1])
    assert list(table["leading"][order][[0, -1]]) == ["af", "cdw"]
    assert np.diff(table["v1"][order])[border].max() <= 0.1

    (tmp_path / "v1.csv").write_bytes(daemon.frgctl("show", "v1", "--csv"))
    daemon.frgctl(
        "sweep", "--name", "v1 again", "--system", "square", "--from", tmp_path / "v1.csv"
    )
    assert all(flow.cached for flow in client.flows("v1 again"))


def test_a_backup_holds_the_system_to_recompute_a_flow(bin_dir, client, daemon, tmp_path):
    (tmp_path / "chain.toml").write_text(CHAIN)
    flow = client.submit(system=tmp_path / "chain.toml", u=3.3, mesh=24, range=2, keep="summary")
    daemon.frgctl("backup", "-o", tmp_path / "backup.db")
    (tmp_path / "home").mkdir()
    shutil.move(tmp_path / "backup.db", tmp_path / "home/frg.db")
    with Daemon(bin_dir, tmp_path / "home") as second, frgd.Client(second.file) as restored:
        np.testing.assert_array_equal(restored.vertex(flow.id), client.vertex(flow))


def test_wannier_files_are_sent_along(client, daemon, tmp_path):
    (tmp_path / "dft").mkdir()
    rows = "".join(f"{cell} 0 0 1 1 {-abs(cell)} 0\n" for cell in (-1, 0, 1))
    (tmp_path / "dft/chain_hr.dat").write_text("a chain\n1\n3\n1 1 1\n" + rows)
    file = tmp_path / "chain.toml"
    file.write_text('wannier90 = "dft/chain_hr.dat"\nlattice = [[1]]\n')
    k = np.linspace(0, 0.5, 5)
    energies = client.bands(file, k[:, None]).energies
    np.testing.assert_allclose(energies[:, 0], -2 * np.cos(2 * np.pi * k), atol=1e-12)
    for row in csv.DictReader(
        io.StringIO(daemon.frgctl("bands", "--system", file, "--csv", text=True))
    ):
        assert float(row["energy1"]) == pytest.approx(
            -2 * np.cos(2 * np.pi * float(row["k1"])), abs=1e-9
        )

    (tmp_path / "dft/chain_hr.dat").unlink()
    assert "chain_hr.dat" in refusal(daemon, "bands", "--system", file)
    with pytest.raises(frgd.InvalidInput, match=r"chain_hr\.dat"):
        client.system(file)


@pytest.mark.parametrize(
    ("kind", "word"),
    [
        ("bands", "energy"),
        ("fermi", "band 2"),
        ("flow", "pairing"),
        ("zone", "charge"),
        ("chi", "susceptibility"),
        ("chi --path", "points of the mesh"),
        ("gap", "gap"),
        ("order", "kagome"),
    ],
)
def test_pictures(client, daemon, tmp_path, kind, word):
    flow = client.submit(system="kagome", u=6, **SMALL)
    daemon.frgctl("plot", *kind.split(), str(flow.id), "-o", tmp_path / "picture.svg")
    assert word.lower() in (tmp_path / "picture.svg").read_text().lower()


def test_a_dict_gives_labels_to_pictures(client, tmp_path):
    chain = {
        "lattice": [[1]],
        "orbitals": {"s": [0]},
        "hopping": [{"neighbour": 1, "value": -0.7}],
    }
    labelled = chain | {"labels": {"energy": {"label": "E", "unit": "meV"}}}
    assert client.system(labelled).id == client.system(chain).id
    assert "E / meV" in client.plot("bands", (), tmp_path / "b.svg", system=labelled).read_text()
    with pytest.raises(frgd.InvalidInput, match="neither a parameter"):
        client.system(chain | {"labels": {"t": {"unit": "eV"}}})


def test_weak_coupling_is_judged_by_the_flows_own_bandwidth(client):
    small = {"system": "square", "mesh": 8, "range": 1}
    with pytest.raises(frgd.JobFailed, match=r"bandwidth of 0\.16"):
        client.submit(t=0.02, u=3, **small)
    assert client.submit(t=3, u=20, vstop=32, **small).critical_scale > 8 / 3


def test_a_zone_picture_of_a_crystal_shows_its_peak(client, daemon, tmp_path):
    flow = client.submit(system="cubic", u=6, mesh=6, range=1)
    daemon.frgctl("plot", "zone", str(flow.id), "--script", tmp_path / "zone.gp")
    script = (tmp_path / "zone.gp").read_text()
    assert "spin, q₃ = 0.5" in script
    assert re.search(r" -(47\.9|48)", script)


def test_a_table_with_zoom_reads_back(client, daemon, tmp_path):
    first = client.sweep(system="square", mesh=8, range=1, zoom=[1, 2], u=4)
    (tmp_path / "table.csv").write_text(daemon.frgctl("show", first.name, "--csv", text=True))
    daemon.frgctl("sweep", "--name", "back", "--system", "square", "--from", tmp_path / "table.csv")
    assert client.get("back").counts["cached"] == 2
