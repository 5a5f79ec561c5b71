"""`fairtwin init`: a first options file, guessed from the columns' names and marked as a guess."""

import json
import os
import shlex
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairtwin._atomic import atomic_path
from fairtwin._cli import console, guesses
from fairtwin._cli.arguments import Options
from fairtwin._cli.guesses import Column, describe, is_verdict, likely_groups, likely_ids, likely_outcomes
from fairtwin._cli.inputs import read_table
from fairtwin._cli.outputs import check
from fairtwin._errors import FairtwinError, listing
from fairtwin._files.table import Needs, Table
from fairtwin._options.shared import READING

_TIERS = (
    "The protected column, and what it cannot affect",
    "A person's history",
    "Their present position",
    "The outcome",
)
MOST_OFFERED = 6


def run(options: Options) -> None:
    out = options.out = options.out or Path("fairtwin.toml")
    if out.exists():
        raise FairtwinError(
            f"{out} exists, and may hold your edits. Remove it, or name another file with --out."
        )
    check(options)
    named = [*(options.protected or ()), *filter(None, [options.outcome])]
    with read_table(options.table, options, Needs(labels=named)) as table:
        if not table.rows:
            raise FairtwinError(f"{table.source.label} has no rows.")
        sample = next(table.chunks()).frame
        columns = [describe(name, sample[name], table) for name in table.names]
    text = "\n".join([*_opening(options, table, out), *_body(options, columns), ""])
    if str(out) == "-":
        console.show_file(text)
        return
    with atomic_path(out) as scratch:
        scratch.write_text(text, encoding="utf-8")
    file = shlex.quote(str(out))
    for role, given, found in (
        ("protected", options.protected, likely_groups),
        ("outcome", options.outcome, likely_outcomes),
    ):
        if not given:
            console.show(f"Candidates for --{role}, best first: {listing(found(columns)) or 'none'}.")
    console.show(
        f"Wrote {out}. Its roles and tiers are guesses from the columns' names: open it, follow its steps, "
        f"then\n  fairtwin plan --options {file}\n  fairtwin audit --options {file}"
    )


def _opening(options: Options, table: Table, out: Path) -> Iterator[str]:
    yield "# Options for fairtwin. Work through the steps; a line that starts with # is switched off."
    yield "# Roles and tiers were guessed from the columns' names. The results are only as good as they are."
    yield "# Where a message names a flag, such as --missing-codes, its key here is missing_codes."
    yield ""
    piped = str(options.table) == "-"
    yield f"table = {_toml('-' if piped else Path(os.path.relpath(options.table, out.parent)).as_posix())}"
    stated = {option.name: getattr(options, option.name) for option in READING}
    stated["sheet"] = table.source.sheet
    yield from (f"{name} = {_toml(value)}" for name, value in stated.items() if value is not None)


def _body(options: Options, columns: list[Column]) -> Iterator[str]:
    by_name = {column.name: column for column in columns}
    protected = options.protected or likely_groups(columns)[:1]
    outcome = options.outcome or next(
        (name for name in likely_outcomes(columns) if name not in protected), None
    )
    roles, groups = {*protected, outcome}, [by_name[name] for name in protected]
    ids = likely_ids([column for column in columns if column.name not in roles], columns[0])
    scores = [c.name for c in columns if c.is_score and c.name not in roles]
    tiers, reasons = guesses.likely_tiers(columns, protected, outcome, ids, scored=bool(scores))
    middle = [column for column in columns if column.name in (*tiers[1], *tiers[2])]

    yield from _role_lines(options, columns, groups, outcome, ids)
    yield _comment(
        "3. Put the columns in the order in which they come about. A column may affect those of later tiers, "
        "never those of earlier ones. Everything after the protected column's tier can differ in a twin. "
        "Remove columns that follow from the outcome, such as a bonus. The outcome goes alone in the last "
        "tier."
    )
    yield "tiers = ["
    yield from (
        f"    {_toml(names)},  # {meaning}" for meaning, names in zip(_TIERS, tiers, strict=True) if names
    )
    yield "]"
    yield from (
        f"# Left out, because {why}: {_toml(name)}" for name, why in reasons.items() if name not in ids[:1]
    )
    yield _comment(
        "4. Which differences do you accept? A resolving column keeps its values, and the part of the gap "
        "that it explains is accepted. Listing a grade means that you take grading to be even-handed."
    )
    yield f"resolving = []  # Choose from {_toml([column.name for column in middle])}"
    yield "\n# Text that stands for a missing value: a list for all columns, or one for each."
    coded = [c for c in columns if c.name not in reasons and (c.stray or "").lower() in guesses.MISSING]
    codes = [f"{_toml(column.name)} = {_toml([column.stray])}" for column in coded]
    yield f"missing_codes = {{ {', '.join(codes)} }}" if codes else '# missing_codes = ["n/a"]'
    yield "\n# 5. Does any text have an order? Switch on its line, and put the levels from lowest to highest."
    yield "[kinds]"
    if outcome and is_verdict(by_name[outcome]):
        yield f'{_toml(outcome)} = "nominal"'
    for column in middle:
        if column.text and len(column.levels) > 2:
            yield f"# {_toml(column.name)} = {_toml(sorted(column.levels))}"
    yield from _command_lines(columns, by_name.get(outcome or ""), scores)


def _role_lines(
    options: Options, columns: list[Column], protected: list[Column], outcome: str | None, ids: list[str]
) -> Iterator[str]:
    yield _comment(
        "1. Which column holds the groups, and which group is the baseline? Each person is compared with a "
        "twin in the baseline group. Switch on exactly one baseline line. For another protected column or "
        "outcome, run init again with --protected or --outcome, so that the tiers fit."
    )
    names = [column.name for column in protected]
    yield (
        f"protected = {_toml(names[0] if len(names) == 1 else names)}" if names else '# protected = "COLUMN"'
    )
    if not options.protected:
        few = [column.name for column in columns if 1 < len(column.levels) <= MOST_OFFERED]
        yield from _offer(likely_groups(columns)[1:] if names else few)
    if options.baseline:
        yield f"baseline = {_toml(options.baseline[0] if len(options.baseline) == 1 else options.baseline)}"
    elif len(protected) == 1 and protected[0].levels:
        yield from (f"# baseline = {_toml(level)}" for level in protected[0].levels)
    else:
        yield f"# baseline = {_toml(['LEVEL'] * len(names) if len(names) > 1 else 'LEVEL')}"
    yield "\n# 2. Which column is the outcome, and which identifies a person?"
    yield f"outcome = {_toml(outcome)}" if outcome else '# outcome = "COLUMN"'
    if not options.outcome:
        plausible = [
            c.name for c in reversed(columns) if not c.unusable and (not c.text or len(c.levels) == 2)
        ]
        yield from _offer(
            [n for n in likely_outcomes(columns) or plausible if n not in (outcome, *names, *ids)]
        )
    yield f"id_column = {_toml(ids[0])}" if ids else '# id_column = "COLUMN"'
    yield from _offer(ids[1:])


def _offer(names: list[str]) -> Iterator[str]:
    if names:
        yield f"#    Other candidates: {_toml(names[:MOST_OFFERED])}"


def _command_lines(columns: list[Column], outcome: Column | None, scores: list[str]) -> Iterator[str]:
    yield '\n[audit]\nout = "report.html"'
    if outcome and (len(outcome.levels) == 2 or is_verdict(outcome)):
        yield "# Which outcome do people want? Switch on one line."
        yield from (f"# favourable = {_toml(level)}" for level in outcome.levels)
    else:
        units = [column.name for column in columns if column.named(guesses.UNITS)]
        yield "# Totals the cost of raising everyone who is below their twin, by this column."
        yield f"unit = {_toml(units[0])}" if units and outcome else '# unit = "COLUMN"'
    if scores:
        yield "\n# The model to audit: its scores, the end that people want, and where the decision changes."
        yield f'scores = {_toml(scores[0])}\n# favourable_scores = "high"\n# threshold = 0.5'
        yield "# To learn whose decision would change, have the twins scored. Audit with the first of these"
        yield "# lines switched on, and again with the second instead once the scores are back."
        yield '# export_twins = "for-vendor.csv"\n# twin_scores = "from-vendor.csv"'
    yield '\n[adapt]\nout = "twins.csv"'


def _comment(text: str) -> str:
    return "\n" + textwrap.fill(text, 100, initial_indent="# ", subsequent_indent="#    ")


def _toml(value: Any) -> str:
    """Write text, a number or a list on one line. JSON's escapes are TOML's, but for DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
