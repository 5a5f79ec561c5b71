"""Ask a model about people, and settle which of its answers are favourable."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairtwin._audit.outcome import Outcome
from fairtwin._audit.study import Study
from fairtwin._errors import FairtwinError, listing, place, suggestion
from fairtwin._prediction.base import Predictor
from fairtwin._stats.selection import DIRECTIONS, Answers, Rule
from fairtwin._stats.sides import NO, YES, more_is_better, wanted_level
from fairtwin._table.frames import Frame, column_names
from fairtwin._table.labels import label, position
from fairtwin._table.selection import select_columns
from fairtwin._table.weights import quantiles

_CLEAR = 3  # Standard errors.


def model_columns(model: Any, X: Frame, adapter: Any, sample_weight: Any) -> list[str]:
    """The columns that a model was fitted on, if it knows them; otherwise all but the outcome."""
    if not (hasattr(model, "predict") or callable(model)):
        raise FairtwinError(
            f"model must have a predict method or be a function of a table, not {type(model).__name__}. "
            "Pass scores that you already have as scores=."
        )
    names = column_names(X)
    if isinstance(model, Predictor):  # It picks its own columns, and does without the others.
        return [name for name in names if name != adapter.outcome]
    if hasattr(model, "feature_names_in_"):
        absent = [name for name in model.feature_names_in_ if name not in names]
        if absent:
            raise FairtwinError(
                f"The model was fitted with {listing(absent)}, which the table lacks. Add it."
            )
        return list(model.feature_names_in_)
    left_out = {adapter.outcome}
    if hasattr(model, "predict"):
        left_out |= {adapter.id_column, sample_weight if isinstance(sample_weight, str) else None}
    return [name for name in names if name not in left_out]


def ask(model: Any, frame: Frame, columns: list[str], whom: str) -> Answers:
    inputs = select_columns(frame, columns)
    try:
        values = np.asarray(model.predict(inputs) if hasattr(model, "predict") else model(inputs))
        classes = getattr(model, "classes_", None)
        soft = classes is not None and hasattr(model, "predict_proba")
        probabilities = np.asarray(model.predict_proba(inputs)) if soft else None
    except Exception as error:
        raise FairtwinError(
            f"The model failed on the {whom}, given the columns {listing(columns)}: {error!r}. It must be "
            "fitted, and take the table as it is; wrap any other preparation in a Pipeline or a function."
        ) from error
    if values.shape not in ((len(frame),), (len(frame), 1)):
        raise FairtwinError(
            f"The model must give one score or decision for each of {len(frame):,} rows, not shape "
            f"{values.shape}. From predict_proba, return the one column that matters."
        )
    values = complete(values.ravel(), f"The model's answers for the {whom}", frame)
    return Answers(values, None if classes is None else list(classes), probabilities)


def complete(values: np.ndarray, what: str, table: Frame) -> np.ndarray:
    """Refuse missing and infinite answers."""
    absent = pd.isna(values) | pd.Series(values).isin([np.inf, -np.inf]).to_numpy()
    if absent.any():
        raise FairtwinError(
            f"{what} are missing or infinite in {absent.sum():,} rows, the first being "
            f"{place(table, absent.argmax())}. Supply them, or leave those people out."
        )
    return values


def settled_rule(study: Study, outcome: Outcome | None, answers: Answers, given: Any) -> Rule:
    """Return an audit's rule. It is `assumed` unless the options, the words or the outcome settle its side.

    A tool's 1 may mean "release" where the outcome's 1 means "reoffended", so it cannot inherit a side.
    """
    favourable, side, levels = given.favourable, given.favourable_scores, study.outcome_levels
    if favourable is None and outcome and not outcome.assumed:
        favourable = outcome.favourable
    own, is_tool = None, answers.classes is None
    if len(values := sorted(pd.unique(answers.values)[:3], key=label)) == 2 and given.threshold is None:
        if side and is_tool and {label(value).casefold() for value in values} <= YES | NO:
            own = wanted_level(values, yes_is_good=True)
            own = own if own is None or side == "high" else 1 - own
        elif not side and (outcome or favourable is None):
            own = wanted_level(
                values, yes_is_good=isinstance(given.scores, str) and more_is_better(given.scores)
            )
    named = favourable is not None and not answers.numeric and position(favourable, values) is not None
    if own is not None and (side or not named):
        return Rule(label(values[own]))
    rule = rule_for(answers, study.weights, levels, favourable, side, given.threshold)
    if side or favourable is None:
        return rule
    if not outcome:
        return replace(rule, assumed=rule.assumed and answers.values.astype(float).max() > 1)
    if not is_tool or (named and label(favourable).casefold() not in YES | NO):
        return replace(rule, assumed=False)
    agreement = _agreement(study, outcome, rule, answers)
    plain = given.favourable in DIRECTIONS or (given.model is not None and _is_top(rule))
    return replace(rule, assumed=not agreement > (-_CLEAR if plain else _CLEAR))


def _is_top(rule: Rule) -> bool:
    return rule.direction == "high" and str(rule.decision).casefold() not in NO


def _agreement(study: Study, outcome: Outcome, rule: Rule, answers: Answers) -> float:
    """How clearly the favoured scores go with the good outcome within each group, in standard errors."""
    both = pd.DataFrame({"score": rule.scores(answers), "outcome": outcome.values(study.before)})
    both = both[study.weights > 0].dropna().rank()
    products = (both - both.groupby(study.codes[both.index]).transform("mean")).prod(axis=1)
    signs = [
        -1 if end == "low" else 1
        for end in (rule.direction if rule.decision is None else "", outcome.favourable)
    ]
    return np.prod(signs) * products.sum() / (np.linalg.norm(products) or 1)


def rule_for(
    answers: Answers,
    weights: np.ndarray,
    levels: Sequence[Any] | None,
    favourable: Any,
    favourable_scores: str | None = None,
    threshold: float | None = None,
) -> Rule:
    """`levels` are the outcome's."""
    direction = favourable_scores or (favourable if favourable in DIRECTIONS else None)
    # Failing that, scores are taken to rise with the chance of the outcome's last level.
    is_first = favourable is not None and position(favourable, levels or (0, 1)) == 0
    side = direction or ("low" if is_first else "high")
    if answers.classes is not None or not answers.numeric:
        if threshold is not None and answers.probabilities is None:
            raise FairtwinError(
                "A threshold needs scores or probabilities, but these are decisions. Omit it."
            )
        decision, named = _decision(answers, levels, favourable, direction, side)
        return Rule(decision, threshold=threshold, assumed=not (named or direction))
    scores = answers.values.astype(float)
    distinct = np.unique(scores)
    named = direction is None and threshold is None and favourable is not None
    if named and len(distinct) <= len(levels or (0, 1)) and position(favourable, distinct) is not None:
        return Rule(label(distinct[position(favourable, distinct)]))
    at_median = threshold is None and not 0 <= distinct[0] <= distinct[-1] <= 1
    if threshold is None:
        threshold = quantiles(scores, weights, [0.5])[0] if at_median else 0.5
    return Rule(None, side, float(threshold), at_median, assumed=direction is None)


def _decision(
    answers: Answers, levels: Sequence[Any] | None, favourable: Any, direction: str | None, side: str
) -> tuple[str, bool]:
    """The favourable decision, and whether the user named it."""
    options = answers.classes if answers.classes is not None else sorted(pd.unique(answers.values), key=label)
    chosen = None if favourable is None else position(favourable, options)
    if chosen is not None:
        return label(options[chosen]), True
    if favourable is None and levels and position(levels[-1], options) is not None:
        options = sorted(options, key=lambda option: position(option, levels) or 0)
    if answers.numeric:  # Classes such as 0 and 1 may stand for the outcome's levels.
        inferable = favourable in (None, *DIRECTIONS) or position(favourable, levels or ()) is not None
    else:  # Many different words that no classifier vouches for are more likely spoilt scores.
        inferable = favourable is direction is None and (answers.classes is not None or len(options) <= 2)
    if inferable:
        return label(options[0 if side == "low" else -1]), False
    raise FairtwinError(
        f"Say which decision is favourable: one of {listing(map(label, options))}."
        f"{suggestion(favourable, options) if favourable else ''} If these are meant to be numbers, "
        "correct the cells that are text."
    )
