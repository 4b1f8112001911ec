import json

import numpy as np
import pytest

import frgd

COARSE = {"mesh": 12, "range": 1}


def test_python_and_frgctl_give_the_same_state(client, daemon):
    flow = client.submit(system="triangular", u=2, j=1.2, mu=1.5, **COARSE)
    state = client.order(flow)
    assert (state.state, abs(state.chern)) == ("chiral", 2)
    assert state.transition_temperature == flow.observables["transition_temperature"]["value"]
    computed = client.status().computed
    assert json.loads(daemon.frgctl("order", str(flow.id), "--json"))["gap"] == state.gap
    assert client.status().computed == computed
    assert client.order(flow, temperature=0.4).state == "normal"


def test_the_level_that_was_given_is_held(client):
    by_filling = client.submit(system="square", u=-3, filling=0.5, **COARSE)
    mu = by_filling.parameters["mu"]
    assert client.order(by_filling).mu < mu - 0.001
    assert client.order(client.submit(system="square", u=-3, mu=mu, **COARSE)).mu == mu


def test_a_sweep_has_the_states_as_columns(client):
    table = client.sweep(solver="ordered", system="square", u=[-3, 0.1], mu=-1, **COARSE).table()
    assert list(table["pattern"]) == ["single", "normal"]
    assert list(table["leading"]) == ["sc_s", "none"]
    assert table["gap"][0] == pytest.approx(3.5 * table["transition_temperature"][0], rel=0.03)


def test_what_has_no_state_says_why(client, flow):
    with pytest.raises(frgd.InvalidInput, match="not a flow of a system"):
        client.order(flow)
    peak = client.submit(system="square", u=2, mu=-0.5, vstop=3, **COARSE)
    assert "passed a peak" in peak.note
    assert client.order(peak).transition_temperature is None
    with pytest.raises(frgd.InvalidInput, match="temperature is 0"):
        client.order(peak, temperature=0)


def test_a_surrogate_gives_no_observable_that_the_flows_lack(client):
    point = {"solver": "ordered", "system": "square", "mu": -1, "scale_min": 0.03, **COARSE}
    model = client.train(client.sweep(**point, u=frgd.Range(-4, -0.1, 40)))
    found = client.predict(model, u=[-3.55, -0.25])
    assert list(found.source) == ["surrogate", "surrogate"]
    assert list(found.leading) == ["sc_s", "none"]
    truth = client.submit(**point, u=-3.55).observables
    for name in ("transition_temperature", "gap", "chern"):
        assert found.observables[name][0] == pytest.approx(truth[name]["value"], rel=0.01)
    assert np.isnan(found.observables["transition_temperature"][1])
    assert np.isnan(found.observables["chern"][1])


def test_a_system_may_use_names_that_later_solvers_brought(client):
    system = {
        "parameters": {"pattern": 1, "solver_version": 0, "gap": 0.1},
        "lattice": [[1]],
        "orbitals": {"a": [0]},
        "hopping": [{"neighbour": 1, "value": "-pattern - solver_version * gap"}],
        "interaction": [{"kind": "hubbard", "value": -1}],
    }
    flow = client.submit(system=system, mu=-1, **COARSE)
    with pytest.raises(frgd.InvalidInput, match=r"a parameter gap, .* rename it"):
        client.order(flow)


def test_a_surrogate_of_flows_gives_the_transition_temperature(client):
    point = {"system": "square", "mu": -1, "mesh": 6, "range": 0}
    model = client.train(client.sweep(**point, u=frgd.Range(-4, -2, 16)), steps=20)
    found = client.predict(model, u=-2.9, surrogate_only=True).observables
    truth = client.submit(**point, u=-2.9).observables["transition_temperature"]["value"]
    error = abs(found["transition_temperature"] - truth)
    assert error < found["transition_temperature_spread"] < 0.02 * truth


def test_a_phase_separation_has_no_uniform_state_at_its_filling(client):
    flow = client.submit(system="square", u=2, v1=-1.2, j=-1, filling=0.9, **COARSE)
    assert flow.leading == "phase_separation"
    state = client.order(flow)
    assert state.state == "normal"
    assert "separates" in state.notes[0]


def test_contenders_run_along_the_flow_to_their_values_at_the_stop(client):
    point = {"system": "square", "tprime": -0.25, "mu": -1, **COARSE}
    flow = client.submit(**point, keep="summary")
    arrays = client.arrays(flow, "contenders", snapshots=5)
    for contender in flow.contenders:
        assert flow.lowest[contender["name"]] == contender["eigenvalue"]
        for name in ("eigenvalue", "susceptibility"):
            assert arrays[f"contenders/{contender['name']}/{name}"][-1] == pytest.approx(
                contender[name], rel=2e-3
            )
    # A flow that ends on the way has there what the longer one passes.
    earlier = client.submit(**point, scale_min=float(arrays["scales"][3]))
    (pairs,) = [each for each in earlier.contenders if each["order"] == "sc_d"]
    for name in ("eigenvalue", "susceptibility"):
        assert arrays[f"contenders/pairing_sc_d/{name}"][3] == pytest.approx(pairs[name], rel=0.01)
    assert arrays["contenders/pairing_sc_d/eigenvectors"].shape == (1, 5)
    with pytest.raises(frgd.InvalidInput, match="its solver derives contenders"):
        client.arrays(flow, "edge")


def test_the_pictures_of_s_wave_pairs_have_their_closed_forms(client):
    job = client.submit(solver="ordered", system="square", u=-2.5, mu=-2, **COARSE)
    delta = job.ordered_state["gap"] / 2
    arrays = client.arrays(job, "gap", "density_of_states", "bands", "edge")
    assert arrays["gap/gap"][:, 3] == pytest.approx(delta, rel=0.01)
    energies, ordered, normal = (
        arrays[f"density_of_states/{name}"]
        for name in ("energies", "density_of_states", "normal_density_of_states")
    )
    assert normal[120] == pytest.approx(2 * 0.10925, rel=0.01)  # K(k^2 = 3/4) / 2 pi^2
    assert ordered[abs(energies) < 0.5 * delta].max() < 1e-3
    both = (ordered + ordered[::-1]) / (normal + normal[::-1])
    assert both[40] == pytest.approx(2 / np.sqrt(3), rel=0.02)  # at twice the gap
    assert abs(arrays["bands/bands"][:, 1]).min() == pytest.approx(delta, rel=0.01)
    inside = abs(arrays["edge/energies"]) < 0.5 * delta
    weights = arrays["edge/spectral_weight"]
    assert weights[:, :, inside].max() < 0.1 * weights.max()
    assert client.arrays(job)["field"].shape[1] == 11


def test_chiral_pairs_have_as_many_edge_states_as_their_chern_number(client):
    job = client.submit(solver="ordered", system="triangular", u=2, j=1.2, mu=1.5, **COARSE)
    weights = client.arrays(job, "edge")["edge/spectral_weight"]
    at_mu = weights[0, :, weights.shape[2] // 2]
    peaks = (at_mu > np.roll(at_mu, 1)) & (at_mu > np.roll(at_mu, -1)) & (at_mu > at_mu.max() / 5)
    assert peaks.sum() == 2
