"""From the ways of giving a system to the request that defines it."""

import json
import os
import re
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from ._errors import InvalidInput
from ._messages import checking
from ._results import System

SystemSource = System | Mapping[str, Any] | str | os.PathLike[str]
# The keys of a term that may hold an expression.
_NUMBERS = ("value", "imaginary", "u", "j", "reach", "scale", "f4_over_f2")
_ENDING = re.compile(r".*\.(dat|win|wout|xyz|[A-Z]mat)[\w.-]*")


def definition(source: SystemSource, name: str | None = None) -> dict[str, Any]:
    """The fields of DefineSystemRequest."""
    if isinstance(source, System):
        return {"name": name or source.name, "text": source.text.encode()}
    if isinstance(source, Mapping):
        with checking("system"):
            return {"name": name or "system", "system": _as_message(source)}
    if not isinstance(source, str | os.PathLike):
        raise InvalidInput(f"system is {source!r}, but must be a name, a file or a dict")
    if isinstance(source, str) and not {".", "/"} & set(source):
        return {"name": source}
    file = Path(source).expanduser()
    return {"name": name or file.name, "text": _read(file)}


def wannier_files(
    source: SystemSource, wanted: list[str], spare: list[str]
) -> list[dict[str, Any]]:
    """Those that exist. The daemon may be someone else's, so it cannot ask for any other file."""
    if isinstance(source, Mapping):
        folder, text = Path(), json.dumps(_as_message(source), ensure_ascii=False, default=str)
    elif isinstance(source, System):
        folder, text = Path(), source.text
    else:
        file = Path(source).expanduser()
        folder, text = file.parent, _read(file).decode(errors="replace")
    named = [name for name in wanted if f'"{name}"' in text or f"'{name}'" in text]
    files: list[dict[str, Any]] = []
    room = (63 << 20) - len(text)
    for name in wanted:
        path = Path(name)
        if name not in named and not (folder / path).is_file():
            continue
        if path.parent not in {Path(n).parent for n in named} or not _ENDING.fullmatch(path.name):
            raise InvalidInput(
                "wannier90 must name a _hr.dat or a _tb.dat, "
                "and crpa files that end in .dat, .Wmat or .Jmat"
            )
        size = (folder / path).stat().st_size if (folder / path).exists() else 0
        if size <= room:
            room -= size
            files.append({"name": name, "text": _read(folder / path)})
        elif name not in spare:
            raise InvalidInput(f"{wanted[0]} and the files beside it exceed 63 MiB together")
    if not files:
        raise InvalidInput(f"the file {wanted[0]} is missing")
    return files


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from None


def _text(number: Any) -> str:
    if isinstance(number, str | Integral | os.PathLike):
        return str(number)
    return repr(float(number))


def _cells(rows: Any) -> list[dict[str, Any]]:
    return [{"components": list(row)} for row in rows]


def _file_names(given: Any) -> dict[str, str]:
    """One name, or those for spin up and down as a pair or a dict."""
    if isinstance(given, str | os.PathLike):
        return {"wannier90": os.fspath(given)}
    if isinstance(given, Mapping):
        if set(given) != {"up", "down"}:
            raise InvalidInput("a pair of Wannier90 files needs the keys up and down")
        given = given["up"], given["down"]
    up, down = given
    return {"wannier90": os.fspath(up), "wannier90_down": os.fspath(down)}


def _term(keys: dict[str, Any]) -> dict[str, Any]:
    fields = {key: _text(value) if key in _NUMBERS else value for key, value in keys.items()}
    return fields | ({"cells": _cells(keys["cells"])} if "cells" in keys else {})


def _as_message(keys: Mapping[str, Any]) -> dict[str, Any]:
    """A system with the keys of a file, as the fields of the message System."""
    fields = dict(keys)
    if "wannier90" in keys:
        fields |= _file_names(keys["wannier90"])
    fields |= {key: _text(keys[key]) for key in ("tolerance", "cutoff") if key in keys}
    if "plane" in keys:
        fields["plane"] = _cells(keys["plane"])
    fields["lattice"] = [{"components": [*map(_text, row)]} for row in keys.get("lattice", [])]
    fields["orbitals"] = [
        {"name": name, "position": [*map(_text, position)]}
        for name, position in dict(keys.get("orbitals", {})).items()
    ]
    defaults = dict(keys.get("parameters", {}))
    fields["parameters"] = {name: _text(value) for name, value in defaults.items()}
    fields["labels"] = {name: dict(label) for name, label in dict(keys.get("labels", {})).items()}
    if any(
        len(term.get("orbitals", "all")) == 0 for term in map(dict, keys.get("interaction", []))
    ):
        raise InvalidInput("an interaction's orbitals is empty; leave it out to mean all")
    for kind in ("hopping", "interaction"):
        fields[kind] = [_term(dict(term)) for term in keys.get(kind, [])]
    return fields
