"""The Client, and what it leaves to the program frgctl: pictures, files and the daemon's start."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, overload

from ._connection import default_file
from ._display import Picture
from ._errors import Unavailable
from ._flows import FlowCalls
from ._frgctl import frgctl, options_of
from ._job_results import Job, Model, Sweep
from ._jobs import JobId, id_of
from ._reductions import ReductionCalls
from ._results import System
from ._systems import SystemSource

File = str | os.PathLike[str]


class Client(FlowCalls, ReductionCalls):
    """A connection to frgd, which threads may share. `frgd.start()` also starts the daemon.

    `file` is a copy of the daemon's connection.json; by default the one in FRG_HOME is used.
    `progress` forces the bar on or off. `patience` is how many seconds a wait goes on without a
    daemon. Where a job is asked for, give it as returned, or by number or name.
    """

    _starter: int | None = None  # the process that started the daemon, and not one forked from it

    def close(self) -> None:
        """Also stops the daemon, if `frgd.start` started it for this client."""
        own, self._own_daemon = self._own_daemon, None
        try:
            if own and self._starter == os.getpid() and self.status().process_id == own:
                frgctl(self._file, "stop")
        except Unavailable:
            pass  # someone else has stopped it
        finally:
            self._daemon.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @overload
    def plot(
        self, kind: str, job: JobId | Iterable[JobId] = (), file: None = None, **options: Any
    ) -> Picture: ...
    @overload
    def plot(self, kind: str, job: JobId | Iterable[JobId], file: File, **options: Any) -> Path: ...
    def plot(
        self,
        kind: str,
        job: JobId | Iterable[JobId] = (),
        file: File | None = None,
        **options: Any,
    ) -> Picture | Path:
        """Draws as `frgctl plot` does, into a .png, .svg or .pdf file, or for a notebook to show.

        The kinds are phase, channels, flow, fermi, gap, vertex, bands, zone, chi, order,
        dmd-spectrum, dmd-error, loss, latent and neurons. The options are those of
        `frgctl plot KIND --help`: `plot("phase", sweep, "tc.pdf", at={"u": 3}, no_title=True)`.
        """
        jobs = job if isinstance(job, Iterable) and not isinstance(job, Job | str) else [job]
        ids = [id_of(one) for one in jobs]
        with tempfile.TemporaryDirectory() as scratch:
            if options.get("system") is not None:
                options["system"] = self._system_for_frgctl(options["system"], Path(scratch))
            output = Path(scratch, "picture.png") if file is None else Path(file).expanduser()
            frgctl(
                self._file, "plot", kind, *options_of(options | {"output": output}), arguments=ids
            )
            return Picture(output.read_bytes()) if file is None else output

    def export(
        self,
        job: JobId,
        file: File,
        *,
        scale: float | None = None,
        snapshots: int | None = None,
        layout: Literal["frgd", "neuralfrg"] | None = None,
        partial: bool = False,
        vertices: bool = True,
    ) -> Path:
        """Writes a flow, a sweep or a model as `frgctl export` does: to .npy, .csv or .h5.

        Without `vertices`, a .h5 file leaves out a system's couplings, and keeps all else.
        """
        output = Path(file).expanduser()
        options = {"scale": scale, "snapshots": snapshots, "layout": layout, "partial": partial}
        options["no_vertices"] = not vertices
        frgctl(
            self._file, "export", *options_of(options | {"output": output}), arguments=[id_of(job)]
        )
        return output

    def import_file(self, file: File, name: str | None = None) -> Sweep | Model:
        """Reads an exported .h5 file, or one in the NeuralFRG layout, as `frgctl import` does."""
        source = os.fspath(Path(file).expanduser())
        made = frgctl(self._file, "import", *options_of({"name": name}), arguments=[source])
        job = self.get(f"{made['name']}@{made['version']}" if "version" in made else made["name"])
        assert isinstance(job, Sweep | Model)
        return job

    def _system_for_frgctl(self, system: SystemSource, folder: Path) -> File:
        if isinstance(system, str | os.PathLike):
            return os.path.expanduser(system)
        known = system if isinstance(system, System) else self.system(system)
        file = folder / f"{Path(known.name).stem}.toml"
        file.write_text(known.text, "utf-8")
        return file


def start(*, progress: bool | None = None, patience: float = 600, **options: Any) -> Client:
    """A Client of the daemon in FRG_HOME, which is started unless it is running.

    Closing the client, or leaving `with frgd.start() as client:`, stops the daemon only if this
    call started it. Otherwise it runs until `frgctl stop`. The options are frgd's, for a daemon
    that is started: `frgd.start(threads=4, memory="8GB")`.
    """
    file = default_file()
    try:
        client = Client(file, progress=progress, patience=patience)
        client.status()
        return client
    except Unavailable:
        daemon = frgctl(file, "start", arguments=options_of(options))
    client = Client(file, progress=progress, patience=patience)
    if daemon["started"]:
        client._own_daemon, client._starter = daemon["process_id"], os.getpid()
    return client
