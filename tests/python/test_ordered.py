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
    with pytest.raises(frgd.InvalidInput, match="a parameter gap, .* rename it"):
        client.order(flow)
