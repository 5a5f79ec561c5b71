"""Arithmetic on columns, written as text. The text is parsed into a tree and never run as Python."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from keyword import iskeyword
from typing import Any

import numpy as np

from fairtwin._errors import FairtwinError
from fairtwin._limits import MAX_FORMULA_CHARACTERS

_QUOTED = re.compile(r"`((?:[^`]|``)+)`")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.LtE: np.less_equal,
    ast.Lt: np.less,
    ast.GtE: np.greater_equal,
    ast.Gt: np.greater,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "exp": np.exp,
    "floor": np.floor,
    "log": np.log,
    "round": np.rint,
    "sqrt": np.sqrt,
}
_EXTREMES: dict[str, Callable[..., Any]] = {"max": np.maximum, "min": np.minimum}
_Program = list[str | float | tuple[Callable[..., Any], int]]  # Postfix: columns, numbers and operations.


def quoted(column: str) -> str:
    """Write a column's name as a formula needs it."""
    plain = column.isascii() and column.isidentifier() and not iskeyword(column)
    return column if plain else f"`{column.replace('`', '``')}`"


@dataclass(frozen=True)
class Formula:
    """An expression such as `age - education - 6`, or with `comparison`, one such as `part <= whole`."""

    text: str
    comparison: bool = False
    columns: tuple[str, ...] = field(init=False)
    _program: _Program = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        program = _Compiler(self.text).compile(self.comparison)
        object.__setattr__(self, "_program", program)
        object.__setattr__(
            self, "columns", tuple(sorted({part for part in program if isinstance(part, str)}))
        )

    def __call__(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        """Evaluate. An ordering holds wherever one of its sides is missing. In an expression, true is 1."""
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for part in self._program:
                if isinstance(part, tuple):
                    operation, count = part
                    stack[-count:] = [operation(*stack[-count:])]
                else:
                    stack.append(columns[part] if isinstance(part, str) else part)
        return stack[0]


def _compare(comparison: Callable[..., Any], left: Any, right: Any) -> np.ndarray:
    return comparison(left, right) | np.isnan(left) | np.isnan(right)


def _indicate(comparison: Callable[..., Any], left: Any, right: Any) -> np.ndarray:
    return np.where(np.isnan(left) | np.isnan(right), np.nan, comparison(left, right))


def _extreme(pick: Callable[..., Any], *sides: Any) -> np.ndarray:
    return reduce(pick, sides)


class _Compiler:
    def __init__(self, text: str):
        if not isinstance(text, str) or len(text) > MAX_FORMULA_CHARACTERS:
            raise FairtwinError(f"A formula must be text of at most {MAX_FORMULA_CHARACTERS:,} characters.")
        self.text = text
        self.names: dict[str, str] = {}
        self.program: _Program = []
        self.source = _QUOTED.sub(self._placeholder, text).strip()

    def compile(self, comparison: bool) -> _Program:
        try:
            tree = ast.parse(self.source, mode="eval").body
            if comparison:
                self._comparison(tree, _compare)
            else:
                self._expression(tree)
        except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError):
            example = "part <= whole" if comparison else "age - education - 6"
            raise FairtwinError(
                f"Cannot read {self.text!r}. Write it like {example!r}, with numbers, columns, + - * / **, "
                f"comparisons, brackets and {', '.join([*_FUNCTIONS, *_EXTREMES])}. Put an unusual name "
                "in `backticks`."
            ) from None
        if not any(isinstance(part, str) for part in self.program):
            raise FairtwinError(f"The formula {self.text!r} names no column.")
        return self.program

    def _placeholder(self, match: re.Match[str]) -> str:
        name = f"_quoted_{len(self.names)}_"
        self.names[name] = match[1].replace("``", "`")
        return f" {name} "

    def _comparison(self, node: ast.expr, compare: Callable[..., Any]) -> None:
        if not isinstance(node, ast.Compare) or any(type(sign) not in _COMPARISONS for sign in node.ops):
            raise ValueError
        if compare is _compare and any(isinstance(sign, ast.Eq | ast.NotEq) for sign in node.ops):
            raise ValueError  # Twins cannot be moved until an ordering like this holds.
        for link, (left, sign, right) in enumerate(
            zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
        ):
            self._apply(partial(compare, _COMPARISONS[type(sign)]), left, right)
            if link:
                self.program.append((np.multiply, 2))

    def _apply(self, operation: Callable[..., Any], *operands: ast.expr) -> None:
        for operand in operands:
            self._expression(operand)
        self.program.append((operation, len(operands)))

    def _expression(self, node: ast.expr) -> None:
        match node:
            case ast.Name():
                name = ast.get_source_segment(self.source, node) or ""  # Python's own `id` folds º into o.
                self.program.append(self.names.get(name, name))
            case ast.Constant(value=int() | float() as number):
                self.program.append(float(number))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                self._apply(_OPERATORS[type(operator)], left, right)
            case ast.Compare():
                self._comparison(node, _indicate)
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                self._apply(_OPERATORS[type(sign)], operand)
            case ast.Call(ast.Name(id=name), [operand], []) if name in _FUNCTIONS:
                self._apply(_FUNCTIONS[name], operand)
            case ast.Call(ast.Name(id=name), [_, _, *_] as operands, []) if name in _EXTREMES:
                self._apply(partial(_extreme, _EXTREMES[name]), *operands)
            case _:
                raise ValueError
