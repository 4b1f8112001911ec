"""Surrogates and DMD of a system's flows, from Python and in pictures."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import frgd

SMALL = {"system": "honeycomb", "mesh": 6, "range": 0.6}
QUICK = {"steps": 100, "checks": 4}


@pytest.fixture(scope="module")
def model(client):
    """t is one of the system's own parameters, and has no field in the API."""
    return client.train(**SMALL, u=frgd.Range(5, 6), t=frgd.Range(0.9, 1), budget=40, **QUICK)


def test_a_box_is_trained_once(client, model):
    assert {side["name"]: side["high"] for side in model.inputs} == {"u": 6, "t": 1}
    computed = client.status().computed
    again = client.train(**SMALL, u=frgd.Range(5, 6), t=frgd.Range(0.9, 1), budget=40, **QUICK)
    assert (again.id, client.status().computed) == (model.id, computed)
    assert pd.DataFrame(model).predictor[0] == "model"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either a sweep or"),
        ({"sweep": "line", "u": frgd.Range(2, 3)}, "not both"),
        ({"tprime": frgd.Range(-0.1, 0, 5)}, "has a count"),
    ],
)
def test_bad_boxes_are_refused(client, arguments, message):
    with pytest.raises(frgd.InvalidInput, match=message):
        client.train(**arguments)


def test_own_parameters_go_in_one_request(client, model, monkeypatch):
    calls = []
    stream = client._daemon.stream
    monkeypatch.setattr(
        client._daemon, "stream", lambda *a, **k: calls.append(a) or stream(*a, **k)
    )
    found = client.predict(model.name, u=[[5.2], [5.8]], t=[0.92, 0.95, 0.98], mesh=(6, 6))
    assert calls == [("Predict",)]
    assert (found.source == "surrogate").all()
    truth = client.submit(**SMALL, u=5.8, t=0.92)
    assert found.critical_scale_low[1, 0] < truth.critical_scale < found.critical_scale_high[1, 0]
    row = pd.DataFrame(found).iloc[3]
    assert (row.u, row.t, row.leading, row.channel) == (5.8, 0.92, truth.leading, "spin")
    assert [row.qx, row.qy] == truth.instability["q"]
    assert 0.99 <= row.confidence <= 1

    strict = client.predict(model, u=5.8, t=0.92, scale_tolerance=1e-9)
    assert (strict.source, strict.critical_scale) == ("solver", truth.critical_scale)
    assert np.isnan(strict.confidence)
    with pytest.raises(frgd.InvalidInput, match="confidence"):
        client.predict(model, u=5.8, t=0.92, confidence=99)


def test_predictions_and_dmds_have_couplings(client, model):
    flow = client.submit(**SMALL, u=5.5, t=0.95)
    truth = client.vertex(flow)
    found = client.predict(model, u=5.5, t=0.95, snapshots=1, surrogate_only=True)
    assert np.linalg.norm(found.couplings[0] - truth) < 0.1 * np.linalg.norm(truth)

    dmd = client.dmd(flow, rank=4, mode_vertices=True, times=[1.0])
    c = dmd.amplitudes * np.exp(dmd.rates * (1.0 - dmd.start_time))
    total = np.tensordot(np.stack([c.real, -c.imag], axis=1), dmd.mode_couplings, 2)
    assert_allclose(total, dmd.couplings[0], atol=1e-4)


def test_fine_flows_set_the_resolution(client):
    coarse = client.sweep(**SMALL, u=frgd.Range(5, 6, 12))
    fine = client.sweep(**SMALL | {"mesh": 9}, u=frgd.Range(5, 6, 6))
    assert client.train(coarse, fine=fine, **QUICK).fixed["mesh"] == (9, 9)


def test_its_phase_diagram_has_the_units_and_parameters_of_the_system(client, model, tmp_path):
    client.plot("phase", model, at={"t": 0.95}, script=tmp_path / "curve.gp")
    script = (tmp_path / "curve.gp").read_text()
    assert 'set xlabel "U"' in script
    assert "honeycomb, t = 0.95" in script
    assert "filledcurves" in script
    with pytest.raises(frgd.InvalidInput, match="needs a vertex on patches"):
        client.plot("vertex", model)
