"""What a Client does with any job: wait for it, list it, cancel and remove it."""

import functools
import math
import os
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, TypeVar, overload

from . import _replies as replies
from . import _requests as requests
from ._connection import Connection, default_file
from ._errors import InvalidInput, JobFailed, Timeout, Unavailable
from ._job_results import Flow, Job, Model, Sweep
from ._messages import Arrays
from ._progress import Progress
from ._replies import record
from ._results import Status
from ._systems import SystemSource, definition, wannier_files

JobId = Job | int | str
_Job = TypeVar("_Job", Flow, Sweep, Model)
_AnyJob = TypeVar("_AnyJob", bound=Job)
_StateFilter = Literal["pending", "succeeded", "failed", "cancelled"]


def id_of(job: JobId) -> str:
    if not isinstance(job, Job | str | Integral) or job == "":
        raise InvalidInput(f"{job!r} is not one job, nor a job's number or name")
    return str(job.id if isinstance(job, Job) else job)


def number_of(flow: Flow | int) -> int:
    if not id_of(flow).isdecimal():
        raise InvalidInput(f"'{id_of(flow)}' is not a flow's number")
    return int(id_of(flow))


def _failure(job: Job) -> JobFailed:
    if isinstance(job, Sweep) and (job.counts["failed"] or job.counts["cancelled"]):
        why = "of {total} flows, {failed} failed and {cancelled} were cancelled".format(
            **job.counts
        )
    else:
        why = job.error or job.state
    return JobFailed(f"{type(job).__name__.lower()} {job.id}: {why}")


def warn_of_lost_flows(job: Job) -> None:
    if isinstance(job, Sweep) and (lost := job.counts["removed"]):
        whole = lost + job.counts["total"]
        warnings.warn(f"sweep {job.name} has lost {lost} of its {whole} flows", stacklevel=3)


def _read_table(file: Path, request: Mapping[str, Any]) -> Arrays:
    with closing(Connection(file)) as daemon:
        return replies.table_from(daemon.stream("GetTable", **request))


class JobCalls:
    def __init__(
        self,
        file: str | os.PathLike[str] | None = None,
        *,
        progress: bool | None = None,
        patience: float = 600,
    ) -> None:
        given = Path(file or default_file()).expanduser()
        # A path such as ../home must not go on leading through the working folder.
        self._file = given if given.is_absolute() else given.resolve()
        self._daemon = Connection(self._file)
        self._progress = progress
        self._patience = patience
        self._own_daemon: int | None = None  # the process id of one that is to stop at the end

    @overload
    def get(self, job: _Job) -> _Job: ...
    @overload
    def get(self, job: int) -> Flow: ...
    @overload
    def get(self, job: str) -> Job: ...
    def get(self, job: JobId) -> Job:
        """The job as it is now."""
        return self._with_table(replies.job_from(self._daemon.ask("Get", id=id_of(job))))

    @overload
    def wait(self, job: _Job, *, timeout: float | None = None) -> _Job: ...
    @overload
    def wait(self, job: int, *, timeout: float | None = None) -> Flow: ...
    @overload
    def wait(self, job: str, *, timeout: float | None = None) -> Job: ...
    def wait(self, job: JobId, *, timeout: float | None = None) -> Job:
        """The job once it has succeeded, even if the daemon restarts meanwhile.

        Raises JobFailed or Timeout. Neither a timeout nor Ctrl-C cancels the job.
        """
        latest = job if isinstance(job, Job) else self.get(job)
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        give_up = time.monotonic() + self._patience
        with closing(Progress(id_of(job), self._progress)) as progress:
            while True:
                left = None if timeout is None else deadline - time.monotonic()
                try:
                    for reply in self._daemon.stream("Watch", left, id=id_of(latest)):
                        give_up = time.monotonic() + self._patience
                        progress.show(latest := replies.job_from(reply))
                        if reply.notice:  # such as a Slurm that refuses the flows
                            warnings.warn(reply.notice, stacklevel=2)
                    break
                except Timeout:
                    raise Timeout(f"job {latest.id} has not ended in {timeout} s") from None
                except Unavailable:
                    if time.monotonic() >= min(give_up, deadline):
                        raise
                    progress.say("waiting for the daemon")
                    time.sleep(0.2)
        if latest.state != "succeeded":
            raise _failure(latest)
        warn_of_lost_flows(latest)
        return self._with_table(latest)

    def cancel(self, job: JobId) -> Job:
        """Cancels what has not ended; finished flows stay."""
        return self._with_table(replies.job_from(self._daemon.ask("Cancel", id=id_of(job))))

    def remove(self, job: JobId) -> None:
        """Cancels and removes the job, and the results that no other job refers to."""
        self._daemon.ask("Delete", id=id_of(job))

    def status(self) -> Status:
        """The daemon's load and storage."""
        return record(Status, self._daemon.ask("GetStatus"))

    def flows(
        self,
        sweep: Sweep | str | None = None,
        *,
        state: _StateFilter | None = None,
        limit: int | None = None,
    ) -> list[Flow]:
        """A sweep's flows in its order, or all flows with the newest first."""
        if limit is not None and not (isinstance(limit, Integral) and limit >= 0):
            raise InvalidInput(f"limit is {limit!r}, but must be a count")
        filters = {
            "sweep": None if sweep is None else id_of(sweep),
            "state": state and requests.choice("state", state, _StateFilter),
        }
        return list(islice(self._list(Flow, min(limit or 1000, 1000), filters), limit))

    def sweeps(self) -> list[Sweep]:
        """Newest first."""
        return list(self._list(Sweep))

    def models(self) -> list[Model]:
        """Every version of each, newest first."""
        return list(self._list(Model))

    def table(self, jobs: Sweep | str | Flow | int | Iterable[Flow | int]) -> Arrays:
        """The columns of `frgctl show --csv`, with a row for each flow, finished or not."""
        request: dict[str, Any]
        if isinstance(jobs, Sweep | str):
            warn_of_lost_flows(replies.job_from(self._daemon.ask("Get", id=id_of(jobs))))
            request = {"sweep": id_of(jobs)}
        else:
            flows = jobs if isinstance(jobs, Iterable) and not isinstance(jobs, Job) else [jobs]
            request = {"flows": [number_of(flow) for flow in flows]}
        if request == {"flows": []}:
            return {}
        return replies.table_from(self._daemon.stream("GetTable", **request))

    def _with_table(self, job: _AnyJob, *, listed: bool = False) -> _AnyJob:
        """Tells the job where its table is. It is read at once if the daemon is soon to stop."""
        if not isinstance(job, Model):
            request = {"flows": [job.id]} if isinstance(job, Flow) else {"sweep": job.name}
            if self._own_daemon and not listed:
                job._read_table_with(
                    replies.table_from(self._daemon.stream("GetTable", **request)).copy
                )
            else:
                job._read_table_with(functools.partial(_read_table, self._file, request))
        return job

    def _define(self, source: SystemSource, name: str | None = None) -> Any:
        request = definition(source, name)
        known = self._daemon.ask("DefineSystem", **request)
        if known.wanted_files:
            files = wannier_files(source, known.wanted_files[:], known.spare_files[:])
            known = self._daemon.ask("DefineSystem", **request, files=files)
        return known

    def _naming(self, system: SystemSource | None, parameters: dict[str, Any]) -> dict[str, Any]:
        """The fields that name the system, which is the stored one if `parameters` has its id."""
        if parameters.get("solver") is not None:
            self._daemon.ask("ListSolvers")  # a daemon from before that field would ignore it
        if system_id := parameters.pop("system_id", None):
            known = self._daemon.ask("DefineSystem", name=str(system or ""), id=system_id)
        elif system is not None:
            known = self._define(system)
        else:
            return {}
        return {"system": known.name, "system_id": known.id}

    def _started(self, kind: type[_Job], reply: Any, wait: bool) -> _Job:
        job = record(kind, reply)
        return self.wait(job) if wait and job.state != "succeeded" else self._with_table(job)

    def _list(
        self, kind: type[_Job], page_size: int = 1000, filters: Mapping[str, Any] | None = None
    ) -> Iterator[_Job]:
        plural = kind.__name__ + "s"
        page: dict[str, Any] = {"page_size": page_size}
        while True:
            request = page if filters is None else {"page": page, **filters}
            reply = self._daemon.ask("List" + plural, **request)
            for item in getattr(reply, plural.lower()):
                yield self._with_table(record(kind, item), listed=True)
            if not reply.next_page_token:
                return
            page["page_token"] = reply.next_page_token
