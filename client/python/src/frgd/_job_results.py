"""Flows, sweeps and models. Fields have the names and meanings that proto/frg/v1 gives them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np

from ._display import DaemonTabular, Tabular, listing, text_of
from ._messages import Arrays

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Keep = Literal["summary", "last", "trajectory"]
Failure = Literal["bad_input", "outside_the_method", "out_of_resources", "damaged", "broken"]
Check = Literal["unchecked", "checked", "resolving", "converging"]


def _without_id(parameters: dict[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (parameters or {}).items() if name != "system_id"}


@dataclass(frozen=True, repr=False)
class Flow(DaemonTabular):
    """A request for a flow, and its result once it has succeeded."""

    id: int
    state: State
    cached: bool
    parameters: dict[str, Any]
    observables: dict[str, dict[str, Any]]  # each with its value, unit and spread
    ordered_state: dict[str, Any] | None
    diverged: bool | None
    final_scale: float | None
    critical_scale: float | None
    leading: str | None
    competing: list[str]
    instability: dict[str, Any] | None
    spread: float | None
    error: str | None
    failure: Failure | None
    note: str | None
    check: Check | None
    default_resolution: bool
    findings: list[dict[str, Any]]
    lowest: dict[str, float]
    plateau: float | None
    susceptibility: dict[str, float]
    growth: dict[str, float]
    incommensurate: dict[str, tuple[float, float]]
    filling: float | None
    requested: dict[str, Any] | None
    sweep: str | None
    create_time: datetime
    progress: dict[str, float] | None
    stored: Keep | None
    replaces: int | None
    symmetry: str | None
    solver: str | None
    solver_version: int | None
    run_seconds: float | None
    start_time: float | None
    final_time: float | None
    start_scale: float | None
    imported: bool
    shared: bool
    inputs: dict[str, float]
    legend: dict[str, str]  # only in a Trajectory
    # These three are empty in lists.
    patches: list[tuple[float, float]]
    modes: list[dict[str, Any]]
    contenders: list[dict[str, Any]]

    def _line(self) -> str:
        if self.state != "succeeded":
            outcome = self.error or self.state
        elif self.imported:
            outcome = f"imported, down to the scale {text_of(self.final_scale)}"
        elif self.final_scale is None:
            values = listing({name: one["value"] for name, one in self.observables.items()})
            outcome = f"{self.leading}, with {values}" if self.leading else values
        elif self.diverged:
            outcome = f"{self.leading} at the scale {text_of(self.final_scale)}"
        else:
            doubt = "unresolved, with " if self.leading == "unresolved" else ""
            outcome = f"{doubt}no divergence down to {text_of(self.final_scale)}"
        asked = listing(self.inputs or _without_id(self.requested))
        return f"Flow {self.id} ({asked}): {outcome}" + (", from a file" if self.shared else "")

    def _details(self) -> list[str | None]:
        where = self.instability and ", ".join(map(text_of, self.instability["q"]))
        return [
            listing(_without_id(self.parameters)),
            f"The {self.instability['channel']} channel diverges at q = ({where}), in units of the "
            "reciprocal vectors."
            if self.instability
            else None,
            *(self.instability or {}).get("remarks", []),
            f"Competing: {', '.join(self.competing)}." if self.competing else None,
            None if self.spread is None else f"The scale has a spread of {self.spread:.1%}.",
            self.note,
        ]

    def _shown(self) -> Arrays:
        lowest = sorted(self.lowest, key=self.lowest.__getitem__)[:5]
        return {
            "channel": np.array(lowest),
            "lowest eigenvalue": np.array([self.lowest[channel] for channel in lowest]),
        }


@dataclass(frozen=True, repr=False)
class Sweep(DaemonTabular):
    """A named set of flows. Its `table()` has a row for each, and `Client.flows` gives them."""

    name: str
    state: State
    counts: dict[str, int]
    imported: bool
    shared: bool
    error: str | None
    note: str | None
    create_time: datetime

    @property
    def id(self) -> str:
        return self.name

    def _line(self) -> str:
        line = "Sweep {name}: {succeeded} of {total} flows done".format(
            name=self.name, **self.counts
        )
        for what in ("failed", "cancelled", "removed"):
            if self.counts[what]:
                line += f", {self.counts[what]} {what}"
        return line + (", from a file" if self.shared else "")

    def _details(self) -> list[str | None]:
        return [self.error, self.note]

    def _shown(self) -> Arrays:
        """The parameters that vary, which come before the state, and the main results."""
        table = self.table()
        names = [*table]
        given = names[: names.index("state") + 1] if table else []
        varying = [name for name in given if len(np.unique(table[name])) > 1]
        scale = "final_scale" if self.imported else "critical_scale"
        results = ["leading", scale, "spread", "channel", "qx", "qy", "qz", "competing", "error"]
        observables = [name for name in names if f"{name}_spread" in table]
        return {name: table[name] for name in [*varying, *observables, *results] if name in table}


@dataclass(frozen=True, repr=False)
class Model(Tabular):
    """One version of a surrogate. `report` holds its errors on flows that it has not seen."""

    name: str
    version: int
    state: State
    error: str | None
    note: str | None
    architecture: str
    latent_size: int
    nk: int
    inputs: list[dict[str, Any]]
    fixed: dict[str, Any] | None
    example: dict[str, Any] | None
    fixed_inputs: dict[str, float]
    imported_flows: bool
    orders: list[str]
    labels: list[str]
    create_time: datetime
    phase: str
    step: int
    steps: int
    losses: list[dict[str, float]]
    training_flows: int
    rounds: int
    target_met: bool | None
    train_seconds: float
    report: dict[str, Any] | None

    @property
    def id(self) -> str:
        return f"{self.name}@{self.version}"

    def table(self) -> Arrays:
        """The report's scores: a row for the model, and one for each other way of predicting."""
        scores = self.report["scores"] if self.report else []
        columns = {"predictor": [score["predictor"] for score in scores]}
        for error in ("trajectory", "last_snapshot", "final_scale"):
            for which in ("median", "p90", "worst"):
                columns[f"{error}_{which}"] = [(s[error] or {}).get(which) for s in scores]
        columns["right_labels"] = [score["right_labels"] for score in scores]
        return {
            name: np.array(cells, str if name == "predictor" else float)
            for name, cells in columns.items()
        }

    def _line(self) -> str:
        if self.state != "succeeded":
            return f"Model {self.id}: {self.error or self.state}"
        box = (f"{i['name']} {text_of(i['low'])} to {text_of(i['high'])}" for i in self.inputs)
        return f"Model {self.id} ({', '.join(box)}): trained on {self.training_flows} flows"

    def _details(self) -> list[str | None]:
        report = self.report or {}
        lines = [listing(_without_id(self.fixed) | self.fixed_inputs), self.note]
        if answers := report.get("answers"):
            lines.append(
                "Of {flows} flows that it had not seen it would answer {answered} by itself, and "
                "{wrong} of those wrongly.".format(**answers)
            )
        if report.get("scores"):
            lines.append(f"Relative errors on {report['flows']} flows that it has not seen:")
        return lines

    def _shown(self) -> Arrays:
        return {
            n: c for n, c in self.table().items() if not n.startswith("last_") and "p90" not in n
        }


Job = Flow | Sweep | Model
