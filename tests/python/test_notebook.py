"""Python as it is used in Jupyter."""

import csv
import inspect
import pickle
import pydoc
from base64 import b64decode

import h5py
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal

import frgd


def test_the_example_notebook_runs(checkout, tmp_path, monkeypatch):
    monkeypatch.setenv("FRG_HOME", str(tmp_path / "home"))
    notebook = nbformat.read(checkout / "docs/tutorial.ipynb", as_version=4)
    here = {"metadata": {"path": str(tmp_path)}}
    try:
        nbclient.NotebookClient(notebook, timeout=1200, resources=here).execute()
        with pytest.raises(frgd.Unavailable):
            frgd.Client().status()
    finally:
        frgd._frgctl.frgctl(tmp_path / "home/connection.json", "stop")
    shown = [
        out.data for cell in notebook.cells for out in cell.get("outputs", []) if "data" in out
    ]
    html = "".join(data.get("text/html", "") for data in shown)
    for heading in ("<b>Flow ", "<b>Sweep sweep-", "<b>Model model-", "<b>Predictions of"):
        assert heading in html
    pictures = [b64decode(data["image/png"]) for data in shown if "image/png" in data]
    assert len(pictures) >= 2
    assert all(picture.startswith(b"\x89PNG") for picture in pictures)
    assert (tmp_path / "phase.pdf").read_bytes().startswith(b"%PDF")


def test_a_sweep_without_a_name_follows_its_arguments(client, daemon):
    first = client.sweep(tprime=[-0.1, -0.05], nk=16)
    assert client.sweep(nk=16, tprime=[-0.1, -0.05]) == first
    typed = daemon.frgctl("sweep", "--tprime", "-0.1,-0.05", "--nk", "16", text=True)
    assert f"Sweep {first.name}:" in typed
    edited = client.sweep(tprime=[-0.1, -0.05, 0], nk=16)
    assert (edited.counts["total"], client.get(first).counts["total"]) == (3, 2)
    client.remove(client.flows(first)[0])
    assert client.sweep(tprime=[-0.1, -0.05], nk=16).counts["total"] == 2


def test_a_model_without_a_name_is_trained_once(client):
    def train(first, **more):
        sweep = client.sweep("changing", tprime=frgd.Range(first, -0.05, 5), nk=16)
        return client.train(sweep, steps=20, checks=4, **more)

    model = train(-0.15)
    assert train(-0.15) == model
    assert train(-0.15, seed=1).name != model.name
    client.remove("changing")
    assert train(-0.1).inputs[0]["low"] == -0.1

    cancelled = client.cancel(client.train("changing", steps=10**6, checks=4, wait=False))
    again = client.train("changing", steps=10**6, checks=4, wait=False)
    assert (again.name, again.version) == (cancelled.name, 2)
    client.remove(again.name)


@pytest.mark.parametrize("name", ["submit", "sweep", "train", "predict"])
def test_help_shows_the_parameters(client, name):
    method = getattr(client, name)
    assert {"tprime", "u", "filling", "nk", "mesh"} <= inspect.signature(method).parameters.keys()
    assert "On-site repulsion" in pydoc.render_doc(method)


def test_the_table_is_that_of_frgctl_and_needs_none(client, daemon, monkeypatch):
    sweep = client.sweep(tprime=-0.1, u=[3, 0.1], nk=16, scale_min=1e-3)
    text = daemon.frgctl("show", sweep.name, "--csv", text=True)
    printed = [*csv.DictReader(text.splitlines())]
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("FRG_BIN_DIR")
    table = pd.DataFrame(sweep)
    assert table.leading.tolist() == ["af", "none"]
    for row, cells in zip(sweep, printed, strict=True):
        assert [*row] == [*cells]
        numbers = {
            name: float(cells[name] or "nan") for name in row if not isinstance(row[name], str)
        }
        assert_equal(row, cells | numbers)

    flows = client.flows(sweep)
    assert (
        pd.DataFrame(pickle.loads(pickle.dumps(flows[0])))
        .iloc[0]
        .equals(pd.DataFrame(flows[0]).iloc[0])
    )
    assert client.table(flows[::-1])["u"].tolist() == [0.1, 3]


def test_names_stay_text_in_html(client):
    sweep = client.sweep("<b>&", tprime=[-0.1], nk=16)
    assert repr(sweep) == "<Sweep <b>&: 1 of 1 flows done>"
    assert "Sweep &lt;b&gt;&amp;" in sweep._repr_html_()


def test_plot_and_export_do_what_frgctl_does(client, daemon, flow, tmp_path):
    sweep = client.sweep("--odd", tprime=[-0.1, -0.05], u=[3, 4], nk=16)
    drawn = client.plot("phase", sweep, tmp_path / "a.svg", at={"u": 4}, no_title=True)
    daemon.frgctl(
        "plot", "phase", "--at", "u=4", "--no-title", "-o", tmp_path / "b.svg", "--", "--odd"
    )
    assert drawn.read_bytes() == (tmp_path / "b.svg").read_bytes()
    assert client.plot("vertex", [flow, flow.id], k3=2).png.startswith(b"\x89PNG")
    assert client.plot("bands", system=client.system("honeycomb")).png.startswith(b"\x89PNG")
    with pytest.raises(frgd.InvalidInput, match="needs a sweep"):
        client.plot("phase", flow)

    assert_array_equal(np.load(client.export(flow, tmp_path / "v.npy")), client.vertex(flow))
    with h5py.File(client.export(sweep, tmp_path / "s.h5", snapshots=3)) as file:
        assert file["000003/vertices"].shape == (3, 16, 16, 16)
