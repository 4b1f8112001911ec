import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import frgd
from daemon_process import Daemon
from frgd._progress import Progress


def changed_copy(daemon, folder, **changes):
    file = folder / "copy.json"
    file.write_text(json.dumps(json.loads(daemon.file.read_text()) | changes))
    return file


@pytest.mark.parametrize(
    ("variable", "folder"),
    [("FRG_HOME", "."), ("XDG_DATA_HOME", "frg"), ("HOME", ".local/share/frg")],
)
def test_the_file_is_found(daemon, tmp_path, monkeypatch, variable, folder):
    monkeypatch.setenv("FRG_HOME", "")
    monkeypatch.setenv("XDG_DATA_HOME", "relative")
    monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(frgd.Unavailable, match="frgctl start"):
        frgd.Client()
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / folder / "connection.json").write_text(daemon.file.read_text(), "utf-8-sig")
    assert frgd.Client().status().threads > 0


@pytest.mark.parametrize("changes", [{"certificate": ""}, {"token": ""}, {"port": None}])
def test_a_broken_file_is_refused(daemon, tmp_path, changes):
    with pytest.raises(frgd.InvalidInput, match="not a connection file"):
        frgd.Client(changed_copy(daemon, tmp_path, **changes))


def test_a_wrong_token_is_refused(daemon, tmp_path):
    with pytest.raises(frgd.AccessDenied):
        frgd.Client(changed_copy(daemon, tmp_path, token="x" * 43)).status()


def test_a_wrong_name_is_explained(daemon, tmp_path):
    with pytest.raises(frgd.UntrustedServer, match="name 'other'"):
        frgd.Client(changed_copy(daemon, tmp_path, server_name="other")).status()


def test_a_proxy_is_not_used(daemon, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for variable in ("grpc_proxy", "http_proxy"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_grpc_proxy", "")
        monkeypatch.setenv("no_proxy", "")
        assert frgd.Client(daemon.file).status().threads > 0


FORKING_SCRIPT = """
import multiprocessing, sys, frgd

def leading(tprime):
    return client.submit(tprime=tprime, nk=16).leading

client = frgd.Client(sys.argv[1])
for _ in range(2):
    leading(0)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(leading, [0, -0.01, -0.02, -0.03]) == ["af"] * 4
"""


def test_a_client_works_on_both_sides_of_a_fork(daemon):
    subprocess.run([sys.executable, "-c", FORKING_SCRIPT, daemon.file], check=True, timeout=1200)


def make_certificate(folder, name, issuer=None):
    """Writes NAME.key, and the whole chain to NAME.pem."""
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    command += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
    if issuer:
        command += f" -CA {issuer}.pem -CAkey {issuer}.key -addext basicConstraints=CA:FALSE"
        command += " -addext subjectAltName=DNS:*.lab.test"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    chain = folder / f"{name}.pem"
    if issuer:
        chain.write_text(chain.read_text() + (folder / f"{issuer}.pem").read_text())
    return chain, folder / f"{name}.key"


def test_of_a_labs_certificates_only_the_daemons_is_trusted(bin_dir, tmp_path):
    make_certificate(tmp_path, "authority")
    chain, key = make_certificate(tmp_path, "daemon", "authority")
    with Daemon(bin_dir, tmp_path, "--tls-cert", chain, "--tls-key", key) as daemon:
        assert frgd.Client(daemon.file).status().threads > 0

    tokens = []

    class Recorder(grpc.GenericRpcHandler):
        def service(self, details):
            tokens.append(dict(details.invocation_metadata)["authorization"])

    chain, key = make_certificate(tmp_path, "neighbour", "authority")
    server = grpc.server(ThreadPoolExecutor(1), [Recorder()])
    credentials = grpc.ssl_server_credentials([(key.read_bytes(), chain.read_bytes())])
    port = server.add_secure_port("127.0.0.1:0", credentials)
    server.start()
    try:
        with pytest.raises(frgd.UntrustedServer, match="does not have the certificate"):
            frgd.Client(changed_copy(daemon, tmp_path, port=port)).status()
        assert tokens == []
        # The recorder does see a token once its own certificate is in the file.
        trusting = changed_copy(daemon, tmp_path, port=port, certificate=chain.read_text())
        with pytest.raises(frgd.Error, match="too old"):
            frgd.Client(trusting).status()
        assert len(tokens) == 1
    finally:
        server.stop(0).wait()


def test_a_wait_outlasts_a_restart(bin_dir, tmp_path, monkeypatch, endless):
    with Daemon(bin_dir, tmp_path) as daemon, frgd.Client(daemon.file) as client:
        sweep = client.sweep("endless", **endless)

        def restart(self, text):
            daemon.start()
            client.cancel(sweep)
            monkeypatch.undo()

        # The daemon dies after its first update, and is back once the wait has noticed.
        monkeypatch.setattr(Progress, "show", lambda self, job: daemon.kill())
        monkeypatch.setattr(Progress, "say", restart)
        with pytest.raises(frgd.JobFailed, match="were cancelled"):
            client.wait(sweep)

        daemon.kill()
        with pytest.raises(frgd.Unavailable, match="no daemon answers"):
            frgd.Client(daemon.file, patience=0).wait(sweep)
