"""Replace people by their fair twins. scikit-learn, which is slow to import, is left to `transformer`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from inspect import signature
from numbers import Integral
from typing import IO, Any, Literal, Self, TypeVar

import numpy as np
import pandas as pd

from fairtwin._adaptation import drift, inspection, saving
from fairtwin._adaptation.cohort import Cohort
from fairtwin._adaptation.display import Summary
from fairtwin._adaptation.draws import Tally
from fairtwin._adaptation.fitted import Fitted
from fairtwin._adaptation.given_outcome import with_outcome
from fairtwin._adaptation.options import Options
from fairtwin._adaptation.sampling import sample_batches
from fairtwin._adaptation.support import outside
from fairtwin._adaptation.training import train
from fairtwin._atomic import atomic_path
from fairtwin._errors import FairtwinError
from fairtwin._graph.graph import CausalGraph
from fairtwin._table.frames import Frame, column_names, frame_like, is_dask
from fairtwin._table.schema import Values
from fairtwin._table.weights import Resampled, checked_weights
from fairtwin._threads import serial_blas, thread_count

Kind = TypeVar("Kind", bound="Adapter")


@dataclass(eq=False, repr=False)
class Adapter:
    """`FairAdapter`, whose docstring has the options, without the parts that need scikit-learn."""

    graph: Any
    _: KW_ONLY
    protected: str | Sequence[str]
    baseline: Any
    cuts: Mapping[str, float | Sequence[float]] | None = None
    outcome: str | None = None
    resolving: Sequence[str | tuple[str, str]] | None = None
    learner: Any = "auto"
    siblings: Literal["joint", "independent"] = "joint"
    kinds: Mapping[str, Any] | None = None
    missing: Literal["adapt", "keep"] = "adapt"
    missing_codes: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None
    derived: Mapping[str, str] | None = None
    orderings: Sequence[str] | None = None
    nominal_order: Literal["outcome", "fixed"] | None = None
    unknown_groups: Literal["error", "pass"] = "error"
    id_column: str | None = None
    n_jobs: int | None = -1
    random_state: int | None = 0

    def fit(self, X: Frame, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn each adapted variable's distribution in each group.

        The outcome is a column of `X`, or else `y`; a `y` that differs from the column gives a warning.
        `sample_weight` holds survey weights, or names their column.
        """
        if is_dask(X):
            from fairtwin._adaptation.distributed import require_frame, sample_for_fit

            _require_columns_only(y, sample_weight)
            options = Options(self.get_params(deep=False))
            require_frame(X)
            whole = "all rows"  # One stratum, for want of any other.
            sample = sample_for_fit(X.assign(**{whole: 0}), [*options.strata, whole], options.variables)
            X = sample.drop(columns=whole)
        fit_cohort(self, X, y, sample_weight, held_out=False)
        return self

    def fit_transform(self, X: Frame, y: Any = None, sample_weight: Any = None, *, to: Any = None) -> Frame:
        """Fit, and return the twins of the training rows, with the columns of `X` only.

        With the default learner this equals ``fit(X).transform(X)``. Other learners rank each row by models
        that never saw it. To train on adapted labels given as `y`, use `FairClassifier`.
        `to` names another group than the baseline as the target.
        """
        if is_dask(X):
            return self.fit(X, y, sample_weight).transform(X, to=to)
        cohort = replace(fit_cohort(self, X, y, sample_weight), frame=X)
        return self._as_requested(cohort.twin_frame(cohort.schema.target(to)))

    def fit_batches(self, batches: Iterable[Frame], *, sample_weight: str | None = None) -> Self:
        """Fit on a stream of frames, in bounded memory, through a sample that keeps small groups whole."""
        _require_columns_only(None, sample_weight)
        options = Options(self.get_params(deep=False))
        return self.fit(sample_batches(_stream(batches), options.strata), None, sample_weight)

    def transform(self, X: Frame, *, to: Any = None, draw: int = 0) -> Frame:
        """Return the twins of a table's rows.

        `to` names another group than the baseline as the target. Each `draw` number gives an independent
        set of the draws that discrete variables need.
        """
        if not isinstance(draw, Integral):
            raise FairtwinError(f"draw must be a whole number, not {draw!r}.")
        if is_dask(X):
            from fairtwin._adaptation.distributed import transform_partitions

            world = fitted_of(self).schema.target(to)
            return transform_partitions(partial(read_cohort, for_partitions(self)), X, world, int(draw))
        return self._as_requested(self._transform(X, to, int(draw)))

    def transform_batches(self, batches: Iterable[Frame], *, to: Any = None) -> Iterator[Frame]:
        """Yield the twins of each frame of a stream: those that `transform` gives for the frames joined.

        Without an id column that holds for the first two million different rows. Later ones get
        independent draws in each frame, so identical rows still split in the right shares.
        """
        fitted_of(self).schema.target(to)
        tally = Tally() if fitted_of(self).id_column is None else None
        return (self._as_requested(self._transform(part, to=to, tally=tally)) for part in _stream(batches))

    def transform_record(self, record: Mapping[str, Any], *, to: Any = None) -> dict[str, Any]:
        """Return one person's twin, as `transform` would for that row alone. It is safe from many threads."""
        return fitted_of(self).twin_record(record, to)

    def quantiles(self, X: Frame) -> Frame:
        """Return each row's latent quantile in each adapted variable; NaN where it is missing or derived."""
        return frame_like(X, read_cohort(self, X).quantiles())

    def fit_quality(self, X: Frame, sample_weight: Any = None) -> pd.DataFrame:
        """Measure each variable's model in each group, on rows that were not used to fit it.

        `pinball` is the mean pinball loss at the levels 0.25, 0.5 and 0.75 (NaN for a nominal variable), and
        `uniformity` the Kolmogorov distance of the ranks from uniform. Lower is better for both.
        """
        people = read_cohort(self, X).people
        return inspection.fit_quality(fitted_of(self).walk, people, checked_weights(sample_weight, len(X), X))

    def outside_support(self, X: Frame) -> Frame:
        """Flag, for each input that is not adapted, the rows of other groups beyond the baseline's range."""
        values = encoded(self, X)
        others = fitted_of(self).schema.group_codes(values) > 0
        return frame_like(
            X, {name: flags & others for name, flags in outside(fitted_of(self).support, values).items()}
        )

    def compare(self, X: Frame, twins: Frame = None) -> Frame:
        """Return people beside their twins: each adapted column, followed by the same with `_twin`."""
        twins, plan = self._twins_of(X, twins), fitted_of(self).plan
        first = [name for name in (fitted_of(self).id_column, *plan.protected) if name is not None]
        both = set(column_names(X)).intersection(column_names(twins))
        first, adapted = ([name for name in names if name in both] for names in (first, plan.adapted))
        return inspection.side_by_side(X, twins, first, adapted)

    def summary(self, X: Frame, twins: Frame = None, sample_weight: Any = None) -> pd.DataFrame:
        """Return each adapted column's gap before and after, and the share of its cells that changed.

        A gap compares the baseline with all other rows: it is the difference in means (of positions, for
        ordered levels), or for a nominal column the total variation distance.
        """
        walk, before = fitted_of(self).walk, encoded(self, X)
        after, weights = encoded(self, self._twins_of(X, twins)), checked_weights(sample_weight, len(X), X)
        return Summary(inspection.summary(walk, before, after, walk.schema.group_codes(before), weights))

    def check_batch(
        self, X: Frame, *, tolerance: float = drift.TOLERANCE, sample_weight: Any = None
    ) -> drift.BatchCheck:
        """Say whether the twins still hold on new rows. Print the result, or read its `holds`.

        They don't if more than the share `tolerance` of the rows have an unseen level or lie beyond the
        baseline's range. Nor do they if a variable's ranks in some group are further from uniform than
        `tolerance` and a margin for sampling.
        """
        column_names(X)  # Refuses whatever is not a table.
        weights = checked_weights(sample_weight, len(X), X)
        return drift.check_batch(fitted_of(self), X, weights, tolerance)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted adapter to one file, whole or not at all. `fairtwin.load` reads it."""
        content = adapter_bytes(self)
        with atomic_path(path) as scratch, open(scratch, "wb") as file:
            file.write(content)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in sorted(signature(type(self)).parameters)}

    def _adopt(self, fitted: Fitted, graph: CausalGraph, names: Sequence[str]) -> None:
        self._show(fitted)
        self.graph_ = graph
        self.feature_names_in_, self.n_features_in_ = np.array(names, dtype=object), len(names)

    def _show(self, fitted: Fitted) -> None:
        self._fitted, self.plan_ = fitted, fitted.plan
        self.groups_ = fitted.schema.labels()
        self.group_sizes_ = dict(zip(self.groups_, fitted.group_sizes, strict=True))

    def _transform(self, X: Frame, to: Any = None, draw: int = 0, tally: Tally | None = None) -> Frame:
        cohort = read_cohort(self, X)
        if tally is not None:
            tally.count_on(cohort.people.keys, cohort.people.occurrences)
        return cohort.twin_frame(cohort.schema.target(to), draw)

    def _twins_of(self, X: Frame, twins: Frame) -> Frame:
        if twins is not None and len(twins) != len(X):
            raise FairtwinError(
                f"There are {len(twins):,} twins for {len(X):,} rows. Pass the twins of these rows."
            )
        return self._transform(X) if twins is None else twins

    def _as_requested(self, frame: Frame) -> Frame:
        return frame


def fitted_of(adapter: Adapter) -> Fitted:
    """Return what an adapter has learned."""
    if "_fitted" not in vars(adapter):
        from sklearn.exceptions import NotFittedError

        raise NotFittedError("This FairAdapter is not fitted yet. Call fit or fit_transform first.")
    return adapter._fitted


def fit_cohort(
    adapter: Adapter, X: Frame, y: Any = None, sample_weight: Any = None, *, held_out: bool = True
) -> Cohort:
    """Fit the adapter, and return its training rows with their outcome.

    Without `held_out` the fit is quicker, but cannot give the twins of these rows.
    """
    options = Options(adapter.get_params(deep=False))
    table = with_outcome(X, y, options.roles.outcome)
    weights, multipliers = Resampled.apart(sample_weight)
    with serial_blas():
        fitted, people, types = train(options, table, weights, held_out=held_out, multipliers=multipliers)
    adapter._adopt(replace(fitted, walk=fitted.walk.for_new_rows()), options.graph, column_names(X))
    return Cohort(fitted, table, people, types, options.threads)


def read_cohort(adapter: Adapter, X: Frame, *, by_id: bool = True) -> Cohort:
    """Return new rows as a fitted adapter reads them. Without `by_id`, ids are neither needed nor read."""
    fitted = fitted_of(adapter) if by_id else replace(fitted_of(adapter), id_column=None)
    return Cohort.read(fitted, X, thread_count(adapter.n_jobs))


def for_partitions(adapter: Kind) -> Kind:
    """Return a copy, so that refitting before Dask computes changes nothing. Dask has its own threads."""
    serial = copy(adapter)
    serial.n_jobs = 1
    return serial


def encoded(adapter: Adapter, X: Frame) -> Values:
    """Return the values of the graph's columns, with no check of groups, ids or unseen levels."""
    return fitted_of(adapter).schema.read(X, thread_count(adapter.n_jobs))[0]


def adapter_bytes(adapter: Adapter) -> bytes:
    """Return the content of a fitted adapter's file."""
    fitted = fitted_of(adapter)
    options = adapter.get_params(deep=False) | {
        "graph": str(adapter.graph_),
        "random_state": fitted.walk.seed,
    }
    return saving.model_bytes(options, adapter.feature_names_in_.tolist(), fitted)


def read_adapter(file: IO[bytes], name: str, kind: type[Kind]) -> Kind:
    """Read what `adapter_bytes` gave. It holds no code, and none is run."""
    try:
        options, names, fitted = saving.read_model(file)
        adapter = kind(**options)
        adapter._adopt(fitted, CausalGraph(adapter.graph), names)
        thread_count(adapter.n_jobs)
    except saving.NewerFormat as error:
        raise FairtwinError(
            f"{name} has format version {error}, and this release reads up to "
            f"{saving.FORMAT_VERSION}. Upgrade fairtwin."
        ) from None
    except Exception as error:  # Whatever a damaged file sets off, the user needs the same advice.
        raise FairtwinError(
            f"{name} is not a fairtwin model, or is damaged ({error}). Save the adapter again."
        ) from error
    return adapter


def _stream(batches: Iterable[Frame]) -> Iterable[Frame]:
    if hasattr(batches, "columns") or not isinstance(batches, Iterable):
        raise FairtwinError(
            f"batches must be a list or an iterator of frames, not {type(batches).__name__}. "
            "For one table, call fit or transform."
        )
    return batches


def _require_columns_only(y: Any, sample_weight: Any) -> None:
    if y is not None or not isinstance(sample_weight, str | None):
        raise FairtwinError(
            "For a table in parts, keep the outcome and the weights as columns, and give their names."
        )
