"""The API's messages, made at run time from the descriptors that the build compiled."""

from collections.abc import Iterable, Iterator, Mapping, MutableSequence
from contextlib import contextmanager
from datetime import datetime, timezone
from importlib.resources import files
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.message import Message
from numpy.typing import NDArray

from ._errors import Error, InvalidInput

Arrays = dict[str, NDArray[Any]]


def _load_api() -> Any:
    pool = descriptor_pool.DescriptorPool()
    compiled = files("frgd").joinpath("api.binpb").read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        pool.AddSerializedFile(file.SerializeToString())
    return pool


_API = _load_api()
SERVICE = _API.FindServiceByName("frg.v1.Frg")
PARAMETERS = tuple(field.name for field in _API.FindMessageTypeByName("frg.v1.Parameters").fields)


@contextmanager
def checking(what: str) -> Iterator[None]:
    """Reports what protobuf or NumPy cannot convert as InvalidInput."""
    try:
        yield
    except Error:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{what}: {error}") from None


def plain(value: Any) -> Any:
    """Turns messages into dicts, with None for absent fields and lower-case names for enums."""
    if isinstance(value, int | float | str):
        return value
    if isinstance(value, Message):
        return _plain_message(value)
    if isinstance(value, Mapping):
        return {key: plain(value[key]) for key in sorted(value)}
    assert isinstance(value, MutableSequence)
    return [plain(item) for item in value]


def _plain_message(message: Any) -> Any:
    match message.DESCRIPTOR.name:
        case "Timestamp":
            return datetime.fromtimestamp(message.seconds + 1e-9 * message.nanos, timezone.utc)
        case "Parameters":
            return {field.name: value for field, value in message.ListFields()}
        case "Complex":
            return complex(message.real, message.imag)
        case "Momentum":
            return message.x, message.y
        case "Row":
            return list(message.values)
    return {field.name: _plain_field(message, field) for field in message.DESCRIPTOR.fields}


def _plain_field(message: Any, field: Any) -> Any:
    if field.has_presence and not message.HasField(field.name):
        return None
    value = getattr(message, field.name)
    if field.enum_type:
        return field.enum_type.values_by_number[value].name.lower() if value else None
    return plain(value)


def collect(parts: Iterable[Any]) -> list[tuple[Any, Arrays]]:
    """Reads a stream of DataPart: each description, with the arrays that follow it."""
    items: list[tuple[Any, Arrays]] = []
    unfilled: NDArray[np.uint8] = np.empty(0, np.uint8)  # the rest of the current array
    for part in parts:
        kind, chunk = part.WhichOneof("part"), part.chunk
        if kind != "chunk":
            items.append((getattr(part, kind), {}))
            continue
        if chunk.values:
            items[-1][1][chunk.name] = np.array(chunk.values).reshape(tuple(chunk.shape))
            continue
        if chunk.name and not unfilled.size:
            array = items[-1][1][chunk.name] = np.empty(tuple(chunk.shape), "<f4")
            unfilled = array.reshape(-1).view(np.uint8)
        elif chunk.name:
            break
        data = np.frombuffer(chunk.data, np.uint8)
        unfilled[: data.size] = data
        unfilled = unfilled[data.size :]
    if unfilled.size:
        raise Error("the daemon sent an array with less data than its shape")
    return items
