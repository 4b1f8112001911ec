"""Starting and stopping the daemon, from Python and from a shell."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import frgd


@pytest.fixture
def frgctl(bin_dir, tmp_path, monkeypatch):
    """Runs frgctl on a FRG_HOME that does not exist yet, and leaves no daemon behind."""
    monkeypatch.setenv("FRG_HOME", str(tmp_path / "new home"))

    def run(*words):
        return subprocess.run([bin_dir / "frgctl", *words], capture_output=True, text=True)

    yield run
    run("stop")


def test_a_client_stops_the_daemon_that_it_started(frgctl):
    with frgd.start(threads=1) as client:
        assert client.status().threads == 1
        sweep = client.sweep(tprime=[-0.1, -0.05], nk=16)
        with frgd.start() as guest:
            assert guest.status().process_id == client.status().process_id
        assert frgctl("status").returncode == 0
    stopped = frgctl("status")
    assert stopped.returncode == 3
    assert "frgctl start" in stopped.stderr
    assert pd.DataFrame(sweep).leading.tolist() == ["af", "af"]


def test_a_client_leaves_a_daemon_that_has_taken_the_place_of_its_own(frgctl):
    with frgd.start():
        assert "Stopped" in frgctl("stop").stdout
        assert "Started" in frgctl("start").stdout
    assert frgctl("status").returncode == 0


def test_pending_flows_outlast_a_stop(frgctl, endless):
    frgctl("start", "--threads", "1")
    with frgd.start() as client:
        sweep = client.sweep(**endless)
        assert "pending flows go on" in frgctl("stop").stdout
        assert "none was stopped" in frgctl("stop").stdout
        frgctl("start", "--", "--threads", "1")
        assert client.get(sweep).state == "running"


def test_of_several_starts_at_once_one_starts_it(frgctl):
    with ThreadPoolExecutor() as pool:
        results = [json.loads(r.stdout) for r in pool.map(frgctl, ["start"] * 4, ["--json"] * 4)]
    assert sum(result["started"] for result in results) == 1
    (process,) = {result["process_id"] for result in results}
    assert os.getsid(process) == process  # so neither Ctrl-C nor a hang-up reaches it


def test_the_daemon_keeps_no_descriptor_of_its_caller(frgctl, bin_dir, tmp_path):
    with (tmp_path / "held").open("w") as held:
        command = [bin_dir / "frgctl", "start", "--json"]
        started = json.loads(subprocess.check_output(command, pass_fds=[held.fileno()]))
    files = {os.path.realpath(file) for file in Path(f"/proc/{started['process_id']}/fd").iterdir()}
    assert str(tmp_path / "new home/lock") in files
    assert held.name not in files


def test_the_daemon_leaves_the_folder_that_its_paths_start_from(
    frgctl, daemon, tmp_path, monkeypatch
):
    folder = tmp_path / "work"
    folder.mkdir()
    shutil.copy(daemon.home / "identity.pem", folder / "lab.pem")
    with monkeypatch.context() as there:
        there.chdir(folder)
        there.setenv("FRG_HOME", "./../new home")
        client = frgd.start(tls_cert="lab.pem", tls_key="lab.pem")
    with client:
        assert Path(f"/proc/{client.status().process_id}/cwd").resolve() == tmp_path / "new home"
        shutil.rmtree(folder)
        assert frgctl("backup", "-o", tmp_path / "copy.db").returncode == 0
    assert frgctl("status").returncode == 3


def test_a_start_that_fails_says_why(frgctl, tmp_path, monkeypatch):
    with pytest.raises(frgd.InvalidInput, match=r"did not start: --memory"):
        frgd.start(memory=5)
    assert "FRG_HOME" in frgctl("start", "--connect", tmp_path / "copy.json").stderr
    with monkeypatch.context() as without:
        without.setenv("PATH", "")
        without.delenv("FRG_BIN_DIR")
        with pytest.raises(frgd.MissingProgram, match="FRG_BIN_DIR"):
            frgd.start()
