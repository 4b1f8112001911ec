import re

import numpy as np
import pytest

HUBBARD = {"system": "square", "u": 2, "filling": 1, "mesh": 8}


def test_the_manuals_example(client, checkout, daemon, monkeypatch, capsys):
    monkeypatch.setenv("FRG_HOME", str(daemon.home))
    page = (checkout / "docs/parquet.md").read_text()
    names = {}
    exec(
        re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0].replace("mesh=32", "mesh=12"), names
    )
    antinode, node = names["sigma"][0, [6, 3], [0, 3]].imag
    assert antinode < node < 0
    assert antinode == pytest.approx(names["flow"].observables["im_sigma_x"]["value"])
    assert capsys.readouterr().out


def test_a_sweep_and_a_single_flow_agree(client):
    table = client.sweep(**HUBBARD, temperature=[0.1, 0.2, 0.4]).table()
    assert (np.diff(table["chi_spin"]) < 0).all()
    flow = client.submit(**HUBBARD, temperature=0.2)
    assert flow.cached
    assert flow.observables["chi_spin"]["value"] == table["chi_spin"][1]
    assert client.submit(**flow.parameters).cached


def test_the_default_resolution_is_checked(client):
    flow = client.submit(system="square", u=1, mu=-1, temperature=1)
    chi = flow.observables["chi_spin"]
    assert 0 < chi["spread"] < 0.01 * chi["value"]
