"""Client of frgd, the daemon for fRG flows. Start with `start`, which gives a `Client`."""

from importlib.metadata import version

from ._client import Client, start
from ._display import Picture
from ._errors import (
    AccessDenied,
    AlreadyExists,
    Error,
    InvalidInput,
    JobFailed,
    LimitExceeded,
    MissingProgram,
    NotFound,
    Timeout,
    Unavailable,
    UntrustedServer,
)
from ._job_results import Flow, Job, Model, Sweep
from ._requests import Range
from ._results import Analysis, Bands, Dmd, OrderedState, Predictions, Status, System, Trajectory

__version__ = version("frgd")
__all__ = [
    "AccessDenied",
    "AlreadyExists",
    "Analysis",
    "Bands",
    "Client",
    "Dmd",
    "Error",
    "Flow",
    "InvalidInput",
    "Job",
    "JobFailed",
    "LimitExceeded",
    "MissingProgram",
    "Model",
    "NotFound",
    "OrderedState",
    "Picture",
    "Predictions",
    "Range",
    "Status",
    "Sweep",
    "System",
    "Timeout",
    "Trajectory",
    "Unavailable",
    "UntrustedServer",
    "start",
]
