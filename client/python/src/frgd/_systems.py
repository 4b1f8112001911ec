"""From the ways of giving a system to the request that defines it."""

import os
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from ._errors import InvalidInput
from ._messages import checking
from ._results import System

SystemSource = System | Mapping[str, Any] | str | os.PathLike[str]
_NUMBERS = ("value", "imaginary", "u", "j")  # the keys of a term that may hold an expression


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


def wannier_files(source: SystemSource, wanted: list[str]) -> list[dict[str, Any]]:
    """Those that exist. The daemon may be someone else's, so it cannot ask for any other file."""
    if isinstance(source, Mapping):
        folder, text = Path(), os.fspath(source.get("wannier90", ""))
    elif isinstance(source, System):
        folder, text = Path(), source.text
    else:
        file = Path(source).expanduser()
        folder, text = file.parent, _read(file).decode(errors="replace")
    named, *others = wanted
    names = [named, *(name for name in others if (folder / name).exists())]
    if named not in text or any(
        path.parent != Path(named).parent or path.suffix not in (".dat", ".win", ".xyz")
        for path in map(Path, names)
    ):
        raise InvalidInput("wannier90 must name a _hr.dat or a _tb.dat")
    sizes = [(folder / name).stat().st_size for name in names if (folder / name).exists()]
    if len(text) + sum(sizes) > 63 << 20:
        raise InvalidInput(f"{named} and the files beside it exceed 63 MiB together")
    return [{"name": name, "text": _read(folder / name)} for name in names]


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from None


def _text(number: Any) -> str:
    if isinstance(number, str | Integral):
        return str(number)
    return repr(float(number))


def _as_message(keys: Mapping[str, Any]) -> dict[str, Any]:
    """A system with the keys of a file, as the fields of the message System."""
    fields = dict(keys)
    if "wannier90" in keys:
        fields["wannier90"] = os.fspath(keys["wannier90"])
    if "tolerance" in keys:
        fields["tolerance"] = _text(keys["tolerance"])
    if "plane" in keys:
        fields["plane"] = [{"components": list(row)} for row in keys["plane"]]
    fields["lattice"] = [{"components": [*map(_text, row)]} for row in keys.get("lattice", [])]
    fields["orbitals"] = [
        {"name": name, "position": [*map(_text, position)]}
        for name, position in dict(keys.get("orbitals", {})).items()
    ]
    defaults = dict(keys.get("parameters", {}))
    fields["parameters"] = {name: _text(value) for name, value in defaults.items()}
    if any(
        len(term.get("orbitals", "all")) == 0 for term in map(dict, keys.get("interaction", []))
    ):
        raise InvalidInput("an interaction's orbitals is empty; leave it out to mean all")
    for kind in ("hopping", "interaction"):
        fields[kind] = [
            {key: _text(value) if key in _NUMBERS else value for key, value in dict(term).items()}
            for term in keys.get(kind, [])
        ]
    return fields
