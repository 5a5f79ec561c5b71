"""Flags, the options file and start-up."""

import inspect
import pickle
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from fairtwin import FairAdapter, audit, impact, pay_study
from fairtwin._cli.arguments import parse
from fairtwin._cli.console import in_flags, printable
from fairtwin._errors import Choice, FairtwinError, Phrase
from fairtwin._options.commands import COMMANDS


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from fairtwin._cli import main; from fairtwin._options.commands import COMMANDS\n"
        "assert [main([*name, '--help']) for name in [[], *zip(COMMANDS)]] == [0] * (len(COMMANDS) + 1)\n"
        "heavy = 'numpy pandas pyarrow numba scipy sklearn matplotlib networkx openpyxl rich'.split()\n"
        "print('loaded:', [name for name in heavy if name in sys.modules])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "--max-leak" in done.stdout
    assert done.stdout.endswith("loaded: []\n")


def test_flags_override_the_file_and_paths_are_relative_to_it(tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(
        '\ufefftable = "t.csv"\ntiers = [["a"], "b"]\nseed = 1\nbaseline = 0\nresolving = ["x", "y"]\n'
        'missing-codes = { "*" = "?", age = [999] }\nkinds = { a = "count", b = "nominal" }\n'
        '[adapt]\nout = "twins.csv"\n[audit]\nout = "report.html"\nseed = 5\n',
        encoding="utf-8",
    )
    flags = ["--graph", "g.dag", "--resolving", "z", "--kinds", 'b=low, "mid, upper",high']
    options = parse(["adapt", "--options", str(file), *flags])
    assert (options.table, options.out) == (tmp_path / "t.csv", tmp_path / "twins.csv")
    assert (options.graph, options.tiers) == (Path("g.dag"), None)
    assert (options.seed, options.baseline, options.resolving) == (1, ["0"], ["z"])
    assert options.kinds == {"a": "count", "b": ["low", "mid, upper", "high"]}
    assert options.missing_codes == {None: ["?"], "age": [999]}
    assert parse(["audit", "--options", str(file)]).seed == 5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("adopt", "Did you mean 'adapt'?"),
        ("--verbose", "fairtwin --help"),
        ("adapt", "needs its TABLE"),
        ("adapt t.csv --protect sex", "Did you mean '--protected'?"),
        ("adapt t.csv --resolving a b", "Repeat a flag"),
        ("adapt t.csv --seed x", "--seed must be a whole number"),
        ("adapt t.csv --outcome a --outcome b", "takes one value"),
        ("adapt t.csv --missing drop", "one of 'adapt', 'keep'"),
        ("adapt t.csv --kinds grade", "COLUMN=KIND"),
        ("audit t.csv --max-gap nan", "finite"),
        ("adapt --options none.toml", "Cannot read the options file"),
    ],
)
def test_bad_flags_get_one_plain_message(run, line, message):
    result = run(line, status=2)
    assert message in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'basline = "Male"', "Did you mean 'baseline'?"),
        (b"[audit]\nmax_gapp = 1", "under [audit]. Did you mean 'max_gap'?"),
        (b'seed = "1"', "seed must be a whole number"),
        (b"seed = true", "seed must be a whole number"),
        (b'tiers = "a"', "list of lists"),
        (b'[kinds]\nyrs.service = "count"', "dot in it goes in quotes"),
        (b"baseline = Male", "line 1"),
        (b'baseline = "M\xe4nner"', "not UTF-8"),
    ],
)
def test_a_bad_options_file_is_named_with_its_fault(run, text, message):
    Path("bad.toml").write_bytes(text)
    assert message in run("adapt --options bad.toml", status=2).err


def test_the_manual_names_every_flag():
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join(
        (docs / page).read_text(encoding="utf-8") for page in ("command-line.md", "files.md", "pay.md")
    )
    flags = {
        option.flag
        for command in COMMANDS.values()
        for group in command.sections.values()
        for option in group
    }
    assert [flag for flag in sorted(flags) if flag not in manual] == []


def test_flags_are_named_as_the_librarys_arguments():
    flags = set(COMMANDS["audit"].options)
    arguments = {*inspect.signature(FairAdapter).parameters, *inspect.signature(audit).parameters}
    assert arguments - flags == {"X", "random_state"}


def test_the_librarys_advice_is_given_as_flags():
    error = FairtwinError(
        "Level size='big' {x}.", Phrase("Use {unknown_groups}.", unknown_groups=Choice("pass"))
    )
    for found in (error, pickle.loads(pickle.dumps(error))):
        assert str(found) == "Level size='big' {x}. Use unknown_groups=\"pass\"."
        assert in_flags(found) == "Level size='big' {x}. Use --unknown-groups pass."
    assert in_flags(Phrase("{kinds}", kinds={"zip": "nominal"})) == "--kinds zip=nominal"
    assert in_flags(Phrase("{kinds}", kinds={"Job Grade": ["a b", "c"]})) == "--kinds 'Job Grade=a b,c'"
    assert shlex.split(in_flags(Phrase("{missing_codes}", missing_codes=["$x's"])))[1] == "$x's"


def test_control_characters_do_not_reach_the_terminal():
    assert printable("a\x1b[2Jb\n") == "a\\x1b[2Jb\n"


@pytest.mark.parametrize(("name", "function"), [("audit", audit), ("impact", impact), ("pay", pay_study)])
def test_each_argument_is_declared_and_so_checked_alike_everywhere(name, function):
    arguments = list(inspect.signature(function).parameters.values())
    assert {one.name for one in arguments if one.kind is one.KEYWORD_ONLY} <= COMMANDS[name].options.keys()


def test_one_declaration_refuses_an_argument_a_flag_and_a_key(run, pay):
    wanted = "must be a whole number of at least 1, not 0"
    with pytest.raises(FairtwinError, match=f"hide_below {wanted}"):
        pay_study(pay.table, protected="sex", baseline="Male", pay="salary", hide_below=0)
    assert f"--hide-below {wanted}" in run("pay pay.csv --hide-below 0", status=2).err
    Path("zero.toml").write_text("hide_below = 0")
    assert f"In zero.toml, hide_below {wanted}" in run("pay pay.csv --options zero.toml", status=2).err


def test_impact_tables_need_no_numba(pay, tmp_path):
    script = (
        "import sys; from fairtwin._cli import main\n"
        "main('impact pay.csv --groups sex --scores salary --out r.html'.split())\n"
        "print('numba' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.endswith("Wrote r.html.\nFalse\n")
