"""From options to an open table and the adapter that goes with it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import fairtwin
from fairtwin._adaptation.adapter import Adapter, fitted_of, read_adapter
from fairtwin._adaptation.options import Options as Settings
from fairtwin._cli.arguments import Options
from fairtwin._cli.inputs import arguments_for, needs_of, read_table, typed_group
from fairtwin._errors import FairtwinError, listing, suggestion
from fairtwin._files.table import Needs, Table
from fairtwin._graph.graph import CausalGraph
from fairtwin._options.option import as_list, require_named


class Analysis(NamedTuple):
    table: Table
    adapter: Any  # A FairAdapter, or a plain Adapter. Fitted only if it was saved.
    weights: str | None

    def target(self, levels: list[str] | None) -> Any:
        """Return the group that --to names. Before a fit, its levels are looked for in the table."""
        if levels is None:
            return None
        protected = as_list(self.adapter.protected)
        group = typed_group(self.table, protected, levels, "--to")
        if not hasattr(self.adapter, "plan_"):
            for name, level in zip(protected, levels, strict=True):
                if name not in (self.adapter.cuts or ()):
                    _require_level(self.table, name, self.table.level(name, level))
        return group

    def gaps(self, rows: Any, twins: Any) -> Any:
        """Return the adapter's summary, with dates and times in the unit that people read."""
        summary = self.adapter.summary(rows, twins, sample_weight=self.weights)
        for row, name in enumerate(summary["column"]):
            unit, seconds = fitted_of(self.adapter).schema.columns[name].time_unit
            if unit and summary.loc[row, "measure"] == "mean":
                summary.loc[row, ["gap_before", "gap_after"]] /= seconds
                summary.loc[row, "measure"] = f"mean, in {unit}"
        return summary

    @property
    def outside(self) -> list[str]:
        """The columns that twins keep, because the graph lacks them."""
        known = {*self.adapter.plan_.kinds, self.adapter.id_column, self.weights}
        return [name for name in self.table.names if self.table.repeats.get(name, name) not in known]


def _require_level(table: Table, name: str, level: Any) -> None:
    seen: dict[Any, None] = {}
    for chunk in table.chunks():
        seen |= dict.fromkeys(chunk.frame[name].drop_null().unique().to_pylist())
        if level in seen:
            return
    raise FairtwinError(
        f"--to {level!r} is not a level of {name!r}, whose levels are {listing(seen) or 'none'}."
        f"{suggestion(level, seen)}"
    )


@contextmanager
def open_analysis(
    options: Options, used: Collection[str] = (), *, plain: bool = False, scores: str | None = None
) -> Iterator[Analysis]:
    """Open the table, with the command's own `used` columns.

    A `plain` adapter makes the same twins, and spares the import of scikit-learn.
    """
    kind = Adapter if plain else fairtwin.FairAdapter
    adapter, needs = (_saved if options.adapter else _new)(options, kind, used)
    # Ids are expected to repeat where the user has said that rows come in clusters.
    needs = replace(needs, key=None if options.cluster else adapter.id_column)
    # The adapter knows the missing codes of its own columns only.
    needs = replace(needs, blanked=[name for name in (scores, options.sample_weight) if name])
    with read_table(options.table, options, needs) as table:
        require_named(filter(None, options.missing_codes or ()), table.names)
        if not options.adapter:
            variables = Settings(adapter.get_params(deep=False)).variables
            typed = arguments_for(kind, options, table, variables)
            vars(adapter).update(
                {name: typed[name] for name in ("baseline", "kinds", "missing_codes") if name in typed}
            )
        options.protected = as_list(adapter.protected)
        yield Analysis(table, adapter, options.sample_weight)


def _new(options: Options, kind: type[Adapter], used: Collection[str]) -> tuple[Adapter, Needs]:
    """The adapter's own checks come before a long read."""
    if options.graph is None and options.tiers is None:
        raise FairtwinError(
            "Give either --graph or --tiers, to say which columns cause which. If you have neither, "
            "'fairtwin init TABLE' writes a file to start from."
        )
    graph = CausalGraph(options.graph) if options.tiers is None else CausalGraph.from_tiers(options.tiers)
    settings: dict[str, Any] = {
        name: getattr(options, name, None) for name in Adapter.__dataclass_fields__
    } | {
        "graph": graph,
        "protected": options.protected[0] if len(options.protected) == 1 else options.protected,
        "learner": options.learner and _learner(options.learner, graph),
        "missing_codes": None,  # They are set once the table is open, in its own types.
        "random_state": options.seed,
    }
    adapter = kind(**{name: value for name, value in settings.items() if value is not None})
    return adapter, needs_of(options, [*Settings(adapter.get_params(deep=False)).variables, *used])


def _learner(chosen: dict[str | None, list[str]], graph: CausalGraph) -> Any:
    if any(len(names) != 1 for names in chosen.values()):
        raise FairtwinError("Give --learner one name for all columns, and at most one for each column.")
    by_column = {column: names[0] for column, names in chosen.items()}
    general = by_column.pop(None, None)
    if general is None:
        return by_column
    return dict.fromkeys(graph.variables, general) | by_column if by_column else general


def _saved(options: Options, kind: type[Adapter], used: Collection[str]) -> tuple[Adapter, Needs]:
    if options.graph or options.tiers:
        raise FairtwinError(
            "A saved adapter has its own graph and roles. Give --adapter or a graph, not both."
        )
    with options.adapter.open("rb") as file:
        adapter = read_adapter(file, str(options.adapter), kind)
    if options.n_jobs is not None:
        adapter.n_jobs = options.n_jobs
    plan, codes, columns = adapter.plan_, adapter.missing_codes, fitted_of(adapter).schema.columns
    needs = needs_of(options, [*plan.kinds, *used])
    by_column = codes if isinstance(codes, Mapping) else {None: codes}
    return adapter, Needs(
        used=needs.used,
        labels=[*as_list(adapter.id_column), *needs.labels],
        optional=as_list(plan.outcome),
        model_times={name: column.time_type for name, column in columns.items() if column.time_type},
        model_levels={name: None if columns[name].cuts else plan.levels.get(name) for name in plan.kinds},
        missing_codes={name: as_list(found) for name, found in by_column.items() if found is not None}
        | {name: found for name, found in needs.missing_codes.items() if name not in plan.kinds and name},
    )
