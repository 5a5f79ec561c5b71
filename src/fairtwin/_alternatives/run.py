"""`alternatives`: run the search, and measure its models on the rows that had no say in it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, is_classifier

from fairtwin import __version__
from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._alternatives.figures import figures
from fairtwin._errors import FairtwinError, Phrase, place
from fairtwin._graph.described import roles
from fairtwin._options.option import checked
from fairtwin._options.shared import HIDE_BELOW, SIDES
from fairtwin._prediction.blind import BlindClassifier, BlindRegressor, searched
from fairtwin._reports.charts import Chart, as_percent, compact
from fairtwin._reports.document import Document, Results, plain, table_hash
from fairtwin._reports.numbers import fixed
from fairtwin._reports.privacy import FEWEST
from fairtwin._reports.rendering import Templates
from fairtwin._table.frames import Frame, to_pandas
from fairtwin._table.labels import label

FORMAT = 1
_HELPERS = {"Chart": Chart, "as_percent": as_percent, "compact": compact, "three": partial(fixed, decimals=3)}


class Alternatives(Document):
    """What `alternatives` returns. It shows itself in a notebook, and `str` gives its opening sentences."""

    def __init__(self, results: Results, model: Callable[[float], Any]) -> None:
        super().__init__(results)
        self._model = model

    def model(self, strength: float | None = None) -> Any:
        """Train, on all rows, the most accurate model that closes this share of the unaccepted gap.

        At 0 it is the estimator as it was given. By default it is the one that the page describes.
        """
        return self._model(self._results["chosen"]["strength"] if strength is None else strength)

    def _page(self) -> str:
        return Templates("fairtwin._alternatives", **self._results, **_HELPERS).page("alternatives.html")


def alternatives(
    adapter: FairAdapter,
    estimator: Any,
    table: Frame,
    *,
    favourable: Any = None,
    selection_rate: float | None = None,
    strength: float = 1.0,
    families: Sequence[str] | None = None,
    cluster: str | None = None,
    sample_weight: Any = None,
    hide_below: int = FEWEST,
    title: str | None = None,
) -> Alternatives:
    """Search for models that close the gap which the graph does not accept, and never see the group.

    Parameters
    ----------
    adapter : FairAdapter
        Says which differences between the groups are accepted, and names the outcome.
    estimator : scikit-learn classifier or regressor, or None
        Copies of it are trained on the graph's columns, without the protected ones. None is histogram
        gradient boosting.
    table : pandas, Polars or Arrow table
    favourable : optional
        The class that a person would hope for. A regressor needs "high" or "low" beside a selection rate.
        It can be left out where the outcome's words settle it, as "approved" does.
    selection_rate : float, optional
        The share of people who get the favourable decision. For a classifier the default is the share who
        had the favourable outcome. Without it, a regressor's gap is in its mean prediction.
    strength : float
        The share of the gap to close, from 0 to 1, in the model that the page describes in detail.
    families : list of str, optional
        Any of "dropping", "reweighing" and "correction"; by default all. The last estimates the group from
        the features.
    cluster : str, optional
        The column that names the person, if some have several rows. Their rows then stay together.
    sample_weight : array or str, optional
    hide_below : int
        The report leaves out a group with fewer people.
    title : str, optional

    Returns
    -------
    Alternatives
        Its `model(strength)` is a `BlindClassifier` or a `BlindRegressor`.

    Examples
    --------
    >>> from fairtwin.datasets import make_hiring
    >>> data = make_hiring(600)
    >>> search = alternatives(data.adapter(), None, data.table, favourable=1, families=["correction"])
    >>> search.model(0.5).predict(data.table.drop(columns="sex")).shape
    (600,)
    """
    cells = to_pandas(table)
    checked([HIDE_BELOW], locals())
    if not isinstance(adapter, FairAdapter):
        raise FairtwinError(f"The first argument must be a FairAdapter, not {type(adapter).__name__}.")
    if adapter.outcome not in cells.columns:
        raise FairtwinError(Phrase("Name with {outcome} the table's column that the model is to predict."))
    if isinstance(estimator, BaseEstimator):
        classifies = is_classifier(estimator)
    else:
        outcome = cells[adapter.outcome]
        amount = favourable in [*SIDES] or (favourable is None and is_numeric_dtype(outcome))
        classifies = not amount or len(set(outcome.dropna())) <= 2
    model = (BlindClassifier if classifies else BlindRegressor)(
        adapter,
        estimator,
        favourable=favourable,
        selection_rate=selection_rate,
        strength=strength,
        families=families,
        cluster=cluster,
    )
    search, at = searched(model, table, sample_weight)
    fitted = model.adapter_
    results = figures(search, [label(group) for group in fitted.groups_], strength, hide_below)
    results["rows"] |= {"total": len(cells), "strays": [place(table, row) for row in model.strays_]}
    results = plain(
        {
            "format": FORMAT,
            "title": str(title or "Search for a less discriminatory alternative"),
            "outcome": adapter.outcome,
            "favourable": model.favourable_,
            "selection_rate": search.rate,
            "rate_assumed": search.rate != selection_rate,
            "families": model.families_,
            **results,
            "graph": roles(fitted.graph_, fitted.plan_),
            "record": {
                "estimator": "histogram gradient boosting" if estimator is None else repr(estimator),
                "features": model.features_,
                "outside": fitted.plan_.outside,
                "weighted": sample_weight is not None,
                "data_sha256": table_hash(cells),
                "version": __version__,
            },
        }
    )
    summary = Templates("fairtwin._alternatives", **results, **_HELPERS).paragraphs("summary")
    return Alternatives({"summary": summary, **results}, at)
