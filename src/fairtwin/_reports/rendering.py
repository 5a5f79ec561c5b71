"""Fill a report's templates. In all of them, users' text stays text."""

import re
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from fairtwin._reports import numbers, wording
from fairtwin._reports.charts import COLOURS, rate_chart

HELPERS = {name: value for module in (numbers, wording) for name, value in vars(module).items()}


class Templates:
    """A package's `templates`, filled with one report's values.

    Its pages may extend "page.html" and import "macros.html". Its sentences are the macros of "prose.txt".
    """

    def __init__(self, package: str, /, **values: Any) -> None:
        self._environment, self._values = _environment(package), values

    def page(self, name: str) -> str:
        return self._environment.get_template(name).render(
            self._values, say=self.say, paragraphs=self.paragraphs
        )

    def paragraphs(self, macro: str, *arguments: Any) -> list[str]:
        text = getattr(self._environment.get_template("prose.txt").make_module(self._values), macro)(
            *arguments
        )
        return [one for part in text.split("\n\n") if (one := re.sub(r"\s*\n\s*| {2,}", " ", part).strip())]

    def say(self, macro: str, *arguments: Any) -> str:
        return " ".join(self.paragraphs(macro, *arguments))


@cache
def _environment(package: str) -> Environment:
    found = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("fairtwin._reports")]),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_inline,
        extensions=["jinja2.ext.do"],
    )
    found.globals |= HELPERS | {"colours": COLOURS, "rate_chart": rate_chart}
    found.filters |= {"isolated": wording.isolated, "quoted": wording.quoted, "percent": numbers.percent}
    return found


def _inline(value: Any) -> Any:
    """Text can neither start a paragraph, nor reorder what stands beside it."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return wording.isolated(re.sub(r"\n+", "\n", value).strip("\n"))
