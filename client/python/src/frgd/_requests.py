"""From Python's arguments to the fields of requests. The daemon checks their values."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from ._errors import InvalidInput
from ._messages import PARAMETERS, Arrays, checking

Fields = dict[str, Any]
# Rows, columns or a DataFrame.
Points = Iterable[Mapping[str, float | str]] | Mapping[str, ArrayLike]
_NUMBER = (float, Real)  # float comes first, since asking Real is slow
_CHUNK_VALUES = 1 << 18  # 1 MiB of float32


@dataclass(frozen=True)
class Range:
    """`count` evenly spaced values with both ends; or, without a count, a side of a sampled box."""

    first: float
    last: float
    count: int | None = None


def choice(name: str, value: str, allowed: Any) -> str:
    """The API's name for one of the values of the Literal type `allowed`."""
    if value not in get_args(allowed):
        raise InvalidInput(
            f"{name} is {value!r}, but must be one of {', '.join(get_args(allowed))}"
        )
    return "QUEUED" if value == "pending" else value.upper()


def point(values: Mapping[str, Any]) -> Fields:
    """Names that are no fields go among the values, where the daemon checks them."""
    fields = {name: value for name, value in values.items() if value is not None}
    mesh = _mesh(fields.pop("mesh")) if "mesh" in fields else None
    for name, value in fields.items():
        is_name = name in ("regulator", "solver")
        if not isinstance(value, str if is_name else _NUMBER):
            expected = "a name" if is_name else "one number"
            raise InvalidInput(f"{name} is {value!r}, but must be {expected}")
    if len(fields.keys() & {"mu", "dmu", "filling"}) > 1:  # protobuf would keep the last
        raise InvalidInput("give only one of mu, dmu and filling")
    if "nk" in fields:
        fields["nk"] = _whole("nk", fields["nk"])
    own = {name: fields.pop(name) for name in [*fields] if name not in PARAMETERS}
    return fields | {"mesh": mesh, "values": own} if mesh or own else fields


def _whole(name: str, value: Any) -> int:
    with checking(name):
        if not float(value).is_integer():
            raise InvalidInput(f"{name} is {value}, but must be a whole number")
    return int(float(value))


def _mesh(given: Any) -> list[int]:
    """From one number, one for each direction, or text such as "24x12"."""
    counts = given.split("x") if isinstance(given, str) else np.ravel(given)
    return [_whole("mesh", count) for count in counts]


def broadcast(columns: Mapping[str, ArrayLike]) -> Arrays:
    """The columns that are not None, in their common shape."""
    given = {name: column for name, column in columns.items() if column is not None}
    if isinstance(mesh := given.get("mesh"), tuple):  # by direction
        given["mesh"] = "x".join(map(str, mesh))
    with checking(f"cannot broadcast {', '.join(map(str, given))}"):
        return dict(zip(given, np.broadcast_arrays(*given.values()), strict=True))


def rows_of(arrays: Arrays) -> list[Fields]:
    """In row-major order. No columns make one empty row."""
    rows = zip(*(array.ravel().tolist() for array in arrays.values()), strict=True)
    return [dict(zip(arrays, row, strict=True)) for row in rows] if arrays else [{}]


def columns_of(points: Any) -> Fields:
    """Of rows, columns or a DataFrame."""
    if hasattr(points, "keys"):
        return dict(points.items())
    with checking("points must be rows with the same names, or columns"):
        rows = [dict(row) for row in points]
        if not rows or any(row.keys() != rows[0].keys() for row in rows):
            raise ValueError("these differ, or there are none")
    return {name: [row[name] for row in rows] for name in rows[0]}


def grid(
    values: Mapping[str, Any], points: Any, sample: int | None, seed: int, system: Fields
) -> Fields:
    """`system` holds the fields that name one, or none."""
    rest, axes = {}, []
    for name, value in values.items():
        if isinstance(value, Range) and value.count is not None:
            axes.append({"parameter": name, "range": asdict(value)})
        elif name == "mesh" and isinstance(value, tuple):  # by direction, where a list is an axis
            rest[name] = value
        elif np.iterable(value) and not isinstance(value, str):
            if not (items := [*value]):
                raise InvalidInput(f"{name} has no values")
            axes.append({"parameter": name, "names" if name == "regulator" else "values": items})
        else:
            rest[name] = value
    spanned = box(rest, system)
    fields: Fields = {"base": spanned["base"], "axes": axes}
    if sample is not None:
        fields["sample"] = {"box": spanned["sides"], "count": sample, "seed": seed}
    elif spanned["sides"]:
        name = spanned["sides"][0]["parameter"]
        raise InvalidInput(f"the range of {name} needs a count, or give sample=N")
    if points is not None:
        rows = rows_of(broadcast(points)) if hasattr(points, "keys") else points
        fields["points"] = [point(row) for row in rows]
        if not fields["points"]:  # the daemon would take that for no list at all
            raise InvalidInput("there are no points")
    return fields


def box(values: Mapping[str, Any], system: Fields) -> Fields:
    """Each Range is a side, and the other values are fixed."""
    sides, base = [], {}
    for name, value in values.items():
        if not isinstance(value, Range):
            base[name] = value
        elif value.count is None:
            sides.append({"parameter": name, "first": value.first, "last": value.last})
        else:
            raise InvalidInput(f"the range of {name} has a count, but the training picks the flows")
    return {"base": point(base) | system, "sides": sides}


def at_most_one(**arguments: Any) -> Fields:
    """The arguments that are not None, which the API has as a oneof."""
    given = {name: value for name, value in arguments.items() if value is not None}
    if len(given) > 1:
        raise InvalidInput(f"give only one of {' and '.join(given)}")
    return given


def sampling(
    snapshots: int | None, scales: ArrayLike | None, times: ArrayLike | None
) -> Fields | None:
    for name, value in at_most_one(snapshots=snapshots, scales=scales, times=times).items():
        if name == "snapshots":
            return {name: value}
        with checking(name):
            return {name: {"values": np.asarray(value, float).ravel().tolist()}}
    return None


def at_scale(scale: float | None) -> Fields:
    """One snapshot: at that scale, or at the stop."""
    if scale is None:
        return {"snapshots": 1}
    if not isinstance(scale, Real):
        raise InvalidInput(f"scale is {scale!r}, but must be one number")
    return {"scales": {"values": [scale]}}


def import_parts(
    name: str, vertices: Any, times: Any, inputs: Mapping[str, ArrayLike]
) -> Iterator[Fields]:
    """Holds one snapshot at a time, so the flows may lie in files larger than memory."""
    with checking("cannot import"):
        count = len(vertices)
        if count == 0 or len(times) == 0:
            raise ValueError("there are no flows, or no times")
        if np.ndim(times[0]) == 0:
            times = [times] * count
        columns = {key: np.asarray(column, float) for key, column in inputs.items()}
        if len(times) != count or any(column.shape != (count,) for column in columns.values()):
            raise ValueError(f"times and each input need one entry for each of the {count} flows")
        nk = np.shape(vertices[0])[-1] if np.ndim(vertices[0]) else 0
        yield {"header": {"name": name, "nk": nk, "input_names": list(columns)}}
        for i, flow in enumerate(vertices):
            shape = (len(times[i]), nk, nk, nk)
            if np.shape(flow) != shape:
                raise ValueError(f"vertices[{i}] has the shape {np.shape(flow)}, and not {shape}")
            yield {"flow": {"inputs": [c[i] for c in columns.values()], "times": list(times[i])}}
            for snapshot in flow:
                values = np.asarray(snapshot).astype("<f4", casting="same_kind", copy=False).ravel()
                for start in range(0, values.size, _CHUNK_VALUES):
                    yield {"data": values[start : start + _CHUNK_VALUES].tobytes()}
        yield {"end": {}}
