"""What a Client does to run flows, and to get at their arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _replies as replies
from . import _requests as requests
from ._errors import InvalidInput
from ._job_results import Flow, Keep, Sweep
from ._jobs import JobCalls, id_of, number_of
from ._messages import checking, collect, plain
from ._replies import record
from ._requests import Points, Range
from ._results import Bands, OrderedState, System, Trajectory
from ._signatures import lists_parameters
from ._systems import SystemSource


class FlowCalls(JobCalls):
    @lists_parameters
    def submit(
        self,
        *,
        system: SystemSource | None = None,
        converge: bool = False,
        keep: Keep | None = None,
        wait: bool = True,
        request_id: str = "",
        **parameters: float | str | Sequence[int] | None,
    ) -> Flow:
        """Runs one flow, or gets it from the cache: `submit(tprime=-0.3, u=3)`.

        With a `system`, as `Client.system` takes it, the truncated-unity solver runs, and the
        parameters are that system's, with `mesh` and `range` in place of `nk`.
        Without a resolution the flow is checked at a finer one, and may be "unresolved".
        `converge` raises the resolution until three flows agree, and gives the finest.
        """
        named = self._naming(system, parameters)
        point = requests.point(parameters) | named
        reply = self._daemon.ask(
            "Submit",
            parameters=point,
            keep=keep and requests.choice("keep", keep, Keep),
            request_id=request_id,
            converge=converge,
        )
        return self._started(Flow, reply, wait)

    @lists_parameters
    def sweep(
        self,
        name: str | None = None,
        *,
        system: SystemSource | None = None,
        points: Points | None = None,
        sample: int | None = None,
        seed: int = 0,
        refine: Mapping[str, float] | None = None,
        converge: bool = False,
        keep: Keep | None = None,
        wait: bool = True,
        **parameters: ArrayLike | Range | None,
    ) -> Sweep:
        """Runs the product of all lists and ranges, with the last varying fastest.

        `sweep(tprime=Range(-0.4, 0, 41), u=[2, 3])` makes 82 flows. Without a `name` one follows
        from the arguments, so the same call returns the same sweep, and another call a new one.

        `points` (rows, columns or a DataFrame) is a further factor, and so are `sample` points that
        fill the box of the ranges without a count. `refine` gives, by parameter, the width to which
        borders between orders are located. `converge` raises the resolution at the unresolved
        points, also of a sweep that has run without it.
        """
        grid = requests.grid(parameters, points, sample, seed, self._naming(system, parameters))
        reply = self._daemon.ask(
            "CreateSweep",
            name=name,
            grid=grid,
            keep=keep and requests.choice("keep", keep, Keep),
            refine=refine,
            converge=converge,
        )
        return self._started(Sweep, reply, wait)

    def order(self, flow: Flow | int, *, temperature: float | None = None) -> OrderedState:
        """The state that forms below the transition of a system's flow, in mean-field theory.

        The default temperature is a tenth of the transition's. It holds the filling if the flow
        was given one, and otherwise mu. For many points, use `sweep(solver="ordered", ...)`.
        """
        done = self.wait(flow)
        if not isinstance(done, Flow) or "system" not in done.parameters:
            raise InvalidInput(f"{id_of(flow)} is not a flow of a system")
        if done.final_scale is None and done.ordered_state is None:
            raise InvalidInput(f"flow {done.id} is not a static flow, so it has no ordered state")
        if done.leading == "unresolved":
            raise InvalidInput(f"flow {done.id} is unresolved; submit it with converge=True")
        parameters = dict(done.parameters)
        parameters.setdefault("hold_filling", int("filling" in (done.requested or {})))
        parameters |= {"solver": "ordered", "temperature": temperature}
        return OrderedState.of(self.submit(**parameters).ordered_state or {})

    def solvers(self) -> list[dict[str, Any]]:
        """What each of the daemon's solvers takes and gives. `solver=NAME` picks one."""
        return [plain(solver) for solver in self._daemon.ask("ListSolvers").solvers]

    def system(self, source: SystemSource, name: str | None = None) -> System:
        """Checks a system: a built-in one's name, a TOML file, or a dict with that file's keys."""
        return record(System, self._define(source, name))

    def summary(self, system: SystemSource, **parameters: float | None) -> dict[str, Any]:
        """What `frgctl systems FILE` says: atoms, spin, symmetry, filling, couplings and cost."""
        named = self._naming(system, parameters)
        point = requests.point(parameters) | named
        return dict(plain(self._daemon.ask("SummariseSystem", **point)))

    def systems(self) -> list[System]:
        """The built-in ones."""
        return [record(System, system) for system in self._daemon.ask("ListSystems").systems]

    def bands(
        self, system: SystemSource, k: ArrayLike | None = None, **parameters: float | None
    ) -> Bands:
        """At the rows of `k`, in units of the reciprocal vectors, or along the usual path."""
        named = self._naming(system, parameters)
        with checking("k must be rows of numbers"):
            rows = [] if k is None else [[*map(float, row)] for row in np.atleast_2d(k)]
        reply = self._daemon.ask(
            "GetBands",
            parameters=requests.point(parameters) | named,
            kpoints=[{"components": row} for row in rows],
        )
        return replies.bands_from(reply)

    def trajectory(
        self,
        flow: Flow | int,
        *,
        snapshots: int | None = None,
        scales: ArrayLike | None = None,
        times: ArrayLike | None = None,
        vertices: bool = True,
        observables: bool = False,
    ) -> Trajectory:
        """The flow at `scales`, at `times`, or at `snapshots` (default 32) evenly spaced times.

        One snapshot means the stop. `observables` adds susceptibilities and channel eigenvalues.
        A system's couplings take megabytes for each snapshot.
        """
        sampling = requests.sampling(snapshots, scales, times)
        parts = self._daemon.stream(
            "ReadFlow",
            id=number_of(flow),
            sampling={"snapshots": 32} if sampling is None else sampling,
            omit_vertices=not vertices,
            observables=observables,
            order=True,
        )
        return replies.trajectory_from(*collect(parts)[0])

    def arrays(
        self,
        flow: Flow | int,
        *derived: str,
        snapshots: int = 1,
        contender: str = "",
        partner: int = 0,
    ) -> dict[str, NDArray[Any]]:
        """A result's small arrays by name, as docs/formats.md lists them, or else `derived` groups.

        `contender`, such as "sc_f", and `partner` choose the mode that a system's flow shows.
        """
        parts = self._daemon.stream(
            "ReadFlow",
            id=number_of(flow),
            sampling={"snapshots": snapshots},
            omit_vertices=True,
            order=not derived,
            derived=derived,
            contender=contender,
            partner=partner,
        )
        return collect(parts)[0][1]

    def vertex(self, flow: Flow | int, *, scale: float | None = None) -> NDArray[Any]:
        """V[k1, k2, k3], or a system's W[channel, q..., bond, bond], at that scale or the stop."""
        parts = self._daemon.stream(
            "ReadFlow", id=number_of(flow), sampling=requests.at_scale(scale)
        )
        vertex: NDArray[Any] = replies.whole_vertices(collect(parts)[0][1])[0]
        return vertex

    def vertices(self, sweep: Sweep | str, *, scale: float | None = None) -> NDArray[Any]:
        """The same for each flow, in the sweep's order."""
        sampling = requests.at_scale(scale)
        flows = [
            {"id": flow.id, "sampling": sampling} for flow in self.flows(id_of(self.wait(sweep)))
        ]
        found = collect(self._daemon.stream("ReadFlows", flows=flows))
        with checking("the flows differ in nk, mesh or range"):
            return np.concatenate([replies.whole_vertices(arrays) for _, arrays in found])

    def import_flows(
        self,
        name: str,
        vertices: Sequence[ArrayLike] | ArrayLike,
        times: Sequence[ArrayLike] | ArrayLike,
        inputs: Mapping[str, ArrayLike] | None = None,
    ) -> Sweep:
        """Stores flows from another code as a sweep: all of them, or none.

        `vertices` has an array (times, nk, nk, nk) for each flow, and each of `inputs` a value.
        `times` is one increasing list of l for all flows, or a list for each.
        """
        parts = requests.import_parts(name, vertices, times, {} if inputs is None else inputs)
        return self._with_table(record(Sweep, self._daemon.upload("Import", parts)))
