"""Check an audit's options, take its measurements, and gather them in a report."""

from collections.abc import Iterable
from functools import cache, partial
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from fairtwin._adaptation.transformer import FairAdapter
from fairtwin._audit import vendor
from fairtwin._audit.anonymity import anonymous
from fairtwin._audit.expected import Expectation, furthest_people
from fairtwin._audit.outcome import Outcome
from fairtwin._audit.report import Report, templates
from fairtwin._audit.scoring import ask, model_columns, settled_rule
from fairtwin._audit.sections import decisions, distributions, graphs, record, scrutiny, tradeoffs, trust
from fairtwin._audit.sections.features import feature_parts
from fairtwin._audit.sections.gaps import Gap, outcome_gaps
from fairtwin._audit.sections.pay import check_unit, pay_gaps
from fairtwin._audit.split import Causes
from fairtwin._audit.study import Study, require_adapter
from fairtwin._errors import FairtwinError, Phrase, warn
from fairtwin._options.commands import AUDIT
from fairtwin._options.option import checked
from fairtwin._reports.document import Results, plain
from fairtwin._reports.privacy import FEWEST
from fairtwin._reports.wording import stray_note
from fairtwin._stats.clusters import Clusters, refuse_copies, repeated_people
from fairtwin._stats.selection import Answers
from fairtwin._table.frames import Frame, column_names
from fairtwin._table.selection import without
from fairtwin._table.weights import mean

FORMAT = 1


def audit(
    adapter: FairAdapter,
    X: Frame,
    *,
    model: Any = None,
    scores: Any = None,
    twin_scores: Any = None,
    favourable: Any = None,
    favourable_scores: Literal["high", "low"] | None = None,
    threshold: float | None = None,
    reference: Any = None,
    unit: str | None = None,
    tradeoffs: Any = False,
    people: int = 0,
    sample_weight: Any = None,
    title: str | None = None,
    cluster: str | None = None,
    cost: bool | None = None,
    compare: Any = None,
    hide_below: int = FEWEST,
) -> Report:
    """Measure what the protected attribute does to a table, and to a model's decisions.

    Parameters
    ----------
    adapter : FairAdapter
        If it is fitted, it is used as it is, and `X` should be rows that it has not seen. Otherwise a copy
        is fitted on `X`, and the twins are those of `fit_transform`. Its `random_state` seeds the audit.
    X : pandas, Polars or Arrow table
        The people, with their outcome if there is one.
    model : fitted model, pipeline or function, optional
        It is asked about the people and about their twins. It gets the columns that it was fitted on; a
        function gets all but the outcome, and returns one score or decision for each row.
    scores : str or table, optional
        For a model that cannot be called: the column of `X` with its scores or decisions, or a table of the
        adapter's `id_column` and the scores.
    twin_scores : table, optional
        The ids and scores that the same model gave to `Report.twins`. Baseline rows may be left out.
    favourable : level, "high" or "low", optional
        The outcome or decision that people want. Unless that is plain from words such as "hired" or
        "salary", the report gives no impact ratio and shows no cost without it.
    favourable_scores : {"high", "low"}, optional
        Which end of a numeric score is favourable, where `favourable` names a level or is the other end.
    threshold : float, optional
        A person is selected at this score or a more favourable one. By default a classifier decides for
        itself, scores between 0 and 1 are cut at 0.5, and other scores must be beyond their median.
    reference : group, optional
        The group that impact ratios are taken against. By default, the one with the highest rate.
    unit : str, optional
        A column, such as a department, by which to total the cost of a remedy. It needs a numeric outcome.
    tradeoffs : bool or list of resolving sets
        Train a model for each resolving set, and compare them on held-out rows.
    people : int
        List this many people: those likeliest to get another decision as their twin, or else those who
        differ most from it. By default no row is in the report.
    sample_weight : array or str, optional
        Survey weights, or the name of their column. Only their ratios matter.
    title : str, optional
    cluster : str, optional
        The column that names the person, if some have several rows, or a larger unit that was sampled
        whole. Every interval then allows for it. By default, rows with one id are one person.
    cost : bool, optional
        Whether the outcome is an amount, whose shortfalls add up to a cost. By default it is, unless its
        name or its values suggest a rate, a logarithm or a score.
    compare : list or dict, optional
        Up to four other graphs, or whole adapters, under which to split the gap too.
    hide_below : int
        The page shows no figure of a group or unit with fewer people than this.

    Returns
    -------
    Report

    Examples
    --------
    >>> from fairtwin.datasets import make_hiring
    >>> data = make_hiring(1000)
    >>> report = audit(data.adapter(), data.table, favourable=1)
    >>> headline = report.to_dict()["headline"]
    >>> headline["gap_after"] < headline["gap"]
    True
    """
    given = checked(AUDIT, locals(), column_names(X))
    require_adapter(adapter)
    if not len(X):
        raise FairtwinError("The table has no rows, so there is nothing to audit.")
    work = _Audit(Study(adapter, X, sample_weight, cluster), given)
    # One thread, so that the figures do not depend on the machine. These small fits gain little from more.
    with threadpool_limits(1):
        results, shown_model = work.measure()
    options = {
        name: value for name, value in vars(given).items() if name not in ("adapter", "X", "title", "compare")
    }
    results = plain({**results, "record": record.record(work.study, options)})
    results = {
        "format": FORMAT,
        "title": str(title or "Fair twin audit"),
        "headline": _headline(results),
    } | results
    shown = anonymous(results, plain(shown_model), work.hidden, hide_below)
    say, study = templates(shown).paragraphs, work.study
    for text in say("stand_ins"):
        warn(text, "Review the graph.")
    if results["outcome"] and results["outcome"]["strays"]:
        warn(stray_note(results["outcome"]["strays"]))
    results["summary"] = [
        text for part in ("findings", "assumptions", "stand_ins", "details") for text in say(part)
    ]
    sent = [adapter.id_column, *(name for name in study.before if name != study.plan.outcome)]
    return Report(results, shown, without(study.twins, work.score_column), sent, study.plan.outcome)


class _Audit:
    """Making one refuses all that can be refused without the twins, before the long work."""

    def __init__(self, study: Study, given: Any) -> None:
        self.study = study
        self.given = given
        self.score_column = given.scores if isinstance(given.scores, str) else None
        study.require_both_sides()
        if given.cluster is None:
            refuse_copies(study.table)
        unused = [name for name in study.cells if name not in (*study.before, given.unit, self.score_column)]
        if study.clusters.column is None and (person := repeated_people(study.cells, unused, study.codes)):
            study.clusters = Clusters.of(study.cells, person, None, study.codes)
            study.sampling = study.clusters.sampling
        self.outcome = Outcome.of(study, given.favourable)
        self.reference = decisions.reference_code(study, given.reference)
        for name in ("unit", "tradeoffs", "compare"):
            if getattr(given, name) and not self.outcome:
                raise FairtwinError(
                    f"{name} needs the outcome. Name the adapter's outcome, and keep it in the table."
                )
        tradeoffs.check_sets(given.tradeoffs, study.adapter)
        if given.unit is not None and self.outcome:
            check_unit(study, given.unit)
            if not self.outcome.numeric:
                raise FairtwinError(
                    "unit totals the cost of a remedy, which needs a numeric outcome. Omit it."
                )
        self.ask = self.own = self.twins = self.rule = None
        self.scored = np.ones(len(study.codes), bool)
        if given.model is not None:
            self.columns = columns = model_columns(
                given.model, study.table, study.adapter, given.sample_weight
            )
            self.own = ask(given.model, study.table, columns, "people")
            self.ask = partial(ask, given.model, columns=columns, whom="twins")
        elif given.scores is not None:
            self.own, self.scored = vendor.people_scores(study, given.scores)
            if given.twin_scores is not None:
                self.twins = vendor.twins_scores(
                    study.among(self.scored), given.twin_scores, self.own, given.scores
                )
        if self.own is not None:
            self.rule = settled_rule(study.among(self.scored), self.outcome, self.own, given)
            if self.rule.assumed:
                option = (
                    "favourable" if given.favourable is None and not self.own.numeric else "favourable_scores"
                )
                warn(
                    "Nothing says which of the model's answers people want, so there are no impact ratios.",
                    Phrase(f"Set {{{option}}}."),
                )
        known = [np.isfinite(self.outcome.values(study.before))] if self.outcome else []
        self.hidden = study.hide(given.hide_below, self.scored, *known)
        self.rivals = graphs.rivals_of(given.compare, study)

    def measure(self) -> tuple[Results, Results | None]:
        """Share the costly estimates between the sections. Also return the model's section for the page."""
        study, given, outcome, rule = self.study, self.given, self.outcome, self.rule
        graph = record.graph_and_plan(study)  # This makes the fit, which the study's copies then share.
        gap = Gap(study, outcome) if outcome else None
        gaps, split = (outcome_gaps(gap), gap.split) if gap else (None, None)
        expected = cache(partial(Expectation.of, study, outcome, rule, self.ask))
        pay = model = shown = people = twins = by_set = by_graph = None
        if gap and gaps and gap.outcome.numeric and np.isfinite(gaps["gap"].value):
            pay = pay_gaps(gap, given.cost, given.unit, gaps["remaining"] and gaps["remaining"]["resolving"])
        if rule and self.own:
            selected = rule.selected(self.own) * 1.0
            if self.ask:
                twins = expected().score, expected().selected
            elif self.twins:
                twins = rule.scores(self.twins), rule.selected(self.twins) * 1.0
            scored = study.among(self.scored)
            causes = Causes.of(scored, None, selected, self.score_column)
            # Without the twins' scores, the gap can still be split among the graph's paths.
            of_decisions = None if twins else causes.split(scored, selected)
            rates = partial(decisions.decisions, scored, rule, self.own, twins, self.reference)
            model = rates()
            common = causes._asdict() | self._by_asking(twins, model["flips"])
            common |= {"parts": of_decisions and of_decisions.parts(), "unscored": (~self.scored).sum()}
            model, shown = model | common, rates(self.hidden, given.hide_below) | common
            split = split or of_decisions
        if given.people:
            ranked = partial(furthest_people, study, given.people, expected())
            if twins and rule and self.own:
                flips = np.abs(twins[1] - selected).round(9) * self.scored
                people = ranked("score", twins[0] - rule.scores(self.own), flips)
            elif gap and pay:
                people = ranked("outcome", expected().outcome - gap.y)
            else:
                people = ranked("cells", expected().cells)
        if outcome and given.tradeoffs:
            by_set = tradeoffs.compare_sets(study, outcome, given.tradeoffs)
        if gap and self.rivals:
            by_graph = graphs.compare_graphs(gap, pay and pay["cost_interval"], self.rivals)
        return {
            "rows": record.row_counts(study),
            "groups": [{**head, "share": mean(own > 0, study.weights)} for head, own in study.groups()],
            "graph": graph,
            "distributions": distributions.distributions(study),
            "outcome": gaps,
            **scrutiny.scrutiny(split, study.clusters.persons),
            "trust": trust.checks(study, self.score_column),
            "model": model,
            "pay": pay,
            "tradeoffs": by_set,
            "people": people,
            "graphs": by_graph,
        }, shown

    def _by_asking(self, twins: Any, flips: Any) -> Results:
        """What takes a model that can be called."""
        rule, ask, own = self.rule, self.ask, self.own
        if not (rule and ask and own):
            return {"features": None, "flips_range": None}

        def judged(answers: Answers) -> np.ndarray:
            return np.array([rule.selected(answers), rule.scores(answers)], float)

        study, share = self.study, flips["either"]["share"].value
        features = feature_parts(
            study, lambda rows: judged(ask(rows)), self.columns, judged(own), np.array(twins[::-1])
        )
        ends = graphs.flips_by_order(study, lambda rows: judged(ask(rows))[0], share) if features else None
        return {"features": features, "flips_range": ends}


def _headline(results: dict[str, Any]) -> dict[str, float | None]:
    """Figures of zero or more, or None where the audit cannot tell. They cover the small groups too."""
    model, outcome, leak = results["model"], results["outcome"], results["trust"]["leak"]
    figures = dict.fromkeys(("gap", "gap_after", "leak", "impact_ratio", "flips"))
    figures["leak"] = None if leak is None else max(leak, 0.0)
    if model:
        groups = model["groups"]
        ratios = [group["impact_ratio"]["value"] for group in groups]
        figures["gap"] = _range(group["selection_rate"]["value"] for group in groups)
        figures["impact_ratio"] = min((ratio for ratio in ratios if ratio is not None), default=None)
        if model["flips"]:
            figures["gap_after"] = _range(group["selection_rate_after"]["value"] for group in groups)
            figures["flips"] = model["flips"]["either"]["share"]["value"]
    elif outcome:
        figures["gap"] = _range(group["mean"] for group in outcome["groups"])
        figures["gap_after"] = _range(group["mean_after"] for group in outcome["groups"])
    return figures


def _range(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return max(known) - min(known) if len(known) > 1 else None
