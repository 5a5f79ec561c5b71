"""Find the columns that are worked out from others, and those that often equal another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from fairtwin._adaptation.relations import tolerance
from fairtwin._errors import warn
from fairtwin._graph.conditioning import Step
from fairtwin._graph.formula import Formula, quoted
from fairtwin._graph.roles import Roles
from fairtwin._limits import MAX_FORMULA_CHARACTERS
from fairtwin._table.schema import Schema, Values

_SCREENED_ROWS = 2000
_STRAYS = 0.01  # The share of rows that may break a formula, as mistyped ones do. One row always may.
_FEWEST_ROWS = 10  # On each side of a threshold, or equal to another column.
_FEW_VALUES = (
    16  # A column with no more may be bands of another. Its equal values are the learner's to model.
)
_MOST_PAIRED = 60  # Among more numeric columns, only formulas of sums and of one column are sought.
_MOST_EQUALS = 3


def find_formulas(roles: Roles, schema: Schema, values: Values) -> dict[str, Formula]:
    """Return the formula of each variable that is a sum, product, ratio or threshold of others, in order.

    Where the graph leaves a choice, the derived column is the one that would take most digits to write down.
    A limit in round thousands is thus no sum of two odd amounts: one of those is the limit less the other.
    """
    step = len(values[roles.protected[0]]) // _SCREENED_ROWS + 1
    sample = {
        name: values[name][::step]
        for name, column in schema.columns.items()
        if (column.numeric or column.discrete) and not column.cardinality and column.low < column.high
        if name not in roles.protected and name not in roles.derived
    }
    ordered = {name: np.sort(column[np.isfinite(column)]) for name, column in sample.items()}
    few = {name for name, column in ordered.items() if np.count_nonzero(np.diff(column)) < _FEW_VALUES}
    digits = {name: _digits(ordered.get(name, np.zeros(0))) for name in schema.columns}
    order = [name for name in roles.reordered(sorted(digits, key=digits.__getitem__)).order if name in sample]
    numeric = [name for name in order if schema.computable(name)]
    found: dict[str, Formula] = {}

    def uses(name: str, other: str) -> bool:
        """Tell whether a variable comes from another, by the graph or by the formulas so far."""
        causes = roles.ancestors[name] | {name}
        return other in causes or any(
            uses(one, other) for cause in causes & found.keys() for one in found[cause].columns
        )

    def consider(name: str, text: str, within: float) -> None:
        if name in found or name not in roles.descendants or len(text) > MAX_FORMULA_CHARACTERS:
            return
        formula = Formula(text)
        if roles.outcome not in formula.columns and not any(uses(one, name) for one in formula.columns):
            errors = np.abs(formula(values) - values[name])
            if np.count_nonzero(errors > within) <= max(
                _STRAYS * np.isfinite(errors).sum(), len(errors) > 50
            ):
                found[name] = formula

    for name, text, within in _sums(numeric, sample):
        consider(name, text, within)
    many = [name for name in numeric if name not in few and name not in found]
    many.sort(key=lambda name: not schema.columns[name].grid[0])  # What was never rounded was worked out.
    for name, text in _ratios(many, sample):
        consider(name, text, tolerance(schema.columns[name]))
    for name in order:
        if name in few and name in roles.descendants:
            before = [one for one in numeric if one != name and name not in roles.ancestors[one]]
            for text in _thresholds(sample[name], {one: sample[one] for one in before}, few):
                consider(name, text, 0.0)
    return {name: found[name] for name in sorted(found, key=lambda one: sum(uses(one, n) for n in found))}


def _digits(ordered: np.ndarray) -> float:
    """Estimate the entropy of sorted values by their spacings. One in a heap takes next to nothing."""
    gaps = ordered[_FEWEST_ROWS:] - ordered[:-_FEWEST_ROWS]
    return round(float(np.log(np.maximum(gaps * len(ordered), 1e-9)).mean()), 6) if len(gaps) else 0.0


def _sums(names: Sequence[str], sample: Values) -> Iterator[tuple[str, str, float]]:
    """Yield each column that is linear in those before it, with a formula and its tolerance."""
    names, finite = list(names), {name: np.isfinite(sample[name]) for name in names}
    # Columns with the most gaps leave the search until enough complete rows remain.
    for name in sorted(names, key=lambda name: finite[name].sum()):
        if np.logical_and.reduce([finite[other] for other in names]).sum() >= len(names) + 20:
            break
        names.remove(name)
    if len(names) < 2:
        return
    table = np.stack([sample[name] for name in names], axis=1)
    table = table[np.isfinite(table).all(axis=1)]
    parts = min(len(table) // (len(names) + 20), 3)  # A mistyped cell spoils only one of them.
    for part in (table[start::parts] for start in range(parts)):
        means, spreads = part.mean(axis=0), part.std(axis=0) + 1e-300
        scaled, basis, independent = (part - means) / spreads, np.zeros(part.shape[::-1]), list[int]()
        for at, column in enumerate(scaled.T):
            residual = column - (basis @ column) @ basis
            if (size := np.linalg.norm(residual)) > 1e-5 * np.sqrt(len(part)):
                basis[len(independent)] = residual / size
                independent.append(at)
            elif column.any():
                effects = np.linalg.lstsq(scaled[:, independent], column)[0]
                used = np.array(independent)[np.abs(effects) > 1e-5]
                exact = effects[np.abs(effects) > 1e-5] * spreads[at] / spreads[used]
                # Round numbers read better, and keep whole numbers whole. Two tries allow for float32.
                for digits, within in ((4, 1e-10), (12, 1e-10), (4, 1e-5), (12, 1e-5)):
                    slopes = np.array([float(f"{slope:.{digits}g}") for slope in exact])
                    constant = round(
                        float(means[at] - slopes @ means[used]), digits - int(np.log10(spreads[at]))
                    )
                    terms = [(slope, quoted(names[j])) for j, slope in zip(used, slopes, strict=True)]
                    yield (
                        names[at],
                        _written(sorted(terms, key=lambda term: term[0] < 0), constant),
                        within * spreads[at],
                    )


def _written(terms: Sequence[tuple[float, str]], constant: float) -> str:
    parts = [
        f"{'+-'[bool(size < 0)]} {f'{abs(size):.12g} * ' * bool(abs(size) != 1)}{term}"
        for size, term in terms
    ]
    parts += [f"{'+-'[bool(constant < 0)]} {abs(constant):.15g}"] * bool(constant)
    return " ".join(parts).removeprefix("+ ")


def _ratios(names: Sequence[str], sample: Values) -> Iterator[tuple[str, str]]:
    """Yield each way to solve for three columns of which one is a round multiple of the others' product.

    The first to pass is taken. Rounding lets only the column that was worked out pass its tolerance.
    """
    if not 3 <= len(names) <= _MOST_PAIRED:
        return
    with np.errstate(all="ignore"):
        logs = np.log(np.abs(np.array([sample[name][:: len(sample[name]) // 100 + 1] for name in names])))
        left, right = np.array(list(combinations(range(len(names)), 2))).T
        for whole, column in enumerate(logs):
            excess = column - logs[left] - logs[right]
            steps = np.abs(np.diff(excess, axis=1))
            steady = (steps < 0.01).sum(axis=1) >= np.maximum(
                0.8 * np.isfinite(steps).sum(axis=1), _FEWEST_ROWS
            )
            for at in np.flatnonzero(steady & (left != whole) & (right != whole)):
                factor = float(np.exp(np.median(excess[at][np.isfinite(excess[at])])))
                a, b, c = names[left[at]], names[right[at]], names[whole]
                ways = {c: (factor, a, "*", b), a: (1 / factor, c, "/", b), b: (1 / factor, c, "/", a)}
                for name in sorted(ways, key=names.index, reverse=True):
                    size, first, sign, second = ways[name]
                    yield (
                        name,
                        _written([(float(f"{size:.3g}"), f"{quoted(first)} {sign} {quoted(second)}")], 0),
                    )


def _thresholds(bands: np.ndarray, inputs: Values, few: set[str]) -> Iterator[str]:
    """Yield formulas that make a few values of one input's stretches, or two by comparing two inputs."""
    levels, counts = np.unique(bands[np.isfinite(bands)], return_counts=True)
    if len(levels) < 2 or counts.min() < _FEWEST_ROWS or not inputs:
        return
    names, table = list(inputs), np.array(list(inputs.values()))
    sides = [np.sort(table[:, bands == level], axis=1) for level in levels]  # Missing cells come last.
    rows, known = np.arange(len(names)), [np.isfinite(side).sum(axis=1) for side in sides]
    # Each band's ends, without its one outermost row.
    lows = np.array([side[:, 1] for side in sides])
    highs = np.array([side[rows, np.maximum(count - 2, 0)] for side, count in zip(sides, known, strict=True)])
    for turn in (1, -1):
        below, above, steps = highs[::turn][:-1], lows[::turn][1:], np.diff(levels[::turn])
        for at in np.flatnonzero((below < above).all(axis=0) & (np.min(known, axis=0) >= _FEWEST_ROWS)):
            if len(np.unique(table[at][np.isfinite(table[at])])) > len(levels):
                gaps = zip(levels[::turn], below[:, at], above[:, at], strict=False)
                tests = [
                    f"({quoted(names[at])} {_border(table[at], bands == level, *gap)})"
                    for level, *gap in gaps
                ]
                text = _written(list(zip(steps, tests, strict=True)), float(levels[::turn][0]))
                yield text[1:-1] if text == tests[0] else text
    if len(levels) == 2 and len(many := [at for at in rows if names[at] not in few]) <= _MOST_PAIRED:
        some, upper = (
            table[many][:, np.isfinite(bands)][:, :200],
            bands[np.isfinite(bands)][:200] == levels[1],
        )
        for sign, holds in ((">", some[:, None] > some), (">=", some[:, None] >= some)):
            wrong = (holds != upper) & np.isfinite(some[:, None] + some)
            for a, b in np.argwhere(
                (wrong.sum(axis=2) < min(2, upper.sum(), (~upper).sum())) & holds.any(axis=2)
            ):
                test = f"{quoted(names[many[a]])} {sign} {quoted(names[many[b]])}"
                yield (
                    test
                    if levels.tolist() == [0, 1]
                    else _written([(np.ptp(levels), f"({test})")], levels[0])
                )


def _border(column: np.ndarray, lower: np.ndarray, low: float, high: float) -> str:
    """Return the comparison with the roundest number that parts the `lower` rows from those just above."""
    low = column[lower & (column < high)].max()
    high = column[column > low].min()
    for digits in range(-15, 16):
        if low <= (border := round(float(low + high) / 2, digits)) <= high:
            break
    return f"{'>=' if border == high else '>'} {border + 0.0:.15g}"


def with_formulas(steps: Sequence[Step], roles: Roles, formulas: Mapping[str, Formula]) -> list[Step]:
    """Make each variable that has a formula derived, right after its inputs."""
    ranked = {name for step in steps for name in step.ranks}
    result: list[Step] = []
    for step in steps:
        formula = formulas.get(step.variable)
        accepted = any(child == step.variable for _, child in roles.accepted)
        if formula and step.moves and not step.formula and not accepted and step.variable not in ranked:
            twins = tuple(name for name in formula.columns if name in roles.changed)
            observed = tuple(name for name in formula.columns if name not in twins)
            step = Step(step.variable, twins, observed, formula=formula.text)
        ready = [index + 1 for index, earlier in enumerate(result) if earlier.variable in step.twins]
        result.insert(max(ready, default=0) if step.formula else len(result), step)
    recomputed = {step.variable for step in result if step.formula}
    for name, formula in formulas.items():
        if name not in recomputed and roles.changed.intersection((name, *formula.columns)):
            warn(
                f"In the data, {quoted(name)} = {formula.text}. Twins may break this, because a resolving "
                f"variable or edge keeps {name!r} from following the others. Review what is resolving."
            )
    return result


def with_equals(step: Step, schema: Schema, values: Values) -> Step:
    """Note the inputs that a variable equals in many rows, far more often than it comes close to them."""
    column, own = schema.columns[step.variable], values[step.variable]
    if step.formula or not step.moves or column.discrete:
        return step
    counts = {}
    for name in (*step.twins, *step.observed):
        other = values[name]
        count = 0 if schema.columns[name].discrete else np.count_nonzero((own == other) & (own != 0))
        if count < max(_FEWEST_ROWS, _STRAYS * len(own)):
            continue
        seen, rows = np.unique(own[np.isfinite(own) & (own != 0)], return_counts=True)
        others, their_rows = np.unique(other, return_counts=True)
        by_chance = rows[np.isin(seen, others)] @ their_rows[np.isin(others, seen)] / len(own)
        if len(seen) > _FEW_VALUES and count > 3 * by_chance:
            at = np.minimum(np.searchsorted(seen, own), len(seen) - 2)
            if count > 3 * np.count_nonzero((other == seen[at + 1]) | (other == seen[at - 1])):
                counts[name] = count
    chosen = sorted(counts, key=lambda name: (-counts[name], schema.tags[name]))
    return replace(step, equals=tuple(chosen[:_MOST_EQUALS]))
