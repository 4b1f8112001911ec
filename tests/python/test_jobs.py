import numpy as np
import pandas as pd
import pytest

import frgd


def test_a_flow_is_computed_once(client, flow):
    assert (flow.state, flow.diverged, flow.leading) == ("succeeded", True, "af")
    assert flow.parameters["mu"] == pytest.approx(-0.4)
    again = client.submit(tprime=np.float64(-0.1), nk=np.int64(16), u=None)
    assert again.cached
    assert again.susceptibility == flow.susceptibility
    assert client.get(flow.id) == client.wait(flow.id) == flow
    assert client.flows(limit=1)[0].id == again.id
    assert client.status().flows["succeeded"] >= 2


def test_the_status_has_the_version_of_each_solver(client, daemon, flow):
    other = client.submit(system="square", u=3, filling=1, mesh=8, range=1)
    status = client.status()
    assert status.solver_versions == {one["name"]: one["version"] for one in client.solvers()}
    assert status.solver_versions[other.solver] == other.solver_version
    assert status.solver_version == flow.solver_version
    assert f"unity version {other.solver_version}" in daemon.frgctl("status", text=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tprime": 0.7}, "tprime"),
        ({"tprim": -0.1}, "no parameter 'tprim' in the patch solver"),
        ({"tprime": [-0.1, -0.2]}, "must be one number"),
        ({"tprime": -0.1, "nk": 16.5}, "whole number"),
        ({"tprime": -0.1, "nk": 2**40}, "out of range"),
        ({"tprime": -0.1, "mu": 0, "filling": 1}, "only one of"),
        ({"tprime": -0.1, "keep": "all"}, "one of summary, last, trajectory"),
    ],
)
def test_bad_flows_are_refused(client, arguments, message):
    with pytest.raises(frgd.InvalidInput, match=message):
        client.submit(**arguments)


def test_lists_and_ranges_multiply(client):
    sweep = client.sweep(
        "grid", u=np.array([3, 4]), tprime=frgd.Range(-0.1, 0, 3), regulator=["omega"], nk=16
    )
    table = pd.DataFrame(client.table(sweep))
    assert table.u.tolist() == [3, 3, 3, 4, 4, 4]
    assert table.tprime.tolist() == [-0.1, -0.05, 0] * 2
    assert set(table.regulator) == {"omega"}
    assert table.susceptibility_af[5] == client.get(table.id[5]).susceptibility["af"]
    assert (table.nk.dtype, table.diverged.dtype) == (np.int64, bool)
    assert sweep in client.sweeps()


ROWS = [{"tprime": -0.1, "nk": 16}, {"tprime": -0.05, "nk": 16}]


@pytest.mark.parametrize("points", [ROWS, pd.DataFrame(ROWS), {"tprime": [-0.1, -0.05], "nk": 16}])
def test_points_come_as_rows_or_columns(client, points):
    assert client.table(client.sweep("points", points=points))["tprime"].tolist() == [-0.1, -0.05]


def test_a_sample_fills_its_box(client):
    sweep = client.sweep("box", tprime=frgd.Range(-0.1, 0), u=frgd.Range(3, 4), sample=4, nk=16)
    u = client.table(sweep)["u"]
    assert len(set(u)) == 4
    assert np.all((u >= 3) & (u <= 4))


def test_refining_narrows_a_border(client):
    sweep = client.sweep("border", tprime=[-0.45, -0.05], refine={"tprime": 0.2}, nk=16)
    assert sorted(client.table(sweep)["tprime"]) == [-0.45, -0.25, -0.05]


def test_bad_sweeps_are_refused(client, line):
    with pytest.raises(frgd.AlreadyExists):
        client.sweep(line.name, tprime=[0.0])
    with pytest.raises(frgd.InvalidInput, match="needs a count"):
        client.sweep("bad", tprime=frgd.Range(-0.1, 0))
    with pytest.raises(frgd.InvalidInput, match="no points"):
        client.sweep("bad", tprime=0, points=[])
    with pytest.raises(frgd.InvalidInput, match="tprime has no values"):
        client.sweep("bad", tprime=[])


def test_a_sweep_that_has_lost_a_flow_says_so(client):
    sweep = client.sweep("holed", tprime=[-0.1, -0.05], nk=16)
    client.remove(client.flows(sweep)[0])
    with pytest.raises(frgd.AlreadyExists, match="have been removed"):
        client.sweep("holed", tprime=[-0.1, -0.05], nk=16)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda client: client.table(""), "not one job"),
        (lambda client: client.dmd([1, 2]), "not one job"),
        (lambda client: client.flows(limit=-1), "limit is -1"),
        (lambda client: client.flows(state="running"), "one of pending"),
        (lambda client: client.vertex(1, scale=[1, 2]), "one number"),
        (lambda client: client.vertices("line", scale=np.ones(6)), "one number"),
        (lambda client: client.predict("net", [{"u": 3}, {"j": 0}]), "the same names"),
        (lambda client: client.sweep("frgd:model-1-checks", tprime=[0]), "daemon's own"),
        (lambda client: client.import_flows("frgd:x", [np.ones((1, 2, 2, 2))], [0]), "own"),
    ],
)
def test_bad_arguments_are_named(client, call, message):
    with pytest.raises(frgd.InvalidInput, match=message):
        call(client)


def test_a_table_spans_pages(client, flow):
    sweep = client.sweep("long", tprime=np.full(1001, -0.1), nk=16)
    assert len(set(client.table(sweep)["id"])) == 1001


def test_timeout_cancel_and_remove(client, endless):
    sweep = client.sweep("endless", **endless)
    with pytest.raises(frgd.Timeout):
        client.wait(sweep, timeout=0.05)
    assert client.get(sweep).state == "running"
    assert client.flows(state="pending", limit=1)[0].sweep == "endless"
    assert client.cancel(sweep).state == "cancelled"
    with pytest.raises(frgd.JobFailed, match="were cancelled"):
        client.wait(sweep)
    last = client.flows(sweep, state="cancelled")[-1]
    with pytest.raises(frgd.JobFailed, match="cancelled"):
        client.vertex(last)
    assert np.isnan(client.table(sweep)["final_scale"][-1])
    client.remove(sweep)
    with pytest.raises(frgd.NotFound):
        client.get(sweep)


def test_progress_is_shown_only_on_a_terminal(client, line, capsys, monkeypatch):
    client.wait(line)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    client.wait(line)
    assert "6/6" in capsys.readouterr().err
