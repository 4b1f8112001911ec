"""What calls return. Fields have the names and meanings that proto/frg/v1 gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._messages import Arrays, plain

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Keep = Literal["summary", "last", "trajectory"]
Doubles = NDArray[np.float64]
Floats = NDArray[np.float32]
Complexes = NDArray[np.complex128]
_Record = TypeVar("_Record")


@dataclass(frozen=True)
class Flow:
    """A request for a flow, and its result once it has succeeded."""

    id: int
    state: State
    cached: bool
    parameters: dict[str, Any]
    diverged: bool | None
    final_scale: float | None
    leading: str | None
    competing: list[str]
    error: str | None
    susceptibility: dict[str, float] = field(repr=False)
    growth: dict[str, float] = field(repr=False)
    incommensurate: dict[str, tuple[float, float]] = field(repr=False)
    filling: float | None = field(repr=False)
    requested: dict[str, Any] | None = field(repr=False)
    sweep: str | None = field(repr=False)
    create_time: datetime = field(repr=False)
    progress: dict[str, float] | None = field(repr=False)
    stored: Keep | None = field(repr=False)
    replaces: int | None = field(repr=False)
    solver_version: int | None = field(repr=False)
    run_seconds: float | None = field(repr=False)
    start_time: float | None = field(repr=False)
    final_time: float | None = field(repr=False)
    imported: bool = field(repr=False)
    inputs: dict[str, float] = field(repr=False)
    # These two are empty in lists.
    patches: list[tuple[float, float]] = field(repr=False)
    modes: list[dict[str, Any]] = field(repr=False)


@dataclass(frozen=True)
class Sweep:
    """A named set of flows. `Client.flows` and `Client.table` give them."""

    name: str
    state: State
    counts: dict[str, int]
    imported: bool
    create_time: datetime = field(repr=False)

    @property
    def id(self) -> str:
        return self.name


@dataclass(frozen=True)
class Model:
    """One version of a surrogate. `report` holds its errors on flows that it has not seen."""

    name: str
    version: int
    state: State
    error: str | None
    architecture: str
    latent_size: int
    nk: int
    inputs: list[dict[str, Any]]
    fixed: dict[str, Any] | None = field(repr=False)
    fixed_inputs: dict[str, float] = field(repr=False)
    imported_flows: bool = field(repr=False)
    orders: list[str] = field(repr=False)
    create_time: datetime = field(repr=False)
    phase: str = field(repr=False)
    step: int = field(repr=False)
    steps: int = field(repr=False)
    losses: list[dict[str, float]] = field(repr=False)
    training_flows: int = field(repr=False)
    rounds: int = field(repr=False)
    target_met: bool | None = field(repr=False)
    train_seconds: float = field(repr=False)
    report: dict[str, Any] | None = field(repr=False)

    @property
    def id(self) -> str:
        return f"{self.name}@{self.version}"


Job = Flow | Sweep | Model


@dataclass(frozen=True)
class Status:
    """The daemon's load and storage."""

    version: str
    solver_version: int
    uptime_seconds: float
    threads: int
    flows: dict[str, int]
    running: int
    computed: int
    memory_bytes: float
    memory_budget_bytes: float
    cache_bytes: float
    cache_limit_bytes: float
    database_bytes: float
    notice: str


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Snapshots of a flow. An imported one has neither patches nor observables."""

    flow: Flow
    times: Doubles
    scales: Doubles
    patches: Doubles = field(repr=False)  # (nk, 2)
    vertices: Floats = field(repr=False)  # (snapshots, nk, nk, nk); empty if left out
    observables: dict[str, Doubles] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Dmd:
    """V(l) = Re sum_j amplitudes[j] mode_vertices[j] exp(rates[j] (l - start_time))."""

    rank: int
    relative_error: float
    method: str
    reconstruction: str
    notes: list[str]
    rates: Complexes
    eigenvalues: Complexes = field(repr=False)
    amplitudes: Complexes = field(repr=False)
    modes: list[dict[str, Any]] = field(repr=False)
    step: float = field(repr=False)
    numerical_rank: int = field(repr=False)
    curve: list[dict[str, float]] = field(repr=False)
    flows: list[int] = field(repr=False)
    extrapolated: bool = field(repr=False)
    reconstructed: int | None = field(repr=False)
    start_time: float | None = field(repr=False)
    basis_error: float = field(repr=False)
    last_snapshot_error: float | None = field(repr=False)
    amplitudes_error: float | None = field(repr=False)
    projection_error: float | None = field(repr=False)
    # Empty unless asked for.
    mode_vertices: NDArray[np.complex64] = field(repr=False)  # (rank, nk, nk, nk)
    times: Doubles = field(repr=False)
    scales: Doubles = field(repr=False)
    vertices: Floats = field(repr=False)


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each array has the shape of the broadcast inputs. `flow` is 0 unless the solver answered."""

    model: str
    diverged: NDArray[np.bool_]
    final_scale: Doubles
    leading: NDArray[np.str_]
    source: NDArray[np.str_]
    estimated_error: Doubles
    flow: NDArray[np.int64] = field(repr=False)
    reason: NDArray[np.str_] = field(repr=False)
    competing: NDArray[np.str_] = field(repr=False)  # names with spaces between them
    susceptibility: dict[str, Doubles] = field(repr=False)
    growth: dict[str, Doubles] = field(repr=False)
    # Empty unless asked for; else with further axes, as in Trajectory.
    times: Doubles = field(repr=False)
    scales: Doubles = field(repr=False)
    vertices: Floats = field(repr=False)
    latent: Doubles = field(repr=False)  # also empty if the solver answered any point


@dataclass(frozen=True, eq=False)
class Analysis:
    """A model along one input, with a row for each of `values`."""

    model: str
    along: str
    values: Doubles
    start_correlation: Doubles = field(repr=False)
    stop_correlation: Doubles = field(repr=False)
    activations: Doubles = field(repr=False)


def record(kind: type[_Record], message: Any, **extra: Any) -> _Record:
    values = plain(message) | extra
    return kind(**{item.name: values[item.name] for item in fields(kind)})  # type: ignore[arg-type]


def job_from(message: Any) -> Job:
    which = message.WhichOneof("job")
    kinds: dict[str, type[Job]] = {"flow": Flow, "sweep": Sweep, "model": Model}
    return record(kinds[which], getattr(message, which))


def _or_empty(arrays: Arrays, *names: str) -> Arrays:
    return {name: arrays.get(name, np.empty(0, np.float32)) for name in names}


def trajectory_from(message: Any, arrays: Arrays) -> Trajectory:
    flow = record(Flow, message)
    main = _or_empty(arrays, "times", "scales", "vertices")
    observables = {name: array for name, array in arrays.items() if name not in main}
    return Trajectory(
        flow, patches=np.reshape(flow.patches, (-1, 2)), observables=observables, **main
    )


def dmd_from(message: Any, arrays: Arrays) -> Dmd:
    real, imag = _or_empty(arrays, "modes_real", "modes_imag").values()
    spectrum = {
        name: np.array(plain(getattr(message, name)), complex)
        for name in ("eigenvalues", "rates", "amplitudes")
    }
    sampled = _or_empty(arrays, "times", "scales", "vertices")
    return record(Dmd, message, mode_vertices=real + 1j * imag, **spectrum, **sampled)


def analysis_from(message: Any) -> Analysis:
    values = plain(message).items()
    return record(Analysis, message, **{k: np.array(v) for k, v in values if isinstance(v, list)})


def _columns(rows: Sequence[Mapping[str, Any]]) -> Arrays:
    """Where a row lacks a column, it gets NaN among numbers, and else None."""
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = [row.get(name) for row in rows]
        is_number = all(cell is None or type(cell) in (int, float) for cell in cells)
        columns[name] = np.array(cells, float if is_number and None in cells else None)
    return columns


def predictions_from(
    model: str, shape: tuple[int, ...], answers: Sequence[tuple[Any, Arrays]]
) -> Predictions:
    points = [point for point, _ in answers]
    values: dict[str, Any] = {}
    for name in (
        "diverged",
        "final_scale",
        "leading",
        "source",
        "estimated_error",
        "flow",
        "reason",
    ):
        values[name] = np.reshape([getattr(point, name) for point in points], shape)
    values["competing"] = np.reshape([" ".join(point.competing) for point in points], shape)
    for name in ("susceptibility", "growth"):
        maps = [getattr(point, name) for point in points]
        values[name] = {
            order: np.reshape([by_order.get(order, np.nan) for by_order in maps], shape)
            for order in sorted(set().union(*maps))
        }
    sampled = {}
    for name, first in answers[0][1].items():
        if all(name in arrays for _, arrays in answers):
            sampled[name] = np.stack([a[name] for _, a in answers]).reshape(shape + first.shape)
    values |= _or_empty(sampled, "times", "scales", "vertices", "latent")
    return Predictions(model, **values)


def table_from(flows: Sequence[Flow]) -> Arrays:
    return _columns([_row(flow) for flow in flows])


def _row(flow: Flow) -> dict[str, Any]:
    row = {"id": flow.id} | flow.parameters | (flow.requested or {}) | flow.inputs
    row |= {"state": flow.state, "diverged": flow.diverged, "final_scale": flow.final_scale}
    if not flow.imported:
        row |= {"leading": flow.leading, "competing": " ".join(flow.competing)}
        row |= {f"susceptibility_{order}": value for order, value in flow.susceptibility.items()}
        row |= {f"growth_{order}": value for order, value in flow.growth.items()}
        row.setdefault("filling", flow.filling)
        row["run_seconds"] = flow.run_seconds
    return row | ({"error": flow.error} if flow.error else {})
