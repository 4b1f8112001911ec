"""Client of frgd, the daemon for fRG flows of the 2D Hubbard model. Start with `Client`."""

from importlib.metadata import version

from ._client import Client
from ._errors import (
    AccessDenied,
    AlreadyExists,
    Error,
    InvalidInput,
    JobFailed,
    LimitExceeded,
    NotFound,
    Timeout,
    Unavailable,
    UntrustedServer,
)
from ._requests import Range
from ._results import Analysis, Dmd, Flow, Job, Model, Predictions, Status, Sweep, Trajectory

__version__ = version("frgd")
__all__ = [
    "AccessDenied",
    "AlreadyExists",
    "Analysis",
    "Client",
    "Dmd",
    "Error",
    "Flow",
    "InvalidInput",
    "Job",
    "JobFailed",
    "LimitExceeded",
    "Model",
    "NotFound",
    "Predictions",
    "Range",
    "Status",
    "Sweep",
    "Timeout",
    "Trajectory",
    "Unavailable",
    "UntrustedServer",
]
