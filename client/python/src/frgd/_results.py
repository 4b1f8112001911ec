"""What calls return. Fields have the names and meanings that proto/frg/v1 gives them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._display import Tabular, listing
from ._job_results import Flow
from ._messages import Arrays

Doubles = NDArray[np.float64]
Floats = NDArray[np.float32]
Complexes = NDArray[np.complex128]


@dataclass(frozen=True)
class System:
    """A lattice with orbitals, hoppings and interactions. `text` is a file that defines it."""

    name: str
    dimension: int
    orbitals: list[str]
    parameters: dict[str, float]
    energy_unit: float
    notes: list[str]  # what was dropped from a Wannier90 file or changed in it
    id: str = field(repr=False)
    text: str = field(repr=False)


@dataclass(frozen=True, eq=False)
class Bands:
    """Energies without mu. On the usual path, `distances` and `labels` make its axis."""

    k: Doubles = field(repr=False)  # (points, dimension), in units of the reciprocal vectors
    energies: Doubles = field(repr=False)  # (points, bands)
    distances: Doubles = field(repr=False)
    labels: list[tuple[float, str]]


@dataclass(frozen=True)
class OrderedState:
    """What forms below a flow's transition. `others` are the other local minima."""

    transition_temperature: float | None
    temperature: float | None
    state: str
    order: str
    amplitude: float
    condensation_energy: float
    condensation_energy_error: float
    gap: float
    chern: int | None
    mu: float
    cells: int
    description: str
    broken: list[str]
    moment: float
    spectrum: str
    nodes: list[list[float]]
    z2: int | None
    periodicity: str
    wave_vectors: list[list[float]]
    others: list["OrderedState"]
    amplitudes: list[dict[str, float]]
    notes: list[str]

    @staticmethod
    def of(fields: dict[str, Any]) -> "OrderedState":
        fields = dict(fields)
        fields["others"] = [*map(OrderedState.of, fields["others"])]
        return OrderedState(**fields)


@dataclass(frozen=True)
class Status:
    """The daemon's load and storage."""

    version: str
    solver_version: int  # of the patch solver
    solver_versions: dict[str, int]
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
    waiting: str
    process_id: int


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Snapshots of a flow. An imported one has neither patches nor observables.

    A system's has `couplings` in place of `vertices` and `patches`, with the arrays of
    docs/formats.md in `order`.
    """

    flow: Flow
    times: Doubles
    scales: Doubles
    patches: Doubles = field(repr=False)  # (nk, 2)
    vertices: Floats = field(repr=False)  # (snapshots, nk, nk, nk); empty if left out
    couplings: NDArray[np.complex64] = field(repr=False)  # (snapshots, channels, *mesh, B, B)
    observables: dict[str, Doubles] = field(repr=False)
    order: dict[str, NDArray[Any]] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Dmd:
    """V(l) = Re sum_j c_j mode_vertices[j]; c_j = amplitudes[j] exp(rates[j] (l - start_time)).

    For a system, W(l) = sum_j Re(c_j) mode_couplings[j, 0] - Im(c_j) mode_couplings[j, 1].
    """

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
    mode_couplings: NDArray[np.complex64] = field(repr=False)  # (rank, 2, channels, *mesh, B, B)
    times: Doubles = field(repr=False)
    scales: Doubles = field(repr=False)
    vertices: Floats = field(repr=False)
    couplings: NDArray[np.complex64] = field(repr=False)  # a system's, in place of vertices


@dataclass(frozen=True, eq=False, repr=False)
class Predictions(Tabular):
    """Each array has the shape of the broadcast inputs. What is absent is NaN or ""."""

    model: str
    inputs: Arrays
    leading: NDArray[np.str_]
    confidence: Doubles  # from the surrogate alone, as is the interval
    critical_scale: Doubles
    critical_scale_low: Doubles
    critical_scale_high: Doubles
    channel: NDArray[np.str_]
    qx: Doubles
    qy: Doubles
    qz: Doubles
    source: NDArray[np.str_]
    reason: NDArray[np.str_]  # why the surrogate is unsure
    error: NDArray[np.str_]  # why the point has no answer
    flow: NDArray[np.int64]  # 0 unless the solver ran
    diverged: NDArray[np.bool_]
    final_scale: Doubles
    estimated_error: Doubles
    competing: NDArray[np.str_]  # names with spaces between them
    susceptibility: dict[str, Doubles]
    growth: dict[str, Doubles]
    observables: dict[str, Doubles]  # as NAME and NAME_spread
    note: str | None
    # Empty unless asked for; else with further axes, as in Trajectory.
    times: Doubles
    scales: Doubles
    vertices: Floats
    couplings: NDArray[np.complex64]
    latent: Doubles  # also empty if the solver answered any point

    def table(self) -> Arrays:
        """The columns by name, with a row for each point in row-major order."""
        names = [*Predictions.__annotations__]
        results = names[names.index("leading") : names.index("susceptibility")]
        columns = self.inputs | self.observables | {name: getattr(self, name) for name in results}
        for name in ("susceptibility", "growth"):
            columns |= {f"{name}_{order}": a for order, a in getattr(self, name).items()}
        return {name: column.ravel() for name, column in columns.items()}

    def _line(self) -> str:
        failed = np.count_nonzero(self.error != "")
        by_solver = (self.source == "solver") & (self.error == "")
        unsure = np.count_nonzero((self.reason != "") & (self.source == "surrogate"))
        if self.source.size > 1:
            what = f"{self.source.size} points, {np.count_nonzero(by_solver)} from the solver"
            what += f", {unsure} unsure" if unsure else ""
            what += f", {failed} failed" if failed else ""
        else:
            what = f"{self.leading.item()} " if self.diverged else "no divergence, ending "
            what = f"{what}at the scale {self.final_scale.item():.4g}".lstrip()
            if np.isnan(self.final_scale):
                what = listing({name: one.item() for name, one in self.observables.items()})
            what += (
                ", but the surrogate is unsure" if unsure else f", from the {self.source.item()}"
            )
        return f"Predictions of {self.model}: {what}"

    def _details(self) -> list[str | None]:
        return [self.note]

    def _shown(self) -> Arrays:
        table = self.table()
        names = [*table]
        return {name: table[name] for name in names[: names.index("flow")]}


@dataclass(frozen=True, eq=False)
class Analysis:
    """A model along one input, with a row for each of `values`."""

    model: str
    along: str
    values: Doubles
    start_correlation: Doubles = field(repr=False)
    stop_correlation: Doubles = field(repr=False)
    activations: Doubles = field(repr=False)
