"""Every job and its options.

An entry here makes a flag and a key in the options file. It checks the argument of the same name in the job's
function, and the command passes it on. Among a job's `questions` it also gets a control in the app.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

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

    @property
    def asked(self) -> list[Option]:
        return [option for section in self.questions.values() for option in section]

    def __iter__(self) -> Iterator[Option]:
        return (option for section in (self.arguments, *self.sections.values()) for option in section)


WHO, MORE = "Who is compared?", "More settings"
_GROUPS = (shared.PROTECTED, shared.BASELINE)
_READING = {"Reading the table": shared.READING}
_FITTING = {"The causal graph": shared.GRAPH, "Values and method": shared.METHOD, **_READING}
_ROLES = (*_GROUPS, shared.UNKNOWN_GROUPS, shared.OUTCOME, shared.ID, shared.WEIGHTS)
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

_EXTRAS = ("bonus", "commission", "overtime", "allowance", "pay")
PLAN = (
    Option(
        "budget", "number", "the most to spend, in the unit of pay (default: no limit)", "Budget", least=0
    ),
    Option(
        "cap", "number", "the largest raise, as a share of pay: 0.1 is 10%", "Largest raise", least=0, most=1
    ),
)
PAY = Command(
    "From a payroll to the statutory pay gaps, what lies behind them, and a list of raises.",
    (shared.TABLE,),
    questions={
        WHO: _GROUPS,
        "What are they paid?": (
            Option(
                "pay",
                "column",
                "basic pay, for one period for all",
                "Basic pay",
                holds="numbers",
                required=True,
            ),
            Option(
                "variable_pay",
                "columns",
                "bonuses and the like",
                "Variable pay",
                holds="numbers",
                words=_EXTRAS,
            ),
            Option(
                "hours",
                "column",
                "to compare hourly pay",
                "Hours worked",
                holds="numbers",
                rival="fte",
                words=("hours",),
            ),
            Option(
                "fte",
                "column",
                "or the FTE: 0.5 is half",
                "Share of full time",
                holds="numbers",
                rival="hours",
                words=("fte",),
            ),
        ),
        "What may rightly make pay differ?": (
            Option(
                "category",
                "column",
                "who does the same work, or work of equal value: often the grade",
                "Category of work",
                words=("grade", "band", "rank", "job"),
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
        MORE: (
            Option(
                "probabilities",
                "columns",
                "in place of groups that are only inferred: a column for each",
                "Probabilities of the groups",
                metavar="COLUMN...",
                holds="numbers",
                rival="groups",
            ),
            shared.CLUSTER,
            shared.WEIGHTS,
            shared.HIDE_BELOW,
            shared.TITLE,
        ),
    },
    flags={
        "Categories": (
            shared.CUTS,
            Option(
                "min_share",
                "number",
                "a share, such as 0.02, below which no category is the reference (default 0)",
                least=0,
                most=0.5,
                nullable=False,
            ),
            Option("min_share_reason", "text", "why such categories are set aside, for the page"),
            shared.MISSING_CODES,
        ),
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
        WHO: (*_GROUPS, shared.UNKNOWN_GROUPS),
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
            Option("tradeoffs", "switch", "compare accuracy and gaps across resolving sets", objects=True),
            Option("people", "integer", "list the N people who differ most from their twins", least=0),
            Option(
                "cost", "switch", "whether the outcome is an amount, with a cost (default: judged from it)"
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
                needs=_DECIDED,
            ),
            Option("export_twins", "output", "the twins' id and features, for a vendor to score", table=True),
            Option(
                "export_columns",
                "columns",
                "a column outside the graph that the vendor needs too",
                holds="names",
                needs=("export_twins",),
            ),
            Option(
                "twin_scores",
                "input",
                "the vendor's scores for them: a table of id and score",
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
    shared.FAVOURABLE.but(help="the outcome that a person would hope for; for an amount, high or low"),
    shared.SELECTION_RATE,
    shared.STRENGTH,
    Option("families", "texts", f"search only these, of {', '.join(FAMILIES)}", metavar="FAMILY..."),
    shared.CLUSTER,
)
ALTERNATIVES = Command(
    "Search for a fairer model that never sees the group, and write a report.",
    (shared.TABLE,),
    {
        "The search": (
            shared.MODEL.but(help="the estimator, saved by joblib or pickle; loading it runs its code"),
            *SEARCH,
        ),
        "Files": (
            shared.PAGE,
            shared.JSON,
            Option("save", "output", "save the model of --strength"),
            shared.HIDE_BELOW,
            shared.TITLE,
            shared.OPTIONS,
        ),
        "Roles": _ROLES,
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
            WHO: (*_GROUPS, shared.UNKNOWN_GROUPS),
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
