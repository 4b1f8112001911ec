"""From the daemon's messages and arrays to results."""

from collections.abc import Iterable, Sequence
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._job_results import Flow, Job, Model, Sweep
from ._messages import Arrays, plain
from ._results import Analysis, Bands, Dmd, Predictions, Trajectory

_Record = TypeVar("_Record")


def record(kind: type[_Record], message: Any, **extra: Any) -> _Record:
    values = plain(message) | extra
    return kind(**{name: values[name] for name in kind.__annotations__})


def job_from(message: Any) -> Job:
    which = message.WhichOneof("job")
    kinds: dict[str, type[Job]] = {"flow": Flow, "sweep": Sweep, "model": Model}
    return record(kinds[which], getattr(message, which))


def _or_empty(arrays: Arrays, *names: str) -> Arrays:
    return {name: arrays.get(name, np.empty(0, np.float32)) for name in names}


def trajectory_from(message: Any, arrays: Arrays) -> Trajectory:
    flow = record(Flow, message)
    main = _or_empty(arrays, "times", "scales", "vertices", "couplings")
    observed = ("max_", "susceptibility/", "eigenvalue/")
    observables = {name: array for name, array in arrays.items() if name.startswith(observed)}
    if flow.final_scale is None:  # each of these comes with its spread
        names = [name for name in arrays if f"{name}_spread" in arrays]
        observables = {key: arrays[key] for name in names for key in (name, f"{name}_spread")}
    order = {name: array for name, array in arrays.items() if name not in main | observables}
    patches = np.reshape(flow.patches, (-1, 2))
    return Trajectory(flow, patches=patches, observables=observables, order=order, **main)


def whole_vertices(arrays: Arrays) -> NDArray[Any]:
    return arrays["couplings" if "couplings" in arrays else "vertices"]


def bands_from(message: Any) -> Bands:
    points = message.points
    return Bands(
        k=np.array([point.k for point in points]),
        energies=np.array([point.energies for point in points]),
        distances=np.array([point.distance for point in points if point.HasField("distance")]),
        labels=[(point.distance, point.label) for point in points if point.label],
    )


def dmd_from(message: Any, arrays: Arrays) -> Dmd:
    real, imag = _or_empty(arrays, "modes_real", "modes_imag").values()
    spectrum = {
        name: np.array([*map(plain, getattr(message, name))], complex)
        for name in ("eigenvalues", "rates", "amplitudes")
    }
    sampled = _or_empty(arrays, "times", "scales", "vertices", "couplings")
    modes = _or_empty({}, "mode_vertices", "mode_couplings")
    if np.iscomplexobj(real):  # a system's couplings are complex themselves
        modes["mode_couplings"] = np.stack([real, imag], axis=1)
    else:
        modes["mode_vertices"] = real + 1j * imag
    return record(Dmd, message, **modes, **spectrum, **sampled)


def analysis_from(message: Any) -> Analysis:
    values = plain(message).items()
    return record(Analysis, message, **{k: np.array(v) for k, v in values if isinstance(v, list)})


def _by_order(maps: Sequence[Any]) -> Arrays:
    """Each map has the same orders, or none."""
    orders = sorted(max(maps, key=len))
    if not orders:
        return {}
    values_of = itemgetter(*orders)  # much quicker than a loop in Python
    rows = np.full((len(maps), len(orders)), np.nan)
    rows[[len(one) > 0 for one in maps]] = np.reshape(
        [values_of(one) for one in maps if len(one)], (-1, len(orders))
    )
    return dict(zip(orders, rows.T, strict=True))


def _observables(points: Sequence[Any], shape: tuple[int, ...]) -> Arrays:
    """Each observable, and its spread."""
    columns: Arrays = {}
    for i, point in enumerate(points):
        for name in point.observables:
            one = point.observables[name]
            spread = one.spread if one.HasField("spread") else np.nan
            for key, value in ((name, one.value), (f"{name}_spread", spread)):
                if key not in columns:
                    columns[key] = np.full(shape, np.nan)
                columns[key].flat[i] = value
    return dict(sorted(columns.items()))


def predictions_from(
    model: str, inputs: Arrays, answers: Sequence[tuple[Any, Arrays]]
) -> Predictions:
    shape = np.broadcast_shapes(*(column.shape for column in inputs.values()))
    points = [point for point, _ in answers]

    def column(name: str, messages: Sequence[Any] = points) -> NDArray[Any]:
        return np.reshape([*map(attrgetter(name), messages)], shape)

    always = ("diverged", "leading", "source", "flow", "reason", "error")
    values: dict[str, Any] = {name: column(name) for name in always}
    has_scale = column("final_scale") > 0
    for name in ("final_scale", "estimated_error"):
        values[name] = np.where(has_scale, column(name), np.nan)
    values["critical_scale"] = np.where(values["diverged"], values["final_scale"], np.nan)
    for name in ("confidence", "critical_scale_low", "critical_scale_high"):
        present = np.reshape([point.HasField(name) for point in points], shape)
        values[name] = np.where(present, column(name), np.nan)
    values["note"] = next((point.note for point in points if point.note), None)
    values["competing"] = np.reshape([" ".join(point.competing[:]) for point in points], shape)

    instabilities = [point.instability for point in points]
    values["channel"] = column("channel", instabilities)
    vectors = [instability.q[:] for instability in instabilities]
    for i, name in enumerate(("qx", "qy", "qz")):
        values[name] = np.reshape([q[i] if i < len(q) else np.nan for q in vectors], shape)
    for name in ("susceptibility", "growth"):
        by_order = _by_order([*map(attrgetter(name), points)])
        values[name] = {order: cells.reshape(shape) for order, cells in by_order.items()}
    values["observables"] = _observables(points, shape)
    sampled = {}
    answered = [arrays for point, arrays in answers if not point.error]
    for name, first in answered[0].items() if answered else ():
        if all(name in arrays for arrays in answered):
            absent = np.full_like(first, np.nan)
            stacked = np.stack([arrays.get(name, absent) for _, arrays in answers])
            sampled[name] = stacked.reshape(shape + first.shape)
    values |= _or_empty(sampled, "times", "scales", "vertices", "couplings", "latent")
    return Predictions(model, inputs={name: a.copy() for name, a in inputs.items()}, **values)


def table_from(parts: Iterable[Any]) -> Arrays:
    """Joins a stream of FlowTable. Where a part lacks a column, its cells are empty."""
    parts = list(parts)
    by_name = [{column.name: column for column in part.columns} for part in parts]
    return {
        name: _joined([columns.get(name) for columns in by_name], [part.rows for part in parts])
        for name in dict.fromkeys(name for columns in by_name for name in columns)
    }


def _joined(pieces: Sequence[Any], sizes: Sequence[int]) -> NDArray[Any]:
    cells: list[Any] = []
    for piece, size in zip(pieces, sizes, strict=True):
        cells += [np.nan] * size if piece is None else piece.texts[:] or piece.numbers[:]
    kinds = {piece.kind for piece in pieces if piece is not None}
    if "" in kinds:  # texts, perhaps beside numbers as in a mesh of 24 or 24x12
        return np.array(
            [c if isinstance(c, str) else "" if np.isnan(c) else f"{c:g}" for c in cells]
        )
    numbers = np.array(cells, float)
    exact: dict[str, type] = {"whole": np.int64, "flag": np.bool_}
    return numbers if np.isnan(numbers).any() else numbers.astype(exact.get(kinds.pop(), float))
