"""A solver that the package has never heard of."""

import numpy as np
import pytest

import frgd
from daemon_process import Daemon

CHAIN = {"lattice": [[1]], "orbitals": {"s": [0]}, "hopping": [{"neighbour": 1, "value": -1}]}
FREE = {"solver": "free", "system": CHAIN}


@pytest.fixture(scope="module")
def toy(bin_dir, tmp_path_factory):
    home = tmp_path_factory.mktemp("toy")
    with Daemon(bin_dir / "toy", home) as daemon, frgd.Client(daemon.file) as client:
        yield client


def test_flows_and_tables(toy):
    names = [solver["name"] for solver in toy.solvers()]
    assert names == ["patch", "unity", "parquet", "ordered", "free"]
    flow = toy.submit(**FREE, temperature=0.5)
    assert flow.observables["density"]["value"] == pytest.approx(1)
    assert "density 1" in repr(flow)
    assert toy.submit(**flow.parameters).cached
    assert toy.trajectory(flow, observables=True).observables["density"] == pytest.approx([1])
    with pytest.raises(frgd.InvalidInput, match="no vertex"):
        toy.vertex(flow)

    sweep = toy.sweep(**FREE, mu=[-1, 1])
    assert sweep.table()["density"].sum() == pytest.approx(2)
    assert "density" in sweep._repr_html_()


def test_predictions(toy):
    model = toy.train(toy.sweep(**FREE, mu=frgd.Range(-1, 1, 21)))
    found = toy.predict(model, mu=[-0.33, 0.33, 2])
    assert list(found.source) == ["surrogate", "surrogate", "solver"]
    assert found.observables["density"][:2].sum() == pytest.approx(2, abs=1e-4)
    assert np.isnan(found.final_scale).all()
    assert (found.table()["density_spread"][:2] < 0.01).all()
    assert "density 1" in repr(toy.predict(model, mu=0.0))
