"""Shows the parameters of flows in signatures and in help()."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from ._messages import PARAMETERS, comments_of

_Method = TypeVar("_Method", bound=Callable[..., Any])
_INTRODUCTION = """\
The parameters, in units of the hopping t. Give at most one of mu, dmu and filling; the
default is van Hove filling. A system takes mesh and range in place of nk, has defaults
of its own, and may have further parameters: see `Client.system` and `Client.solvers`.
"""


def _table() -> str:
    comments = comments_of("Parameters")
    lines = [
        textwrap.fill(comments[name], 88, initial_indent=f"{name:<11}", subsequent_indent=" " * 11)
        for name in PARAMETERS
    ]
    return "\n".join([_INTRODUCTION, *lines])


def lists_parameters(method: _Method) -> _Method:
    """The method itself keeps its **parameters, which alone tell the order that they came in."""
    signature = inspect.signature(method)
    *named, rest = signature.parameters.values()
    listed = [inspect.Parameter(name, rest.KEYWORD_ONLY, default=None) for name in PARAMETERS]
    # By kind, so that the parameters follow the positional arguments and lead the options.
    ordered = sorted([*listed, *named, rest], key=lambda parameter: parameter.kind)
    method.__dict__["__signature__"] = signature.replace(parameters=ordered)
    method.__doc__ = f"{inspect.getdoc(method)}\n\n{_table()}"
    return method
