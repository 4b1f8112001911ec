"""A co-author imports our own export."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import frgd
from daemon_process import Daemon

# These tell a flow's place in a daemon, and are no results.
LOCAL = {"id", "sweep", "cached", "create_time", "stored", "shared"}


def results(flow):
    return {name: value for name, value in asdict(flow).items() if name not in LOCAL}


def edit(path, group, **changes):
    with h5py.File(path, "r+") as file:
        file[group].attrs["json"] = json.dumps(json.loads(file[group].attrs["json"]) | changes)


@pytest.fixture
def other(bin_dir, tmp_path):
    """The co-author's daemon."""
    with Daemon(bin_dir, tmp_path) as daemon:
        yield daemon


@pytest.fixture
def coauthor(other):
    with frgd.Client(other.file) as client:
        yield client


def test_a_sweep_arrives_whole_and_marked(client, line, other, coauthor, tmp_path):
    sweep = coauthor.import_file(client.export(line, tmp_path / "theirs.h5", snapshots=1))
    assert (sweep.name, sweep.shared, sweep.imported) == ("theirs", True, False)
    pairs = [*zip(client.flows(line), coauthor.flows(sweep), strict=True)]
    for sent, received in pairs:
        assert results(coauthor.get(received)) == results(client.get(sent))
    assert sweep.table()["shared"].all()
    assert "Imported from a file" in other.frgctl("show", "1", text=True)
    coauthor.plot("phase", sweep)
    assert coauthor.status().computed == 0

    assert_array_equal(coauthor.vertices(sweep), client.vertices(line))
    assert_array_equal(coauthor.dmd(sweep, rank=4).rates, client.dmd(line, rank=4).rates)
    computed = coauthor.status().computed
    coauthor.trajectory(pairs[0][1])
    assert coauthor.status().computed == computed

    assert coauthor.train(sweep, steps=20, checks=4).training_flows == 6
    coauthor.remove(coauthor.models()[0])

    other.frgctl("backup", "-o", tmp_path.parent / "with shared flows.db")
    coauthor.remove(sweep)
    other.kill()
    with closing(sqlite3.connect(tmp_path / "frg.db")) as database:
        assert database.execute("SELECT count(*) FROM results").fetchone() == (0,)


@pytest.mark.parametrize("keep", ["summary", "trajectory"])
def test_a_shared_result_answers_no_request(client, flow, coauthor, tmp_path, keep):
    file = client.export(flow, tmp_path / "flow.h5")
    edit(file, "/", leading="fm")
    (shared,) = coauthor.flows(coauthor.import_file(file, "wrong"))
    own = coauthor.submit(**flow.parameters, keep=keep)
    assert (own.cached, own.shared, own.leading) == (False, False, "af")
    assert coauthor.submit(**flow.parameters, keep=keep).cached
    assert_array_equal(coauthor.vertex(shared), client.vertex(flow))
    assert coauthor.get(shared).leading == "fm"
    coauthor.remove("wrong")
    assert coauthor.get(own).leading == "af"


def test_a_vertex_is_not_given_for_results_that_are_not_its_own(client, flow, coauthor, tmp_path):
    file = client.export(flow, tmp_path / "flow.h5")
    edit(file, "/", parameters=flow.parameters | {"u": 3.5})
    with pytest.raises(frgd.InvalidInput, match="but its parameters give"):
        coauthor.vertex(coauthor.flows(coauthor.import_file(file))[0])


def test_a_flow_brings_its_system(client, coauthor, tmp_path):
    system = tmp_path / "mine.toml"
    system.write_text(
        client.system("square").text.replace("[parameters]", "[parameters]\nspare = 1")
    )
    sent = client.submit(system=system, u=3, filling=1, mesh=8, range=1)
    file = client.export(sent, tmp_path / "flow.h5")
    (received,) = coauthor.flows(coauthor.import_file(file))
    assert results(coauthor.get(received)) == results(sent)
    assert_array_equal(coauthor.vertex(received), client.vertex(sent))
    edit(file, "/", legend={"system": client.system("honeycomb").text})
    with pytest.raises(frgd.InvalidInput, match="not the one that it was computed with"):
        coauthor.import_file(file, "again")


def test_a_system_of_many_terms_comes_back(client, other, coauthor, tmp_path):
    name = "s" * 32
    on_site = {"between": [name, name], "value": 1e-6}
    system = client.system(
        {
            "lattice": [[1]],
            "orbitals": {name: [0]},
            "hopping": [{"neighbour": 1, "value": -1}] + [on_site] * 45_000,
            "interaction": [{"kind": "hubbard", "value": 3}],
        }
    )
    assert len(system.text) > 4 << 20
    sent = client.submit(system=system, mu=0, mesh=8, range=1, scale_min=1)
    file = client.export(sent, tmp_path / "flow.h5", snapshots=1)
    (received,) = coauthor.flows(coauthor.import_file(file))
    assert results(coauthor.get(received)) == results(sent)
    other.kill()
    other.start()
    assert_array_equal(coauthor.vertex(received), client.vertex(sent))
    (tmp_path / "whole.toml").write_text(system.text)
    assert json.loads(other.frgctl("systems", tmp_path / "whole.toml", "--json"))["id"] == system.id


def move_out(path, name, way):
    """Leaves the dataset's values in another file, where HDF5 finds them by itself."""
    outside = str(path.with_name("outside"))
    with h5py.File(path, "r+") as file:
        values = file[name][...]
        del file[name]
        if way == "external storage":
            values.tofile(outside)
            storage = [(outside, 0, values.nbytes)]
            file.create_dataset(name, values.shape, values.dtype, external=storage)
            return
        with h5py.File(outside, "w") as target:
            target["values"] = values
        if way == "virtual":
            layout = h5py.VirtualLayout(values.shape, values.dtype)
            layout[...] = h5py.VirtualSource(outside, "values", values.shape)
            file.create_virtual_dataset(name, layout)
        elif way == "external link":
            file[name] = h5py.ExternalLink(outside, "values")
        else:
            file.require_group("parameters")["door"] = h5py.ExternalLink(outside, "/")
            file[name] = h5py.SoftLink("/parameters/door/values")


@pytest.fixture
def files_to_import(client, checkout, tmp_path):
    """Each kind whose arrays are read, with the names of some."""
    sweep = client.import_flows(tmp_path.name, np.ones((1, 2, 4, 4, 4)), [0, 1], {"g": [1]})
    model = checkout / "tests/data/stored/2/model.h5"
    with h5py.File(model) as file:
        arrays = []
        file.visititems(
            lambda name, x: arrays.append(name) if isinstance(x, h5py.Dataset) else None
        )
    return {
        client.export(sweep, tmp_path / "own.h5", snapshots=2): ["000000/times", "000000/vertices"],
        client.export(sweep, tmp_path / "theirs.h5", layout="neuralfrg"): ["couplings", "vertices"],
        model: arrays[:1],
    }


@pytest.mark.parametrize(
    ("way", "cause"),
    [
        ("external storage", "has external storage"),
        ("virtual", "is a virtual dataset"),
        ("external link", "is an external or user-defined link"),
        ("soft link", "'door' is an external"),
    ],
)
def test_no_other_file_is_read(files_to_import, coauthor, tmp_path, way, cause):
    for good, names in files_to_import.items():
        for name in names:
            bad = shutil.copyfile(good, tmp_path / "bad.h5")
            move_out(bad, name, way)
            with pytest.raises(frgd.InvalidInput, match=cause):
                coauthor.import_file(bad)
    assert coauthor.sweeps() == coauthor.models() == []


def test_a_link_is_followed_only_within_the_file(client, line, coauthor, tmp_path):
    good = client.export(line, tmp_path / "good.h5", snapshots=1)
    with h5py.File(good, "r+") as file:
        file.move("000001", "moved")
        file["000001"] = h5py.SoftLink("/moved")
    bad = shutil.copy(good, tmp_path / "bad.h5")
    with h5py.File(bad, "r+") as file:
        file["000006"] = h5py.ExternalLink(str(good), "000000")
    assert coauthor.import_file(good).counts["total"] == 6
    with pytest.raises(frgd.InvalidInput, match="'000006' is an external"):
        coauthor.import_file(bad)


def test_a_file_of_the_first_release_opens(checkout, coauthor):
    with pytest.warns(UserWarning, match="earlier rule"):
        sweep = coauthor.import_file(checkout / "tests/data/stored/1/sweep.h5")
    first = coauthor.flows(sweep)[0]
    assert (first.solver_version, first.leading, first.parameters["tprime"]) == (1, "af", -0.15)
    assert first.critical_scale == first.final_scale
    assert "earlier rule" in first.note
    assert "earlier rule" in sweep.note
    assert coauthor.trajectory(first, snapshots=1).flow.replaces == first.id


def test_another_code_s_flows_keep_their_vertices(client, coauthor, tmp_path):
    vertices = np.random.default_rng(1).normal(size=(2, 3, 4, 4, 4)).astype(np.float32)
    sent = client.import_flows("passed on", vertices, [0, 1, 2], {"g": [1, 2], "h": [3, 4]})
    sweep = coauthor.import_file(client.export(sent, tmp_path / "a.h5", snapshots=3))
    last = coauthor.flows(sweep)[-1]
    assert (last.imported, last.inputs) == (True, {"g": 2, "h": 4})
    assert_array_equal(coauthor.trajectory(last, snapshots=3).vertices, vertices[1])


def test_a_bad_file_is_named_and_leaves_nothing(client, daemon, line, coauthor, tmp_path):
    good = client.export(line, tmp_path / "good.h5", snapshots=1)
    for change, message in [
        ({"solver_version": 99}, "index 3: it is from a newer solver"),
        ({"final_scale": -1}, "final_scale"),
        ({"patches": []}, "damaged"),
        ({"leading": "=1+1"}, "damaged"),
        ({"parameters": {"tprime": -0.1}}, "lacks the parameter"),
        ({"id": "x"}, "json of /000003 is damaged"),
    ]:
        bad = shutil.copy(good, tmp_path / "bad.h5")
        edit(bad, "000003", **change)
        with pytest.raises(frgd.InvalidInput, match=message):
            coauthor.import_file(bad)
    daemon.frgctl("dmd", line.name, "--rank", "2", "-o", tmp_path / "dmd.h5")
    with pytest.raises(frgd.InvalidInput, match="holds 'dmd'"):
        coauthor.import_file(tmp_path / "dmd.h5")
    assert coauthor.sweeps() == coauthor.flows() == []
