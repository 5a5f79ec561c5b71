"""Every job and its options.

An entry here makes a flag and a key in the options file. It checks the argument of the same name in the job's
function, and the command passes it on. With a label it also gets a control in the app, where the sections of
`questions` are open, and those of `flags` are folded.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fairtwin._options import shared
from fairtwin._options.option import Option

Sections = dict[str, tuple[Option, ...]]


@dataclass(frozen=True)
class Command:
    summary: str
    arguments: tuple[Option, ...]
    flags: Sections
    questions: Sections = field(default_factory=dict)

    @property
    def sections(self) -> Sections:
        return self.questions | self.flags

    @property
    def options(self) -> dict[str, Option]:
        return {option.name: option for option in self}

    def __iter__(self) -> Iterator[Option]:
        return (option for section in (self.arguments, *self.sections.values()) for option in section)


WHO, MORE = "Who is compared?", "More settings"
_GROUPS = (shared.PROTECTED, shared.BASELINE)
_READING = {"Reading the table": shared.READING}
_FITTING = {"The causal graph": shared.GRAPH, "Values and method": shared.METHOD, **_READING}
_WHO = (shared.PROTECTED, shared.CUTS, shared.BASELINE, shared.UNKNOWN_GROUPS)
_ROLES = (*_WHO, shared.OUTCOME, shared.ID, shared.WEIGHTS)
_TWINS = (
    Option(
        "out",
        "output",
        "the twins: .csv, .tsv, .csv.gz, .parquet, .xlsx, or - for standard output",
        table=True,
        file="twins.csv",
        pipe=True,
    ),
    Option("to", "group", "adapt to this group instead of the baseline"),
    Option(
        "scheduler",
        "text",
        "work on this Dask cluster; TABLE and --out are Parquet folders",
        metavar="ADDRESS",
    ),
    shared.OPTIONS,
)


def _numbers(name: str, form: str, help: str, label: str, *words: str, **more: Any) -> Option:
    return Option(name, form, help, label, least=0, holds="numbers", words=words, **more)


def _share(name: str, help: str, label: str, most: float, **more: Any) -> Option:
    return Option(name, "number", help, label, least=0, most=most, share=True, **more)


_LAWS = {"eu": "The EU’s directive", "uk": "The UK’s regulations"}
_PERIODS = {
    name: name.replace("_", " ").capitalize() for name in ("year", "month", "four_weeks", "fortnight", "week")
}
PLAN = (
    Option(
        "budget", "number", "the most to spend, in the unit of pay (default: no limit)", "Budget", least=0
    ),
    _share("cap", "the largest raise, as a share of pay: 0.1 is 10%", "Largest raise", 1),
    Option("target", "number", "only bring each category under this gap, in %", "Target", least=0, most=100),
    Option("exclude", "either", "an id or a category that gets no raise", "Leave out"),
    _numbers("band_top", "column", "the most basic pay that a raise may reach", "Top of the band"),
    Option("smallest_raise", "number", "drop any raise below this amount", "Smallest raise", least=0),
    Option("round_to", "number", "round raises down to a multiple of this", "Round to", least=0.01),
    _share("employer_costs", "what the employer pays on top of a raise: 0.25 is 25%", "Employer’s costs", 2),
    Option("years", "integer", "pay raises in so many equal stages", "Years", least=1, most=10),
    Option("justifications", "by_column", "why a gap is fair", "Justifications", metavar="CATEGORY=TEXT"),
    Option("edited", "input", "a list of raises that you have changed", "Edited list"),
    _numbers("set_raises", "by_column", "one person's raise, past any limit", "By hand", metavar="ID=AMOUNT"),
)
PAY = Command(
    "From a payroll to the statutory pay gaps, what lies behind them, and a list of raises.",
    (shared.TABLE,),
    questions={
        WHO: _GROUPS,
        "Are the figures for a law?": (
            Option("law", "text", "whose definitions the gaps follow", "Law", choices=_LAWS),
            Option("period", "text", "what basic pay covers (default: year)", "Pay period", choices=_PERIODS),
        ),
        "What are they paid?": (
            _numbers("pay", "column", "basic pay, for one period for all", "Basic pay", required=True),
            _numbers("variable_pay", "columns", "any other pay for that period", "Variable pay", "variable"),
            _numbers("hours", "column", "to compare hourly pay", "Hours worked", "hours"),
            _numbers("fte", "column", "for rows with no hours: 0.5 is half", "Share of full time", "fte"),
            Option("full_time_hours", "number", "turns an FTE into hours", "Hours at full time", least=1),
        ),
        "What may rightly make pay differ?": (
            Option(
                "category",
                "column",
                "who does the same work, or work of equal value: often the grade",
                "Category of work",
                words=("grade", "band", "rank", "level", "title", "position", "role", "job"),
            ),
            Option(
                "factors",
                "columns",
                "the part of a gap that these explain is accepted",
                "Other accepted reasons",
                words=("tenure", "seniority", "service", "experience"),
            ),
        ),
        MORE: (
            shared.ID,
            shared.HIDE_BELOW,
            shared.TITLE,
            Option("previous", "input", "last year's payroll, with the same columns", "Last year’s table"),
        ),
    },
    flags={
        "Allowances, bonus and leave": (
            _numbers("allowances", "columns", "such as shift premiums", "Allowances", "allowance", "car"),
            _numbers("overtime", "columns", "pay for overtime", "Overtime pay", "overtime"),
            _numbers("bonus", "columns", "the bonus of twelve months", "Bonus", "bonus", "commission"),
            _numbers(
                "period_bonus",
                "by_column",
                "UK: bonus paid in the period, and the months it is for",
                "Bonus in the period",
                metavar="COLUMN=MONTHS",
                needs=("period",),
                keys="columns",
            ),
            _numbers("overtime_hours", "column", "if hours include them", "Overtime hours", needs=("hours",)),
            _numbers("months", "column", "for how many months of the year", "Months paid", "months"),
            Option("leave", "column", "yes if leave has reduced the pay", "On leave", words=("leave",)),
        ),
        "Employers and currencies": (
            Option("entity", "column", "gets figures of its own", "Employer", words=("entity", "company")),
            Option(
                "across_entities",
                "switch",
                "compare people across them",
                "Across employers",
                needs=("entity",),
            ),
            Option("currency", "column", "each row's currency", "Currency", words=("currency",)),
            _numbers(
                "rates",
                "by_column",
                "what one unit of each currency is worth in a common one",
                "Rates",
                metavar="CURRENCY=RATE",
                needs=("currency",),
                about=("currency",),
                keys="levels",
            ),
        ),
        "Categories of equal value": (
            Option("job", "column", "in place of a category", "Job", rival="category", needs=("job_points",)),
            Option("job_points", "input", "a table of each job's points", "Jobs’ points", needs=("job",)),
            _numbers(
                "job_weights",
                "by_column",
                "how much each column of points counts (default: all alike)",
                "Weights",
                needs=("job",),
                about=("job_points",),
                keys="columns",
            ),
            Option(
                "job_bands",
                "integer",
                "how many categories (default 6)",
                "Bands",
                least=1,
                most=100,
                nullable=False,
            ),
        ),
        "Files": (
            shared.PAGE,
            Option(
                "excel", "output", "every table, with the small groups too", "Workbook", file="workbook.xlsx"
            ),
            Option(
                "raises",
                "output",
                "each person's raise and why; confidential",
                "Raises",
                file="raises.xlsx",
                table=True,
            ),
            Option(
                "cases",
                "output",
                "people far below their colleagues; confidential",
                "Cases",
                file="cases.xlsx",
                table=True,
            ),
            Option(
                "assessment", "output", "a draft of the EU's joint assessment: .docx or .html", "Assessment"
            ),
            Option(
                "letters",
                "output",
                "each worker's pay information, in a new folder",
                "Letters",
                metavar="FOLDER",
            ),
            shared.JSON,
            shared.OPTIONS,
        ),
        "Raises and offers": (*PLAN, Option("offer", "by_column", "a new hire's category and each factor")),
        "Values": (shared.KINDS, shared.MISSING_CODES),
        **_READING,
    },
)

IMPACT = Command(
    "Tabulate selection rates and impact ratios, as for New York's Local Law 144. Needs no graph.",
    (shared.TABLE,),
    questions={
        WHO: (
            Option(
                "groups",
                "columns",
                "such as sex and race; each gets a table, as does each combination",
                "Groups",
                metavar="COLUMN...",
                required=True,
                holds="levels",
                rival="probabilities",
            ),
            shared.CUTS,
        ),
        "Who was selected?": (
            Option(
                "selected",
                "column",
                "who was hired or approved",
                "Decision",
                holds="levels",
                rival="scores",
                required=True,
            ),
            Option(
                "scores",
                "column",
                "or the score that a tool gave",
                "Score",
                holds="numbers",
                rival="selected",
            ),
            shared.FAVOURABLE,
            shared.THRESHOLD.but(needs=("scores",)),
            Option(
                "blank_decisions",
                "text",
                "for a column with only one value beside them",
                "Empty decisions",
                choices={"opposite": "Are the other decision", "undecided": "Are still open"},
                needs=("selected",),
                about=("selected",),
            ),
        ),
    },
    flags={
        "Groups that are only inferred": (
            Option(
                "probabilities",
                "columns",
                "in place of groups, a column for each, with a person's chance of being in it",
                "Probabilities of the groups",
                metavar="COLUMN...",
                holds="numbers",
                rival="groups",
            ),
        ),
        "Small categories": (
            _share(
                "min_share",
                "a share of the people below which a category is never the reference: 0.02 is 2%",
                "Set aside below",
                0.5,
                nullable=False,
            ),
            Option("min_share_reason", "text", "why such categories are set aside, for the page", "Reason"),
            shared.HIDE_BELOW,
        ),
        MORE: (shared.CLUSTER, shared.WEIGHTS, shared.TITLE, shared.MISSING_CODES),
        "Files": (shared.PAGE, shared.JSON, shared.OPTIONS),
        **_READING,
    },
)

_DECIDED = ("model", "scores")
THRESHOLDS = (
    Option("max_gap", "number", "largest gap between groups in selection rate, or else in outcome", least=0),
    Option("max_gap_after", "number", "the same gap among the twins", least=0),
    Option("max_leak", "number", "how well the twins may still reveal the group", least=0),
    Option(
        "max_flips",
        "number",
        "share whose twin may get another decision",
        least=0,
        needs=("model", "twin_scores"),
    ),
    Option("min_impact_ratio", "number", "lowest impact ratio of any group", least=0, needs=_DECIDED),
)
AUDIT = Command(
    "Measure what the protected attribute does to an outcome or a model, and write a report.",
    (shared.TABLE,),
    questions={
        WHO: _WHO,
        "What is audited?": (
            shared.OUTCOME,
            Option(
                "scores",
                "input",
                "a tool's scores or decisions, beside the outcome or in its place",
                "Score",
                metavar="COLUMN_OR_FILE",
                rival="model",
                control="column",
            ),
            shared.FAVOURABLE,
            Option(
                "favourable_scores",
                "text",
                "the scores that a person would hope for",
                "The good scores",
                choices=shared.SIDES,
                needs=_DECIDED,
                about=("scores",),
            ),
            shared.THRESHOLD.but(needs=_DECIDED),
        ),
        MORE: (
            shared.ID,
            shared.CLUSTER,
            Option(
                "unit",
                "column",
                "such as the department",
                "Total the cost by",
                holds="names",
                about=("outcome",),
            ),
            shared.WEIGHTS,
            shared.HIDE_BELOW,
            shared.TITLE,
        ),
    },
    flags={
        "The report": (
            shared.PAGE,
            shared.JSON,
            Option(
                "tradeoffs",
                "switch",
                "compare accuracy and gaps as more reasons are accepted",
                "Trade-offs",
                objects=True,
            ),
            Option(
                "people",
                "integer",
                "list so many who differ most from their twins",
                "People to name",
                least=0,
            ),
            Option(
                "cost",
                "switch",
                "whether the outcome is an amount, with a cost (default: judged from it)",
                "Show a cost",
                examples={"": "Automatic", "true": "Yes", "false": "No"},
            ),
            Option("compare", "inputs", "another graph, as a file or text, to show beside this one"),
            shared.OPTIONS,
        ),
        "Decisions": (
            shared.MODEL,
            Option(
                "reference",
                "group",
                "the group to compare rates with (default: the best off)",
                "Reference group",
                needs=_DECIDED,
                about=("protected",),
            ),
            Option("export_twins", "output", "the twins' id and features, for a vendor to score", table=True),
            Option(
                "export_columns",
                "columns",
                "a column outside the graph that the vendor needs too",
                "Send with the twins",
                holds="names",
                needs=("export_twins",),
            ),
            Option(
                "twin_scores",
                "input",
                "the vendor's scores for them: a table of id and score",
                "The twins’ scores",
                needs=("scores",),
            ),
        ),
        "Exit 1 past a threshold": THRESHOLDS,
        **_FITTING,
        "In place of a graph and roles": (shared.ADAPTER,),
    },
)

EXPLAIN = Command(
    "Show one person and their twin, variable by variable.",
    (shared.TABLE,),
    {
        "The person": (
            Option("id", "text", "the person's value of --id-column", rival="row"),
            Option("row", "integer", "or their data row, counted from 1", least=1, objects=True),
            Option(
                "similar",
                "integer",
                "how many similar people of the baseline to show (default 3)",
                least=0,
                most=100,
                nullable=False,
            ),
            shared.CLUSTER,
            shared.MODEL,
            shared.FAVOURABLE,
            shared.OPTIONS,
        ),
        "Roles": _ROLES,
        **_FITTING,
        "In place of a graph and roles": (shared.ADAPTER,),
    },
)

FAMILIES = ("dropping", "reweighing", "correction")
SEARCH = (
    shared.FAVOURABLE.but(help="the outcome that a person would hope for"),
    shared.SELECTION_RATE,
    shared.STRENGTH,
    Option("families", "texts", f"search only these, of {', '.join(FAMILIES)}", metavar="FAMILY..."),
    shared.CLUSTER,
)
ALTERNATIVES = Command(
    "Search for a fairer model that never sees the group, and write a report.",
    (shared.TABLE,),
    questions={
        WHO: _WHO,
        "What should the model predict?": (shared.OUTCOME.but(required=True), *SEARCH),
        MORE: (shared.ID, shared.WEIGHTS, shared.HIDE_BELOW, shared.TITLE),
    },
    flags={
        "Your own model": (
            shared.MODEL.but(help="the estimator, saved by joblib or pickle; loading it runs its code"),
        ),
        "Files": (
            shared.PAGE,
            shared.JSON,
            Option("save", "output", "save the model of --strength"),
            shared.OPTIONS,
        ),
        **_FITTING,
    },
)

_DEMO = (
    shared.PAGE.but(help="the report (default: in a temporary folder)"),
    shared.SEED,
    Option("pay", "switch", "a pay study of a simulated payroll, in its place"),
)
_SERVING = (
    Option("port", "integer", "the port to listen on (default: any free one)", least=0, most=65_535),
    Option("browser", "switch", "open the app in the browser (default), or only print its address"),
)
_FIRST_FILE = {
    "Output": (Option("out", "output", "the options file (default: fairtwin.toml)", pipe=True),),
    "Roles, if you know them": tuple(option.but(required=False) for option in (*_GROUPS, shared.OUTCOME)),
}
COMMANDS = {
    "demo": Command(
        "Adapt and audit a simulated hiring table. Needs no file and no network.", (), {"Demo": _DEMO}
    ),
    "app": Command(
        "Open a table, answer a few questions and read the report, in a browser on this machine.",
        (),
        {"App": _SERVING},
    ),
    "init": Command(
        "Write a commented options file from a table's columns, to edit and run.",
        (shared.TABLE,),
        _FIRST_FILE | _READING,
    ),
    "plan": Command(
        "Print which columns would be adapted, as what kind and given what. Writes nothing.",
        (shared.TABLE,),
        {"Input": (shared.OPTIONS,), "Roles": _ROLES, **_FITTING},
    ),
    "adapt": Command(
        "Replace each row of a table by its fair twin.",
        (shared.TABLE,),
        {"Files": (*_TWINS, Option("save", "output", "save the fitted adapter, for apply")), **_FITTING},
        {
            WHO: _WHO,
            "Is there an outcome?": (shared.OUTCOME,),
            MORE: (shared.ID, shared.WEIGHTS),
        },
    ),
    "apply": Command(
        "Adapt new rows with a saved adapter.",
        (shared.ADAPTER, shared.TABLE),
        {"Files": (*_TWINS, shared.THREADS), **_READING},
    ),
    "audit": AUDIT,
    "alternatives": ALTERNATIVES,
    "pay": PAY,
    "impact": IMPACT,
    "explain": EXPLAIN,
}
EVERY = {option.name: option for command in COMMANDS.values() for option in command}
