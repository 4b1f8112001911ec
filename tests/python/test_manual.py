"""Runs the examples in docs/api.md."""

import re
import shutil
import subprocess

import pytest


@pytest.fixture
def examples(checkout, daemon, monkeypatch):
    monkeypatch.setenv("FRG_HOME", str(daemon.home))
    page = (checkout / "docs/api.md").read_text()
    return lambda language: "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))


def test_python_examples(examples, capsys):
    exec(examples("python"), {})
    assert "af" in capsys.readouterr().out.split()


def test_shell_examples(examples, client, tmp_path):
    for program in ("grpcurl", "jq"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not on PATH")
    before = client.status().flows["total"]
    command = ["bash", "-euo", "pipefail", "-c", examples("bash")]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    for expected in ('"SERVING"', "rpc Submit", '"SUCCEEDED"'):
        assert expected in output
    assert client.status().flows["total"] == before
