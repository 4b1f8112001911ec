import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import frgd


@pytest.fixture(scope="module")
def model(client, line):
    return client.train(line, "net", steps=200, checks=4)


def test_training_reports(client, model):
    assert (model.id, model.state) == ("net@1", "succeeded")
    assert model.inputs == [{"name": "tprime", "low": -0.2, "high": -0.05}]
    assert model.report["scores"][0]["predictor"] == "model"
    assert model.id in [listed.id for listed in client.models()]


def test_predictions_have_the_shape_of_the_inputs(client, model):
    tprime = np.linspace(-0.2, -0.05, 600).reshape(300, 2)  # more than one batch
    many = client.predict(model, tprime=tprime, u=[3, 3], surrogate_only=True)
    one = client.predict("net", {"tprime": tprime[280, 1]}, surrogate_only=True)
    assert many.leading.shape == many.growth["af"].shape == (300, 2)
    assert one.final_scale.shape == ()
    rows = client.predict(model, [{"tprime": x} for x in tprime[280]], surrogate_only=True)
    assert_allclose(rows.final_scale, many.final_scale[280], rtol=1e-4)
    assert many.final_scale[280, 1] == pytest.approx(one.final_scale, rel=1e-4)


def test_the_solver_answers_outside_the_box(client, model):
    found = client.predict(model, tprime=[-0.1, 0.0], tolerance=1, scale_tolerance=1, snapshots=3)
    assert found.source.tolist() == ["surrogate", "solver"]
    assert found.vertices.shape == (2, 3, 16, 16, 16)
    assert_allclose(found.scales[:, -1], found.final_scale)
    assert_array_equal(found.vertices[1, -1], client.vertex(found.flow[1]))


def test_points_without_an_answer_keep_their_places(client, daemon, model, tmp_path):
    u = [16, 3, 19, 3.5, 17]
    with pytest.warns(UserWarning, match="no answer at 3 of 5 points"):
        found = client.predict(model, tprime=-0.1, u=u, snapshots=1)
    assert "outside the method" in found.error[0]
    assert "bare interaction" in found.table()["error"][2]
    assert "3 failed" in repr(found)
    assert np.isnan(found.final_scale).tolist() == [True, False, True, False, True]
    assert np.isnan(found.vertices[::2]).all()
    assert_array_equal(found.vertices[3, 0], client.vertex(found.flow[3]))

    file = tmp_path / "vertices.npy"
    with pytest.raises(subprocess.CalledProcessError, match="exit status 1"):
        daemon.frgctl("predict", model.id, "--tprime=-0.1", "--u=16,3,19,3.5,17", "-o", file)
    assert_array_equal(np.load(file), found.vertices[:, 0])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"tprime": 0.0}, "tprime"),
        ({"tprime": []}, "no points"),
        ({"tprime": [-0.1, -0.2], "u": [3, 3, 3]}, "cannot broadcast"),
        ({"tprime": -0.1, "typo": 1}, "typo"),
    ],
)
def test_bad_points_are_refused(client, model, inputs, message):
    with pytest.raises(frgd.InvalidInput, match=message):
        client.predict(model, surrogate_only=True, **inputs)


def test_analysis_has_a_row_for_each_value(client, model):
    analysis = client.analyse(model, points=5)
    assert_allclose(analysis.values, np.linspace(-0.2, -0.05, 5))
    assert_allclose(np.diag(analysis.stop_correlation), np.ones(5), atol=1e-5)
    assert len(analysis.activations) == 5


def test_a_model_of_imported_flows_takes_their_inputs(client):
    g, times = np.linspace(1, 2, 12), np.linspace(0, 1, 8)
    vertices = np.multiply.outer(np.outer(g, 1 + times), np.ones((4, 4, 4)))
    model = client.train(client.import_flows("toy", vertices, times, {"g": g}), "toynet", steps=200)
    found = client.predict(model, g=[1.8, 1.2, 1.8], snapshots=1)
    assert_allclose(found.vertices.mean(axis=(1, 2, 3, 4)), [3.6, 2.4, 3.6], rtol=0.1)
    with pytest.warns(UserWarning, match="outside the model's range"):
        partly = client.predict(model, g=[1.2, 7], snapshots=1)
    assert_array_equal(partly.final_scale, [found.final_scale[1], np.nan])
    with pytest.raises(frgd.InvalidInput, match="with g=7"):
        client.predict(model, g=[7, 8])


@pytest.mark.parametrize("zero", range(12))  # in training, or held out as a check
def test_an_imported_flow_that_is_zero_is_named(client, zero):
    g = np.arange(12.0) - zero
    vertices = np.multiply.outer(np.outer(g, [1, 2]), np.ones((4, 4, 4)))
    sweep = client.import_flows(f"zero at {zero}", vertices, [0, 1], {"g": g})
    with pytest.raises(frgd.JobFailed, match=f"flow {client.flows(sweep)[zero].id} is zero"):
        client.train(sweep, "nothing", steps=5)
