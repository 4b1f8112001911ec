import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import frgd
import stored_sample
from daemon_process import Daemon

SAMPLES = sorted((Path(__file__).parents[1] / "data/stored").iterdir())


@pytest.mark.parametrize("folder", SAMPLES, ids=lambda folder: folder.name)
def test_what_a_release_stored_opens_whole(bin_dir, folder, tmp_path):
    expected = json.loads(gzip.decompress((folder / "contents.json.gz").read_bytes()))
    found = stored_sample.read(bin_dir, folder, tmp_path)
    for path, value in expected.items():  # New fields may appear.
        if path.endswith("/note") and value is None and found[path]:
            assert "version 1 of the truncated-unity solver" in found[path], path
            continue
        # Processors round float32 sums differently.
        same = pytest.approx(value, 1e-4, 1e-5, nan_ok=True) if isinstance(value, float) else value
        assert found[path] == same, path


@pytest.fixture
def old(bin_dir, tmp_path):
    """A daemon on what solver version 1 stored, and its client."""
    shutil.copy(SAMPLES[0] / "frg.db", tmp_path)
    with Daemon(bin_dir, tmp_path) as daemon, frgd.Client(daemon.file) as client:
        yield daemon, client


def test_stored_failures_get_their_kind(bin_dir, tmp_path):
    shutil.copy(SAMPLES[1] / "frg.db", tmp_path)
    errors = {1: "the vertex reaches vstop, and that is outside the method: ...", 2: "lost"}
    with closing(sqlite3.connect(tmp_path / "frg.db")) as database, database:
        for flow, error in errors.items():
            database.execute("UPDATE flows SET state = 4, error = ? WHERE id = ?", (error, flow))
    with Daemon(bin_dir, tmp_path) as daemon, frgd.Client(daemon.file) as client:
        assert [client.get(flow).failure for flow in errors] == ["outside_the_method", "broken"]


LINE = {"name": "Néel line", "tprime": frgd.Range(-0.15, -0.05, 4), "nk": 16, "vstop": 8}


def test_old_labels_say_so_and_are_never_served_again(old):
    daemon, client = old
    for job in ("1", LINE["name"], "net"):
        assert "earlier rule" in client.get(job).note
        assert "earlier rule" in daemon.frgctl("show", job, text=True)
    assert "earlier rule" in client.predict("net", tprime=-0.1, surrogate_only=True).note
    first = client.flows(LINE["name"])[0]
    assert first.critical_scale == first.final_scale

    again = client.submit(**first.parameters)
    assert (again.cached, again.solver_version, again.note) == (False, 2, None)
    assert {flow.solver_version for flow in client.flows(client.sweep(**LINE))} == {2}
    assert client.flows("Néel line (solver version 1)")[0].id == first.id


def test_the_solver_answers_for_an_old_model_with_new_flows(bin_dir, tmp_path):
    shutil.copy(SAMPLES[0] / "frg.db", tmp_path)
    versions = []
    for _ in range(2):
        with Daemon(bin_dir, tmp_path) as daemon, frgd.Client(daemon.file) as client:
            found = client.predict("net", tprime=[-0.12, -0.07], tolerance=9)
            assert found.source.tolist() == ["solver"] * 2
            versions.append(found.flow.tolist())
            client.submit(tprime=0, nk=16)  # a durable commit, before the kill
        with closing(sqlite3.connect(tmp_path / "frg.db")) as database, database:
            database.execute("UPDATE sweeps SET solver_version = 1")
    assert set(versions[0]).isdisjoint(versions[1])


def test_a_model_learns_from_the_current_solver_alone(old):
    _, client = old
    model = client.train(LINE["name"], "new", steps=50, checks=4, start_from="net")
    assert model.note is None
    assert model.orders == client.get("net").orders
    own = [sweep for sweep in client.sweeps() if sweep.name.startswith("frgd:model-2-")]
    assert [flow.solver_version for sweep in own for flow in client.flows(sweep)] == [2] * 8
    client.remove("net")
    assert not any(sweep.name.startswith("frgd:model-1-") for sweep in client.sweeps())


def test_what_format_1_lost_or_leaked_is_noticed(bin_dir, tmp_path):
    shutil.copy(SAMPLES[0] / "frg.db", tmp_path)
    with closing(sqlite3.connect(tmp_path / "frg.db")) as database, database:
        line = "(SELECT id FROM sweeps WHERE name = 'Néel line')"
        database.execute("PRAGMA foreign_keys = ON")
        database.execute(
            f"DELETE FROM flows WHERE id = (SELECT min(id) FROM flows WHERE sweep = {line})"
        )
        database.execute("UPDATE sweeps SET name = 'frgd:restore-7' WHERE name LIKE '%checks'")
    with Daemon(bin_dir, tmp_path) as daemon, frgd.Client(daemon.file) as client:
        assert client.get(LINE["name"]).counts["removed"] == 1
        assert {sweep.name for sweep in client.sweeps()} == {"theirs", LINE["name"]}
        daemon.frgctl("backup", "-o", tmp_path.parent / "upgraded.db")


def test_old_flows_of_systems_name_their_rule_and_patch_flows_do_not(bin_dir, tmp_path):
    shutil.copy(SAMPLES[1] / "frg.db", tmp_path)
    with Daemon(bin_dir, tmp_path) as daemon, frgd.Client(daemon.file) as client:
        for job in (client.get("chains"), client.get("chain"), *client.flows("chains")):
            assert "version 1 of the truncated-unity solver" in job.note
        assert {job.note for job in (client.get("net"), *client.flows(LINE["name"]))} == {None}
        again = client.submit(system=stored_sample.CHAIN, u=3, mesh=8, range=1)
        assert (again.cached, again.solver_version, again.note) == (False, 3, None)
