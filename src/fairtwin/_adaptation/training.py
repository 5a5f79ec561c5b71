"""Fit an adaptation: learn the columns, settle the steps, and fit each step's models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fairtwin._adaptation.detection import find_formulas, with_equals, with_formulas
from fairtwin._adaptation.draws import occurrences, salt, uniforms
from fairtwin._adaptation.fitted import Fitted, people_of
from fairtwin._adaptation.mechanism import Mechanism
from fairtwin._adaptation.modelling import fit_mechanisms
from fairtwin._adaptation.options import Options
from fairtwin._adaptation.precedence import precedence
from fairtwin._adaptation.relations import check_declared
from fairtwin._adaptation.sampling import priorities, sample_rows
from fairtwin._adaptation.self_check import warn_of_gap_left
from fairtwin._adaptation.siblings import SiblingScreen
from fairtwin._adaptation.support import Support, learn_support, outside
from fairtwin._adaptation.walk import People, Walk
from fairtwin._errors import Choice, FairtwinError, Phrase, listing, warn
from fairtwin._graph.conditioning import Step, plan_steps
from fairtwin._graph.plan import Plan
from fairtwin._limits import FIT_ROWS, MAX_ADAPTED_LEVELS, SMALL_GROUP
from fairtwin._options.option import as_list
from fairtwin._table.cells import as_cells
from fairtwin._table.frames import Frame, column_names
from fairtwin._table.kinds import learn_column
from fairtwin._table.schema import Schema, Values, find_groups, require_columns
from fairtwin._table.weights import checked_weights
from fairtwin.learners._conditional import FOLDS

_POOR_OVERLAP = 0.1
_MOST_NAMED = 20
_FEW_IDS = 50


def train(
    options: Options,
    frame: Frame,
    sample_weight: Any,
    *,
    held_out: bool,
    multipliers: np.ndarray | None = None,
) -> tuple[Fitted, People, dict[str, pa.DataType]]:
    """Return the fitted adaptation, the training rows with their folds, and their columns' types.

    `multipliers` are a bootstrap's random weights. Unlike survey weights, they cost no effective rows.
    """
    names = column_names(frame)
    if not len(frame):
        raise FairtwinError("The table has no rows to fit on.")
    weights = checked_weights(sample_weight, len(frame), frame)
    schema, values, types = learn_schema(options, frame, weights)
    _require_few_levels(schema, options.roles.adapted)
    counts = weights > 1e-12 * weights.max()
    counted = values if counts.all() else {name: column[counts] for name, column in values.items()}
    order = precedence(schema, counted)
    schema = replace(schema, columns={name: schema.columns[name] for name in order}, by_place=True)
    people = people_of(schema, frame, values, options.id_column)
    rows = _training_rows(schema, people, counts)
    # Neither the rows nor their folds depend on the seed, which only places people within ties.
    draws = uniforms(people.keys[rows], people.occurrences[rows], np.array([salt(0, "fold")], np.uint64))
    people.folds[rows] = (draws[0] * FOLDS).astype(np.int64)
    check_declared(options.roles.derived, options.orderings, schema, values, counts, frame)
    formulas = find_formulas(options.roles, schema, counted)
    roles = options.roles.reordered([*(name for name in order if name not in formulas), *formulas])
    steps = plan_steps(roles, SiblingScreen(roles, schema, counted) if options.joint else None)
    steps = [with_equals(step, schema, counted) for step in with_formulas(steps, roles, formulas)]
    mechanisms = [Mechanism(step, schema, options.nominal_order is not None) for step in steps]
    walk = Walk(schema, mechanisms, options.orderings, options.adapt_missing, options.seed)
    fit_mechanisms(walk, options, people, rows, weights, multipliers, held_out)
    if multipliers is None:
        warn_of_gap_left(walk, roles, people, rows, weights)
    sizes = np.bincount(people.groups + 1, minlength=len(schema.groups) + 1)[1:].tolist()
    ignored = {
        *options.variables,
        options.id_column,
        sample_weight if isinstance(sample_weight, str) else None,
    }
    plan = _plan(options, schema, steps, people, [name for name in names if name not in ignored])
    support = learn_support(schema, steps, values, counts & (people.groups == 0))
    _warn_of_limits(plan, schema, people.groups[rows], support, people)
    if options.id_column is not None:
        _warn_of_shared_ids(options.id_column, people.keys)
    return Fitted(walk, plan, sizes, support, options.id_column), people, types


def learn_schema(
    options: Options, frame: Frame, weights: np.ndarray
) -> tuple[Schema, Values, dict[str, pa.DataType]]:
    """Return the graph's columns and the groups, each column's values, and its type."""
    require_columns(options.variables, column_names(frame))
    roles = options.roles
    columns, values, types = {}, {}, {}
    for name in options.variables:
        codes, protected = as_list(options.missing_codes[name]), name in roles.protected
        cells = as_cells(frame[name], name, codes)
        columns[name], values[name] = learn_column(
            name, cells, options.kinds[name], codes, protected=protected
        )
        types[name] = cells.type
    groups = find_groups([columns[name] for name in roles.protected], values, options.baseline)
    schema = Schema(columns, roles.protected, roles.outcome, groups, options.pass_unknown)
    if options.nominal_order == "outcome":
        _order_by_outcome(schema, values, weights, roles.adapted)
    return schema, values, types


def _require_few_levels(schema: Schema, adapted: Sequence[str]) -> None:
    for name in adapted:
        if (levels := schema.columns[name].cardinality) > MAX_ADAPTED_LEVELS:
            raise FairtwinError(
                f"Column {name!r} has {levels:,} levels, and a column that twins change may have at most "
                f"{MAX_ADAPTED_LEVELS:,}.",
                Phrase("Pool its levels, or keep each person's own with {resolving}.", resolving=[name]),
            )


def _order_by_outcome(schema: Schema, values: Values, weights: np.ndarray, adapted: Sequence[str]) -> None:
    """Put each adapted nominal column's levels in the order of their mean outcome in the baseline."""
    assert schema.outcome is not None
    if schema.columns[schema.outcome].cardinality > 2:
        raise FairtwinError(
            Phrase(
                "{nominal_order} needs an ordered outcome, and {!r} is nominal.",
                schema.outcome,
                nominal_order=Choice("outcome"),
            ),
            Phrase("List its levels in kinds, or set {nominal_order}.", nominal_order=Choice("fixed")),
        )
    outcome, in_baseline = values[schema.outcome], schema.group_codes(values) == 0
    # A level that the baseline lacks is placed by the other groups.
    weights = np.where(in_baseline, weights, 1e-9 * weights)
    for name in adapted:
        column = schema.columns[name]
        if column.cardinality and column.levels is not None and name != schema.outcome:
            known = np.isfinite(outcome) & (values[name] >= 0)
            codes = values[name][known].astype(np.intp)
            totals = np.bincount(codes, weights[known] * outcome[known], column.cardinality)
            order = np.argsort(
                totals / (np.bincount(codes, weights[known], column.cardinality) + 1e-300), kind="stable"
            )
            schema.columns[name] = replace(column, levels=tuple(column.levels[code] for code in order))
            values[name] = np.r_[np.argsort(order), np.nan][
                np.nan_to_num(values[name], nan=-1).astype(np.intp)
            ]


def _training_rows(schema: Schema, people: People, counts: np.ndarray) -> np.ndarray:
    groups = people.groups
    rows = np.flatnonzero((groups >= 0) & counts)
    if not (groups[rows] == 0).any():
        raise FairtwinError("Every row of the baseline group has weight zero. Give some a positive weight.")
    if len(rows) > FIT_ROWS:
        numbers = (
            people.values[name][rows] for name, column in schema.columns.items() if column.levels is None
        )
        rows = rows[sample_rows(groups[rows], priorities(numbers, len(rows)), FIT_ROWS)]
    return rows


def _plan(
    options: Options, schema: Schema, steps: Sequence[Step], people: People, others: Sequence[str]
) -> Plan:
    roles, moving = options.roles, [step for step in steps if step.moves]
    notes = [f"Twins keep the ordering {ordering.text}." for ordering in options.orderings]
    for step in moving:
        if step.equals:
            notes.append(f"{step.variable} often equals {' or '.join(step.equals)}, and so do its twins.")
        if (size := schema.columns[step.variable].step) and not step.formula:
            notes.append(f"{step.variable} moves in whole steps of {size:,.15g}.")
    repeats = np.count_nonzero(people.occurrences)
    if repeats > 0.01 * len(people.keys) and moving:
        notes.append(
            f"{repeats:,} rows repeat an earlier row. Name an id column, so that each person's twin is "
            "the same in any table and when served alone."
        )
    kept = roles.kept | {
        name: "only an ordering uses it" for name in options.variables if name not in roles.order
    }
    baseline = schema.label(0)
    return Plan(
        protected=roles.protected,
        baseline=baseline if len(roles.protected) > 1 else (baseline,),
        outcome=roles.outcome,
        adapted=tuple(step.variable for step in moving),
        given={step.variable: step.inputs for step in moving},
        derived={step.variable: step.formula for step in moving if step.formula},
        kept=kept,
        resolving=roles.resolving,
        resolving_edges=tuple(sorted(roles.accepted)),
        descendants=roles.descendants,
        kinds={name: column.kind for name, column in schema.columns.items()},
        levels={name: column.levels for name, column in schema.columns.items() if column.levels is not None},
        outside=tuple(others),
        notes=tuple(notes),
    )


def _warn_of_shared_ids(name: str, keys: np.ndarray) -> None:
    if len(set(keys[: 20 * _FEW_IDS].tolist())) < _FEW_IDS:  # Spares real ids a pass over all rows.
        distinct = np.count_nonzero(occurrences(keys) == 0)
        if distinct < min(_FEW_IDS, len(keys) / 2):
            warn(
                f"The id column {name!r} has only {distinct} different values in {len(keys):,} rows. Rows "
                "with one id share their draws, which biases discrete twins. Name a column that identifies "
                "people, or none."
            )


def _warn_of_limits(
    plan: Plan, schema: Schema, fitted_groups: np.ndarray, support: Support, people: People
) -> None:
    sizes = np.bincount(fitted_groups, minlength=len(schema.groups)).tolist()
    if len(sizes) == 1:
        warn(f"Nothing will be adapted: every row is in the baseline group {schema.label(0)!r}.")
    elif not plan.descendants:
        warn(f"Nothing will be adapted: no edge in the graph leaves {listing(plan.protected)}.")
    elif not plan.adapted:
        warn(
            f"Nothing will be adapted: every descendant of {listing(plan.protected)} is resolving, or is "
            "reached only through resolving variables."
        )
    else:
        smallest = sorted(range(len(sizes)), key=sizes.__getitem__)
        small = [f"{schema.label(one)!r} ({sizes[one]})" for one in smallest if sizes[one] < SMALL_GROUP]
        if len(small) > _MOST_NAMED:
            small[_MOST_NAMED:] = [f"and {len(small) - _MOST_NAMED} more"]
        if small:
            warn(
                f"Small groups, with their rows: {', '.join(small)}. They borrow strength from the other "
                "groups, and their twins are less certain."
            )
        others = people.groups > 0
        for name, flags in outside(support, people.values).items():
            if (count := np.count_nonzero(flags & others)) > _POOR_OVERLAP * others.sum():
                warn(
                    f"In column {name!r}, {count:,} of the {others.sum():,} rows outside the baseline "
                    "group have few or no like rows in the baseline. Their twins borrow the wider group's "
                    "effect; outside_support flags them."
                )
