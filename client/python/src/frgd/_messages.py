"""The API's messages, made at run time from the descriptors that the build compiled."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence
from contextlib import contextmanager
from datetime import datetime, timezone
from importlib.resources import files
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.message_factory import GetMessageClass
from numpy.typing import NDArray

from ._errors import Error, InvalidInput

Arrays = dict[str, NDArray[Any]]


def _load_api(described: Iterable[Any]) -> Any:
    pool = descriptor_pool.DescriptorPool()
    for file in described:
        pool.AddSerializedFile(file.SerializeToString())
    return pool


_COMPILED = files("frgd").joinpath("api.binpb").read_bytes()
_FILES = descriptor_pb2.FileDescriptorSet.FromString(_COMPILED).file
_API = _load_api(_FILES)
SERVICE = _API.FindServiceByName("frg.v1.Frg")
# The fields of Parameters that hold one parameter each.
PARAMETERS = tuple(
    field.name
    for field in _API.FindMessageTypeByName("frg.v1.Parameters").fields
    if field.name not in ("system", "system_id", "values")
)


def message_of(name: str, /, **fields: Any) -> Any:
    return GetMessageClass(_API.FindMessageTypeByName(f"frg.v1.{name}"))(**fields)


@functools.cache
def comments_of(message_name: str) -> dict[str, str]:
    """By field, what the .proto file says above it."""
    comments = {}
    for file in _FILES:
        for index, message in enumerate(file.message_type):
            if message.name != message_name:
                continue
            fields = [file.MESSAGE_TYPE_FIELD_NUMBER, index, message.FIELD_FIELD_NUMBER]
            for place in file.source_code_info.location:
                if place.path[:-1] == fields:
                    name = message.field[place.path[-1]].name
                    comments[name] = " ".join(place.leading_comments.split())
    return comments


@contextmanager
def checking(what: str) -> Iterator[None]:
    """Reports what protobuf or NumPy cannot convert as InvalidInput."""
    try:
        yield
    except Error:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{what}: {error}") from None


def plain(message: Any) -> Any:
    """Turns a message into a dict, with None for absent fields and lower-case names for enums."""
    return _converter(message.__class__)(message)


def _flat_parameters(point: Any) -> dict[str, Any]:
    """As the keyword arguments that give them."""
    named = {field.name: value for field, value in point.ListFields()}
    named |= sorted(named.pop("values", {}).items())
    return named | ({"mesh": tuple(point.mesh)} if point.mesh else {})


_SPECIAL: dict[str, Callable[[Any], Any]] = {
    "Timestamp": lambda time: datetime.fromtimestamp(time.seconds + time.nanos / 1e9, timezone.utc),
    "Parameters": _flat_parameters,
    "Vector": lambda vector: vector.components[:],
    "Complex": lambda z: complex(z.real, z.imag),
    "Momentum": lambda k: (k.x, k.y),
    "Row": lambda row: row.values[:],
}


@functools.cache
def _converter(kind: Any) -> Callable[[Any], Any]:
    """Looks at a type's fields once, since a list may have 100,000 such messages."""
    if special := _SPECIAL.get(kind.DESCRIPTOR.name):
        return special
    fields = [
        (field.name, field.has_presence, _field_converter(field, getattr(kind(), field.name)))
        for field in kind.DESCRIPTOR.fields
    ]
    return lambda message: {
        name: None if optional and not message.HasField(name) else convert(getattr(message, name))
        for name, optional, convert in fields
    }


def _field_converter(field: Any, default: Any) -> Callable[[Any], Any]:
    if field.enum_type:
        return {
            item.number: item.name.lower() for item in field.enum_type.values if item.number
        }.get
    if isinstance(default, Mapping):
        if field.message_type.fields_by_name["value"].message_type:
            return lambda items: {key: plain(items[key]) for key in sorted(items)}
        return lambda items: {key: items[key] for key in sorted(items)}
    if isinstance(default, MutableSequence):
        return lambda items: [*map(plain, items)] if field.message_type else items[:]
    return plain if field.message_type else type(default)


def collect(parts: Iterable[Any]) -> list[tuple[Any, Arrays]]:
    """Reads a stream of DataPart: each description, with the arrays that follow it."""
    items: list[tuple[Any, Arrays]] = []
    unfilled: NDArray[np.uint8] = np.empty(0, np.uint8)  # the rest of the current array
    for part in parts:
        kind, chunk = part.WhichOneof("part"), part.chunk
        if kind != "chunk":
            items.append((getattr(part, kind), {}))
            continue
        if chunk.values or 0 in chunk.shape:
            small = np.array(chunk.values, float).view(complex if chunk.complex else float)
            items[-1][1][chunk.name] = small.reshape(tuple(chunk.shape))
            continue
        if chunk.name and not unfilled.size:
            entry = "<c8" if chunk.complex else "<f4"
            array = items[-1][1][chunk.name] = np.empty(tuple(chunk.shape), entry)
            unfilled = array.reshape(-1).view(np.uint8)
        elif chunk.name:
            break
        data = np.frombuffer(chunk.data, np.uint8)
        unfilled[: data.size] = data
        unfilled = unfilled[data.size :]
    if unfilled.size:
        raise Error("the daemon sent an array with less data than its shape")
    return items
