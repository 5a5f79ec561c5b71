"""The options that several jobs have."""

from fairtwin._options.option import Option

TABLE = Option(
    "table",
    "input",
    "CSV, .xlsx, Parquet, Feather, Stata, SPSS or SAS, or - for standard input",
    metavar="TABLE",
)
OPTIONS = Option("options", "input", "a TOML file of options; flags override it")
ADAPTER = Option("adapter", "input", "an adapter saved by adapt --save", metavar="ADAPTER")
MODEL = Option("model", "input", "a fitted model saved by joblib or pickle; loading it runs its code")
PAGE = Option("out", "output", "one page, to print or to send", "Report", file="report.html")
JSON = Option(
    "json", "output", "every figure as JSON, for other programs", "Figures", file="figures.json", pipe=True
)
TITLE = Option("title", "text", "the heading of the report", "Title of the report")

PROTECTED = Option(
    "protected",
    "columns",
    "the column that holds the groups, such as sex",
    "Group",
    required=True,
    holds="levels",
    control="column",
)
BASELINE = Option(
    "baseline",
    "group",
    "the group that the others are compared with",
    "Baseline",
    required=True,
    about=("protected",),
)
OUTCOME = Option(
    "outcome", "column", "what happened to each person, such as a decision or their pay", "Outcome"
)
ID = Option(
    "id_column", "column", "what names a person; without it, their row does", "Person’s ID", holds="names"
)
WEIGHTS = Option(
    "sample_weight",
    "column",
    "for rows that stand for unequal numbers of people",
    "Survey weights",
    holds="numbers",
    objects=True,
)
CLUSTER = Option(
    "cluster",
    "column",
    "what names a person who has several rows",
    "Rows that belong together",
    holds="names",
)
UNKNOWN_GROUPS = Option(
    "unknown_groups",
    "text",
    "a row with a missing or unseen group can have no twin; by default it is an error",
    "People with no group",
    choices={"error": "Stop and tell me", "pass": "Leave them as they are"},
    about=("protected",),
)
SIDES = {"high": "Higher is better", "low": "Lower is better"}
FAVOURABLE = Option(
    "favourable",
    "level",
    "the outcome or decision that a person would hope for",
    "The good side",
    examples=SIDES,
    about=("outcome", "selected", "scores"),
)
THRESHOLD = Option(
    "threshold",
    "number",
    "people are selected from this score on; without it, the report states the one it used",
    "Cut-off score",
    about=("scores",),
)
SELECTION_RATE = Option(
    "selection_rate",
    "number",
    "the share who get the favourable decision: 0.2 is 20%",
    "People to select",
    least=0,
    most=1,
    share=True,
)
STRENGTH = Option(
    "strength",
    "number",
    "the share of the unaccepted gap to close, by default all: 0.5 is half",
    "Gap to close",
    share=True,
    least=0,
    most=1,
    nullable=False,
)
KINDS = Option(
    "kinds",
    "by_column",
    "continuous, count, ordered, binary, nominal, or levels: low,mid,high",
    "Read as",
    metavar="COLUMN=KIND",
    examples={
        "continuous": "Amounts",
        "count": "Whole numbers",
        "binary": "Two values",
        "nominal": "Categories",
        "ordered": "Ordered categories",
    },
)
CUTS = Option(
    "cuts",
    "by_column",
    "where to cut a number into groups, such as an age at 40",
    "Cut at",
    metavar="COLUMN=POINTS",
    about=("protected", "groups"),
    keys="columns",
    holds="points",
)
MISSING_CODES = Option(
    "missing_codes", "either", "text or a number that means a missing value", "Counts as missing"
)
HIDE_BELOW = Option(
    "hide_below",
    "integer",
    "so that nobody is recognised (default 5)",
    "Hide groups smaller than",
    least=1,
    nullable=False,
)
SEED = Option("seed", "integer", "seed of every random choice (default 0)", least=0)
THREADS = Option("n_jobs", "integer", "threads to use (default: all cores)")

GRAPH = (
    Option("graph", "input", "a file, or text such as 'sex -> job -> pay'", "Pasted graph", rival="tiers"),
    Option(
        "tiers", "tiers", "or columns that may cause all later tiers", "Order of the columns", rival="graph"
    ),
    Option(
        "resolving", "texts", "a column, or an edge 'a -> b', whose effect is accepted", "Accepted reason"
    ),
)
METHOD = (
    KINDS,
    MISSING_CODES,
    Option(
        "missing",
        "text",
        "adapt whether a cell is missing (default), or keep it",
        choices={"adapt": "", "keep": ""},
    ),
    Option("derived", "by_column", "a computed column, as in 'experience=age - education - 6'"),
    Option("orderings", "texts", "an order that twins keep, as in 'part <= whole'"),
    Option("learner", "either", "auto (default), forest, linear or neural"),
    Option(
        "siblings", "text", "joint (default), or as in the paper", choices={"joint": "", "independent": ""}
    ),
    Option(
        "nominal_order", "text", "treat unordered levels as ordered", choices={"outcome": "", "fixed": ""}
    ),
    SEED,
    THREADS,
)

_MARKS = {".": "Point", ",": "Comma"}
_SEPARATORS = {",": "Comma", ";": "Semicolon", "tab": "Tab", "|": "Bar"}
_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%Y%m%d")
_ENCODINGS = {
    "cp1252": "Western European (cp1252)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp949": "Korean",
    "utf-16": "UTF-16",
}
READING = (
    Option("sheet", "text", "the workbook's sheet", "Sheet"),
    Option(
        "header_row", "integer", "the row of column names, counted from 1", "Row of column names", least=1
    ),
    Option(
        "date_format",
        "text",
        "for dates not written like 2024-03-31, as in %d/%m/%Y",
        "Dates look like",
        examples=dict.fromkeys((*_DATES, "%d %b %Y", "%d-%b-%y", "%b %d, %Y"), ""),
    ),
    Option("decimal", "text", "a point or a comma", "Decimal mark", choices=_MARKS),
    Option(
        "thousands",
        "text",
        "as in 1,000",
        "Thousands mark",
        choices=_MARKS | {"'": "Apostrophe", " ": "Space"},
    ),
    Option("separator", "text", "the character between cells, or tab", "Between cells", examples=_SEPARATORS),
    Option(
        "encoding", "text", "for text that is not UTF-8, as in cp1252", "Text encoding", examples=_ENCODINGS
    ),
    Option(
        "latest_year", "integer", "the last that two digits can mean", "Two-digit years go up to", least=1800
    ),
)
