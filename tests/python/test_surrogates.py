"""What surrogates promise, on small cases with real flows."""

import subprocess
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose

import frgd
from daemon_process import Daemon
from frgd import Range

SQUARE = {"system": "square", "mesh": 8, "range": 1, "scale_min": 0.02}
BOX = {"tprime": Range(-0.25, 0), "mu": Range(-0.9, 0.1)}

# A parameter that breaks a symmetry unless it is 0, and one that follows another.
STRAINED = {
    "lattice": [[1, 0], [0, 1]],
    "orbitals": {"s": [0, 0]},
    "parameters": {"strain": 0, "u": 4, "w": "u / 20"},
    "hopping": [
        {"between": ["s", "s"], "cell": [1, 0], "value": "-1 - strain"},
        {"between": ["s", "s"], "cell": [0, 1], "value": "-1 + strain"},
    ],
    "interaction": [
        {"kind": "hubbard", "value": "u"},
        {"kind": "density", "neighbour": 1, "value": "w"},
    ],
}


@pytest.fixture(scope="module")
def box_model(client):
    return client.train(name="box", budget=220, checks=60, steps=400, **SQUARE, **BOX)


def check_promises(client, model, points, fixed, answered_at_least):
    flows = client.flows(client.sweep(points=points, **fixed))
    leading = np.array([flow.leading for flow in flows])
    scale = np.array([flow.final_scale for flow in flows])
    found = client.predict(model, points, surrogate_only=True)
    answered = found.reason == ""
    right = (found.leading == leading) & (abs(found.final_scale / scale - 1) <= 0.1)
    assert answered.mean() >= answered_at_least
    assert np.sum(answered & ~right) <= 0.01 * answered.sum()
    inside = (found.critical_scale_low <= scale) & (scale <= found.critical_scale_high)
    assert inside[(found.leading == leading) & found.diverged].mean() >= 0.95

    some = {name: values[:60] for name, values in points.items()}
    guess = client.predict(model, some, surrogate_only=True, snapshots=32)
    covered = []
    for i, flow in enumerate(flows[:60]):
        truth = client.trajectory(flow)
        name = "couplings" if truth.couplings.size else "vertices"
        error = np.linalg.norm(getattr(guess, name)[i] - getattr(truth, name))
        covered.append(error <= guess.estimated_error[i] * np.linalg.norm(getattr(truth, name)))
    assert np.mean(covered) >= 0.85


def test_the_promises_hold_with_one_input(client):
    fixed = {"nk": 16, "u": 3.5}
    model = client.train(client.sweep(tprime=Range(-0.45, 0, 30), **fixed), steps=400)
    points = {"tprime": np.random.default_rng(1).uniform(-0.45, 0, 200)}
    check_promises(client, model, points, fixed, answered_at_least=0.75)


def test_the_promises_hold_with_two_inputs(client, box_model):
    random = np.random.default_rng(2)
    points = {name: random.uniform(side.first, side.last, 300) for name, side in BOX.items()}
    check_promises(client, box_model, points, SQUARE, answered_at_least=0.6)


def test_the_solver_answers_only_what_is_in_doubt(client, box_model):
    mu = np.linspace(-0.9, 0.1, 21)
    guess = client.predict(box_model, tprime=-0.1, mu=mu, surrogate_only=True)
    found = client.predict(box_model, tprime=-0.1, mu=mu)
    assert set(found.source) == {"surrogate", "solver"}
    assert ((found.source == "solver") == (guess.reason != "")).all()
    for i in np.flatnonzero(found.source == "solver"):
        flow = client.submit(tprime=-0.1, mu=mu[i], keep="summary", **SQUARE)
        assert (flow.cached, flow.final_scale) == (True, found.final_scale[i])

    deep = client.predict(box_model, tprime=-0.03, mu=-0.12)
    assert (deep.source, deep.leading, deep.channel) == ("surrogate", "af", "spin")
    assert (deep.qx, deep.qy) == (0.5, 0.5)
    assert len(client.analyse(box_model, along="mu", points=5).activations) == 5


def test_a_box_keeps_to_its_budget_through_a_kill(bin_dir, tmp_path):
    with Daemon(bin_dir, tmp_path) as daemon, frgd.Client(daemon.file) as client:
        model = client.train(name="m", budget=60, steps=20, wait=False, **SQUARE, **BOX)
        while (now := client.get(model)).step < 20 and now.state != "succeeded":
            time.sleep(0.005)
    with Daemon(bin_dir, tmp_path) as daemon, frgd.Client(daemon.file) as client:
        assert client.wait("m").training_flows == 54
        assert client.status().flows["total"] == 60
        client.remove("m")
        assert client.sweeps() == []


def test_corners_outside_the_method_are_left_to_the_solver(client):
    model = client.train(budget=40, steps=20, u=Range(3, 24), **SQUARE)
    assert model.training_flows < 36
    assert client.predict(model, u=8).source == "surrogate"
    with pytest.raises(frgd.JobFailed, match="outside the method"):
        client.predict(model, u=23)
    with pytest.warns(UserWarning, match="no answer at 2 of 3 points"):
        found = client.predict(model, u=[8, 23, 24])
    assert found.leading.tolist() == ["af", "unresolved", "unresolved"]
    assert "outside the method" in found.reason[1]


def test_flows_without_an_interaction_teach_nothing(client):
    sweep = client.sweep(u=[0, 3], tprime=Range(-0.1, 0, 6), nk=16)
    model = client.train(sweep, steps=20, checks=4)
    assert client.predict(model, tprime=[-0.1, -0.04]).leading.tolist() == ["af", "af"]


def test_a_fixed_filling_may_have_many_digits(client):
    fixed = SQUARE | {"filling": 0.9833333}
    model = client.train(client.sweep(u=Range(3, 4, 6), **fixed), steps=20, checks=4)
    assert client.predict(model, u=3.5, filling=0.9833333, surrogate_only=True).reason == ""
    assert model.report["answers"]["flows"] == 10


def test_a_model_of_a_system_travels_with_it(client, bin_dir, daemon, tmp_path):
    fixed = {"system": STRAINED, "mesh": 8, "range": 1}
    sweep = client.sweep(strain=Range(0, 0.2, 4), u=Range(3, 4, 4), **fixed)
    model = client.train(sweep, "strained", steps=300, checks=20)
    assert [side["name"] for side in model.inputs] == ["u", "strain"]
    assert model.training_flows == 12  # Those without strain have another symmetry.
    point = {"strain": 0.1, "u": 3.5}
    found = client.predict(model, **point, snapshots=1, tolerance=1)
    truth = client.submit(**point, **fixed)
    assert found.source == "surrogate"
    assert_allclose(found.final_scale, truth.final_scale, rtol=0.01)
    whole = client.vertex(truth)
    assert np.linalg.norm(found.couplings[0] - whole) < 0.05 * np.linalg.norm(whole)
    assert client.predict(model, **point, w=3.5 / 20).source == "surrogate"
    assert "w is 0.3" in client.predict(model, **point, w=0.3).reason.item()

    daemon.frgctl("export", "strained", "-o", tmp_path / "model.h5")
    (tmp_path / "home").mkdir()
    with Daemon(bin_dir, tmp_path / "home") as other, frgd.Client(other.file) as theirs:
        other.frgctl("import", tmp_path / "model.h5", "--name", "copy")
        assert theirs.predict("copy", **point).final_scale == found.final_scale
        assert theirs.predict("copy", strain=0.3, u=3.5).source == "solver"
        (tmp_path / "points.csv").write_text("strain,u\n0.1,3.5\n0.05,3.2\n")
        table = other.frgctl("predict", "copy", "--from", tmp_path / "points.csv", text=True)
        assert table.count("surrogate") == 2


def test_a_few_fine_flows_teach_the_fine_scale(client):
    coarse = client.sweep(tprime=Range(-0.48, -0.38, 30), nk=16)
    fine = client.sweep(tprime=Range(-0.48, -0.38, 6), nk=40)
    model = client.train(coarse, fine=fine, steps=20, checks=20)
    tprime = np.linspace(-0.47, -0.39, 5)
    truth, cheap = (
        client.table(client.sweep(tprime=tprime, nk=nk))["final_scale"] for nk in (40, 16)
    )
    found = client.predict(model, tprime=tprime, surrogate_only=True)
    error, gap = (np.median(abs(np.log(scale / truth))) for scale in (found.final_scale, cheap))
    assert error < gap / 3

    solved = client.predict(model, tprime=-0.45, snapshots=1)
    assert (solved.source, solved.vertices.shape) == ("solver", (1, 40, 40, 40))
    with pytest.raises(frgd.InvalidInput, match="no vertices at nk 40"):
        client.predict(model, tprime=-0.45, snapshots=1, surrogate_only=True)
    for other, cause in [
        ({"tprime": Range(-0.48, -0.38, 6), "nk": 16}, "like the other flows"),
        ({"tprime": Range(-0.48, -0.38, 3), "nk": 24}, "3 distinct flows"),
        ({"tprime": Range(-0.48, -0.3, 6), "nk": 24}, "outside the model's range"),
        ({"tprime": Range(-0.48, -0.38, 6), "nk": 24, "u": 3.1}, "knows only 3"),
    ]:
        with pytest.raises(frgd.InvalidInput, match=cause):
            client.train(coarse, fine=client.sweep(**other))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give a sweep, or a range"),
        ("--tprime -0.1", "no parameter varies"),
        ("--tprime -0.6:0", "--tprime is -0.6"),
        ("--tprime 0:0", "ends must be finite and differ"),
        ("--tprime -0.3:0:5", "a box takes one value or first:last"),
        ("--tprime -0.3:0 --nk 16:32", "one resolution"),
        ("--tprime -0.3:0 --budget 5", "--budget is 5"),
        ("--tprime -0.3:0 --budget 40 --checks 30", "--checks is 30"),
        ("--tprime -0.3:0 --target-error 0.1", "is for a sweep"),
        ("--tprime -0.3:0 --fine nothing", "nothing"),
        ("line --tprime -0.3:0", "not both"),
        ("line --budget 50", "is for a box"),
        ("--system kagome --set typo=0:1", "typo"),
    ],
)
def test_a_bad_box_is_refused_at_once(daemon, line, words, cause):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        daemon.frgctl("train", "--name", "bad", *words.split(), stderr=subprocess.PIPE, text=True)
    assert failure.value.returncode == 2
    assert cause in failure.value.stderr
