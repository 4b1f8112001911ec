"""What a Client does to reduce flows: DMD, and surrogates."""

import warnings
from typing import Any, Literal

from numpy.typing import ArrayLike

from . import _replies as replies
from . import _requests as requests
from ._errors import InvalidInput, NotFound
from ._job_results import Flow, Model, Sweep
from ._jobs import JobCalls, id_of, number_of, warn_of_lost_flows
from ._messages import PARAMETERS, Arrays, checking, collect, message_of
from ._requests import Points, Range
from ._results import Analysis, Dmd, Predictions
from ._signatures import lists_parameters
from ._systems import SystemSource


class ReductionCalls(JobCalls):
    def dmd(
        self,
        *jobs: Flow | Sweep | int | str,
        rank: int | None = None,
        tolerance: float | None = None,
        snapshots: int | None = None,
        method: Literal["optimized", "exact", "sparse"] | None = None,
        apply: Flow | int | None = None,
        reconstruction: Literal["amplitudes", "projection"] | None = None,
        curve: bool = False,
        mode_vertices: bool = False,
        scales: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> Dmd:
        """Decomposes flows into dynamic modes, and reconstructs vertices at `scales` or `times`."""
        parts = self._daemon.stream(
            "Decompose",
            ids=[id_of(job) for job in jobs],
            **requests.at_most_one(rank=rank, tolerance=tolerance),
            snapshots=snapshots,
            method=method,
            apply=None if apply is None else number_of(apply),
            reconstruction=reconstruction,
            curve=curve,
            send_modes=mode_vertices,
            sampling=requests.sampling(None, scales, times),
        )
        return replies.dmd_from(*collect(parts)[0])

    @lists_parameters
    def train(
        self,
        sweep: Sweep | str | None = None,
        name: str | None = None,
        *,
        system: SystemSource | None = None,
        budget: int | None = None,
        fine: Sweep | str | None = None,
        architecture: Literal["modal", "paper"] | None = None,
        latent_size: int | None = None,
        steps: int | None = None,
        learning_rate: float | None = None,
        seed: int = 0,
        start_from: Model | str | None = None,
        checks: int | None = None,
        target_error: float | None = None,
        wait: bool = True,
        **parameters: float | str | tuple[int, ...] | Range | None,
    ) -> Model:
        """Trains a surrogate on a sweep, or in a box where it picks up to `budget` flows itself.

        A box is a Range without a count for each parameter that varies:
        `train(system="square", tprime=Range(-0.3, 0), filling=Range(0.7, 1.1), mesh=16)`.
        `fine` is a sweep at a finer resolution, whose answers the model then predicts.

        A `name` that exists gets a new version. Without one, the same call returns the same model
        and does not train again.
        """
        has_box = system is not None or any(value is not None for value in parameters.values())
        if has_box == (sweep is not None):
            given = f", and not both ({', '.join(parameters) or 'system'})" if has_box else ""
            raise InvalidInput(f"give either a sweep or the ranges of a box{given}")
        reply = self._daemon.ask(
            "Train",
            sweep=None if sweep is None else id_of(sweep),
            box=requests.box(parameters, self._naming(system, parameters)) if has_box else None,
            fine=None if fine is None else id_of(fine),
            name=name,
            architecture=architecture,
            latent_size=latent_size,
            steps=steps,
            learning_rate=learning_rate,
            seed=seed,
            start_from=None if start_from is None else id_of(start_from),
            checks=checks,
            target_error=target_error,
            budget=budget,
        )
        if sweep is not None:
            warn_of_lost_flows(self.get(sweep))
        return self._started(Model, reply, wait)

    @lists_parameters
    def predict(
        self,
        model: Model | str,
        points: Points | None = None,
        /,
        *,
        confidence: float | None = None,
        scale_tolerance: float | None = None,
        tolerance: float | None = None,
        surrogate_only: bool = False,
        snapshots: int | None = None,
        scales: ArrayLike | None = None,
        times: ArrayLike | None = None,
        vertices: bool = True,
        **inputs: ArrayLike,
    ) -> Predictions:
        """Asks a surrogate, and the solver where that is unsure, unless `surrogate_only`.

        It is unsure where its confidence in the order is below `confidence` (default 0.99), where
        its interval for the critical scale reaches further than `scale_tolerance` (0.1), or where
        the trajectory's estimated error exceeds `tolerance` (0.02 if vertices are asked for).

        The inputs, and the columns of `points`, are broadcast against each other. `snapshots`,
        `scales` or `times` add arrays as in `trajectory`. What is left out is as in training.

        Of several points, one that has no answer gets its cause in `error`, and a warning.
        """
        columns = {} if points is None else requests.columns_of(points)
        if twice := columns.keys() & inputs.keys():
            raise InvalidInput(f"{min(twice)} is given twice")
        arrays = requests.broadcast(columns | inputs)
        rows = requests.rows_of(arrays)
        if not rows:
            raise InvalidInput("there are no points")
        # Names that are no fields of Parameters may be an imported flow's inputs.
        others = [key for key in arrays if key not in PARAMETERS]
        known = self._trained(model) if others else None
        # A request has one value of each such input.
        groups: dict[tuple[tuple[str, Any], ...], list[int]] = {(): [*range(len(rows))]}
        if known is not None and known.imported_flows:
            groups = {}
            for i, row in enumerate(rows):
                groups.setdefault(tuple((key, row.pop(key)) for key in others), []).append(i)

        answers: list[Any] = [None] * len(rows)
        refusals = []
        for own, indices in groups.items():
            parts = self._daemon.stream(
                "Predict",
                model=id_of(known or model),
                grid={"points": [requests.point(rows[i]) for i in indices]},
                inputs=dict(own),
                confidence=confidence,
                scale_tolerance=scale_tolerance,
                tolerance=tolerance,
                surrogate_only=surrogate_only,
                sampling=requests.sampling(snapshots, scales, times),
                omit_vertices=not vertices,
            )
            try:
                batches = _collect_naming(parts, dict(own))
            except InvalidInput as refusal:  # of all its points, but other requests may have more
                refusals.append(refusal)
                failure = message_of("Prediction", error=str(refusal), reason=str(refusal))
                for i in indices:
                    answers[i] = failure, {}
                continue
            found = ((point, sampled) for batch, sampled in batches for point in batch.predictions)
            for i, answer in zip(indices, found, strict=True):
                answers[i] = answer
        if len(refusals) == len(groups):
            raise refusals[0]
        if errors := [point.error for point, _ in answers if point.error]:
            warnings.warn(
                f"no answer at {len(errors)} of {len(rows)} points; at the first, {errors[0]}",
                stacklevel=2,
            )
        with checking("the points differ in their resolution or in their snapshots"):
            return replies.predictions_from(batches[0][0].model, arrays, answers)

    def analyse(
        self, model: Model | str, *, along: str = "", points: int | None = None
    ) -> Analysis:
        """Latent correlations and neuron activations along one input, by default the first."""
        reply = self._daemon.ask("Analyse", model=id_of(model), along=along, points=points)
        return replies.analysis_from(reply)

    def _trained(self, model: Model | str) -> Model:
        """The version that answers for this name."""
        if isinstance(model, Model) and model.state == "succeeded":
            return model
        for listed in self._list(Model):
            if listed.state == "succeeded" and id_of(model) in (listed.id, listed.name):
                return listed
        raise NotFound(f"there is no trained model named '{id_of(model)}'")


def _collect_naming(parts: Any, inputs: dict[str, Any]) -> list[tuple[Any, Arrays]]:
    """An error says which of several requests it is about."""
    try:
        return collect(parts)
    except InvalidInput as error:
        if not inputs:
            raise
        given = ", ".join(f"{key}={value}" for key, value in inputs.items())
        raise InvalidInput(f"with {given}: {error}") from None
