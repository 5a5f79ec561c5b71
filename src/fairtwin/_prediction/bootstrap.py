"""How much twins, predictions and decisions owe to the training sample and to the discrete draws."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
from rich.console import Console
from rich.progress import track
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from fairtwin._adaptation.adapter import fitted_of, read_cohort
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._adaptation.walk import differs
from fairtwin._errors import FairtwinError, diverted, listing, require_choice
from fairtwin._options.option import Option, checked
from fairtwin._prediction.base import Predictor, answers_under
from fairtwin._table.frames import Frame, column_names, frame_like, to_pandas
from fairtwin._table.selection import without
from fairtwin._table.weights import Resampled, checked_weights
from fairtwin._threads import thread_count

Noise = Literal["sampling", "draws", "both"]
_NOISES = get_args(Noise)
_MAX_CELLS = 200_000_000  # Every replicate of every twin is held in memory.
_OPTIONS = (
    Option("n_resamples", "integer", least=2, nullable=False),
    Option("random_state", "integer", least=0, nullable=False),
    Option("threshold", "number"),
    Option("label", "level", needs=("threshold",)),
)


class _Replicate(NamedTuple):
    """What one fit, with one set of draws, says of the rows."""

    twins: pd.DataFrame  # The adapted columns.
    numbers: dict[str, np.ndarray]  # The same columns, as numbers that sort as they do.
    predictions: np.ndarray | None
    probabilities: np.ndarray | None


def _adapter_of(fitted: Any) -> FairAdapter:
    return fitted.adapter_ if isinstance(fitted, Predictor) else fitted


def _replicate(fitted: Any, rows: Frame, draw: int) -> _Replicate:
    adapter, predicts = _adapter_of(fitted), isinstance(fitted, Predictor)
    cohort = read_cohort(adapter, without(rows, adapter.outcome) if predicts else rows)
    numbers = cohort.twins(0, draw)
    adapted = [name for name in adapter.plan_.adapted if name in numbers]
    return _Replicate(
        to_pandas(cohort.decode(numbers))[adapted].copy(),
        {name: numbers[name] for name in adapted},
        *(answers_under(fitted, rows, draw) if predicts else (None, None)),
    )


def _template(fitted: Any) -> Any:
    """An unfitted copy for one core, whose seed is the fitted one even if `random_state` is None."""
    template = clone(fitted)
    adapter = template.adapter if isinstance(template, Predictor) else template
    if isinstance(adapter, FairAdapter):  # A frozen one is not refitted.
        adapter.set_params(n_jobs=1, random_state=fitted_of(_adapter_of(fitted)).walk.seed)
    return template


def _resample(
    model: Any, X: Frame, y: Any, weights: np.ndarray, rows: Frame, seed: int, number: int
) -> tuple[_Replicate, _Replicate]:
    """Refit under random weights; answer with the usual draws, and with draws of this resample's own."""
    # Rubin's Bayesian bootstrap. Repeating rows instead would fake heaps, put a row's copies in different
    # folds, and could lose a small group or a rare level.
    multipliers = np.random.default_rng([seed, number]).standard_exponential(len(weights))
    refitted = clone(model)
    # One thread, so that sums do not depend on n_jobs. The fit on the real weights has given our warnings.
    with threadpool_limits(1), diverted():
        refitted.fit(X, y, sample_weight=Resampled(weights, multipliers))
        return _replicate(refitted, rows, 0), _replicate(refitted, rows, number)


def _bounds(values: np.ndarray, level: float) -> list[np.ndarray]:
    """For (replicates, rows) values, the replicate at each end of each row's interval, ignoring NaN."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise FairtwinError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
    order, present = np.argsort(values, axis=0, kind="stable"), (~np.isnan(values)).sum(axis=0)
    # A further replicate falls below the k-th of n with probability k / (n + 1).
    outside = np.maximum(np.floor((present + 1) * (1 - level) / 2 + 1e-9).astype(int) - 1, 0)
    columns = np.arange(values.shape[1])
    return [order[outside, columns], order[np.maximum(present - 1 - outside, 0), columns]]


@dataclass(repr=False, eq=False)
class BootstrapResult:
    """The replicates made by `bootstrap`, and their summaries.

    Every method takes `noise`, which says what varies between replicates: "sampling" refits the model and
    holds each person's discrete draws fixed, "draws" holds the fit fixed and draws anew, and "both" varies
    both. Tables come back in the library, and with the index, of the rows that were asked about.

    Attributes
    ----------
    model : FairAdapter, or a fair or repaired classifier or regressor
        The model fitted on the training rows as given. Its answers are the point estimates.
    """

    model: Any
    _rows: Frame
    _estimate: _Replicate
    _replicates: dict[str, list[_Replicate]]

    def twins(self, *, noise: Noise = "both") -> list[Frame]:
        """Return each replicate's twins, as a table of the adapted columns."""
        return [self._table(dict(replicate.twins.items())) for replicate in self._under(noise)]

    def twin_intervals(self, *, level: float = 0.9, noise: Noise = "both") -> Frame:
        """Return each row's twin, and how far it varies.

        Each adapted column gives ``<column>_twin``. Unless it is nominal it gives ``_low`` and ``_high``,
        percentiles of the replicates in which the cell is not missing. Unless it is continuous it gives
        ``_flip_rate``, the share of replicates in which the twin is another value.
        """
        replicates, kinds = self._under(noise), _adapter_of(self.model).plan_.kinds
        columns = {}
        for name, estimate in self._estimate.numbers.items():
            values = np.array([replicate.numbers[name] for replicate in replicates])
            columns[f"{name}_twin"] = self._estimate.twins[name]
            if kinds[name] != "nominal":
                cells = pd.concat([replicate.twins[name] for replicate in replicates])
                for end, picks in zip(("low", "high"), _bounds(values, level), strict=True):
                    columns[f"{name}_{end}"] = cells.iloc[picks * len(picks) + np.arange(len(picks))]
            if kinds[name] != "continuous":
                columns[f"{name}_flip_rate"] = pd.Series(differs(values, estimate).mean(axis=0))
        return self._table(columns)

    def prediction_intervals(self, *, level: float = 0.9, noise: Noise = "both", label: Any = None) -> Frame:
        """Return the columns ``prediction``, ``low`` and ``high``.

        For a classifier they are the probability of the class `label`, by default the last of `classes_`.
        The interval is for the model's prediction, not for the person's eventual outcome.
        """
        estimate, *others = (self._scores(one, label) for one in (self._estimate, *self._under(noise)))
        values = np.array(others)
        low, high = (values[picks, np.arange(len(picks))] for picks in _bounds(values, level))
        return frame_like(self._rows, {"prediction": estimate, "low": low, "high": high})

    def flip_rates(self, *, noise: Noise = "both", threshold: float | None = None, label: Any = None) -> Any:
        """Return, for each row, the share of replicates that decide otherwise than `model`.

        The decision is the predicted class or, with `threshold`, whether the prediction reaches it: the
        predicted number, or the probability of `label`. A regressor needs a threshold.
        """
        replicates = [self._estimate, *self._under(noise)]
        checked(_OPTIONS, locals())
        if threshold is not None:
            decisions = np.array([self._scores(one, label) >= threshold for one in replicates])
        elif hasattr(self.model, "classes_"):
            decisions = np.array([one.predictions for one in replicates])
        else:
            raise FairtwinError(
                "A decision needs a FairClassifier, or a FairRegressor and a threshold. For the twins alone, "
                "use twin_intervals."
            )
        return (decisions[1:] != decisions[0]).mean(axis=0)

    def _under(self, noise: Noise) -> list[_Replicate]:
        require_choice("noise", noise, _NOISES)
        return self._replicates[noise]

    def _table(self, columns: dict[str, pd.Series]) -> Frame:
        if isinstance(self._rows, pd.DataFrame):
            return frame_like(self._rows, {name: cells.array for name, cells in columns.items()})
        return frame_like(self._rows, {name: pa.array(cells) for name, cells in columns.items()})

    def _scores(self, replicate: _Replicate, label: Any) -> np.ndarray:
        if replicate.predictions is None:
            raise FairtwinError(
                "An adapter makes no predictions. Bootstrap a FairClassifier or FairRegressor."
            )
        if not hasattr(self.model, "classes_"):
            if label is not None:
                raise FairtwinError("A regressor has no classes. Leave label out.")
            return replicate.predictions
        if replicate.probabilities is None:
            raise FairtwinError("The estimator gives no probabilities. Use flip_rates without a threshold.")
        classes = self.model.classes_.tolist()
        if label is not None and label not in classes:
            raise FairtwinError(f"label must be one of {listing(classes)}, not {label!r}.")
        return replicate.probabilities[:, -1 if label is None else classes.index(label)]


def bootstrap(
    model: FairAdapter | Predictor,
    X: Frame,
    y: Any = None,
    *,
    rows: Frame = None,
    sample_weight: Any = None,
    n_resamples: int = 100,
    n_jobs: int | None = -1,
    progress: bool = True,
    random_state: int = 0,
) -> BootstrapResult:
    """Refit a model many times, to see how far its twins, predictions and decisions vary.

    Each resample keeps every row and multiplies its weight by a random number (the Bayesian bootstrap), so no
    group or level is ever lost. The intervals show variance, not bias: they cannot show that the graph is
    wrong, or that a learner is too smooth.

    Parameters
    ----------
    model : FairAdapter, or a fair or repaired classifier or regressor
        Fitted or not. Copies of it are fitted.
    X, y, sample_weight
        The training data, as for the model's `fit`.
    rows : table, optional
        The people to ask about; by default X.
    n_resamples : int
        The number of refits, and of replicates for each source of noise.
    n_jobs : int
        The number of processes; -1 is one for each core. The result does not depend on it.
    progress : bool
        Whether to show a progress bar, when standard error is a terminal or a notebook.
    random_state : int
        The seed of the random weights.

    Returns
    -------
    BootstrapResult
        With the methods `twin_intervals`, `prediction_intervals`, `flip_rates` and `twins`.

    Examples
    --------
    >>> from fairtwin.datasets import make_pay
    >>> data = make_pay()
    >>> result = bootstrap(data.adapter(), data.table, rows=data.table[:5], n_resamples=20, n_jobs=1)
    >>> result.twin_intervals()[["salary_twin", "salary_low", "salary_high"]].shape
    (5, 3)
    """
    if not isinstance(model, FairAdapter | Predictor):
        raise FairtwinError(
            f"model must be a FairAdapter, FairClassifier or FairRegressor, or a repaired model, not "
            f"{type(model).__name__}."
        )
    checked(_OPTIONS, locals())
    processes = thread_count(n_jobs)
    rows = X if rows is None else rows
    for table in (X, rows):
        column_names(table)  # Refuses whatever is not a table.
    weights = checked_weights(sample_weight, len(X), X)
    fitted = clone(model).fit(X, y, sample_weight=sample_weight)
    estimate = _replicate(fitted, rows, 0)
    if (cells := len(_NOISES) * n_resamples * len(rows) * (len(estimate.numbers) + 1)) > _MAX_CELLS:
        raise FairtwinError(
            f"The replicates would hold {cells:,} cells; the limit is {_MAX_CELLS:,}. Pass fewer people as "
            "`rows`, or lower n_resamples."
        )

    numbers, template = range(1, n_resamples + 1), _template(fitted)
    refits = Parallel(n_jobs=processes, return_as="generator", max_nbytes=None)(
        delayed(_resample)(template, X, y, weights, rows, random_state, number) for number in numbers
    )
    console = Console(stderr=True)
    shown = progress and (console.is_terminal or console.is_jupyter)
    replicates: dict[str, list[_Replicate]] = {noise: [] for noise in _NOISES}
    with diverted():
        steps = track(refits, "Resampling", total=n_resamples, console=console, disable=not shown)
        for number, (sampling, both) in zip(numbers, steps, strict=True):
            replicates["sampling"].append(sampling)
            replicates["both"].append(both)
            replicates["draws"].append(_replicate(fitted, rows, number))
    return BootstrapResult(fitted, rows, estimate, replicates)
