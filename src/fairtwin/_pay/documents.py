"""What the EU's directive has an employer hand out: a worker's letter, and the joint assessment."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from fairtwin._atomic import atomic_path
from fairtwin._errors import Choice, FairtwinError, Phrase
from fairtwin._pay.payroll import Payroll
from fairtwin._pay.statutory import means_by
from fairtwin._reports.rendering import Templates

FEWEST_IN_A_LETTER = 3  # Of two, each could work out the other's pay.
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def require_categories(roles: Any) -> None:
    if roles.law == "uk" or not (roles.category or roles.job):
        raise FairtwinError(
            "Letters and the assessment are about pay in each category, as the EU defines it.",
            Phrase("Give a {category}, and set {law}.", law=Choice("eu")),
        )


def require_editable(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".docx", ".html"):
        raise FairtwinError(f"The assessment's name must end in .docx or .html, not {path}.")


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FairtwinError(
            f"{folder} is not an empty folder. Name a new one, so that no old letter is among them."
        )


def letters(payroll: Payroll, people: np.ndarray, hide_below: int) -> Iterator[str]:
    """Yield each person's page. It has no total, so a hidden average cannot be worked out from it."""
    roles, annual = payroll.roles, payroll.total * payroll.time * payroll.year
    name = "Gross annual pay" if roles.law or roles.period else "Gross pay"
    kinds = {name: annual} | ({f"{name}, at full time": annual / payroll.load} if roles.time else {})
    kinds |= {"Gross hourly pay": payroll.total} if payroll.in_hours else {}
    cells, sizes = payroll.category_cells, np.bincount(payroll.groups)
    means = {kind: means_by(payroll, cells, pay)[0] for kind, pay in kinds.items()}
    counts, fewest = means_by(payroll, cells, annual)[1], max(hide_below, FEWEST_IN_A_LETTER)
    for at in people:
        cell, rate = cells[at], payroll.rate[at]
        # A small group's mere presence in a category would tell of somebody.
        groups = [
            code
            for code, size in enumerate(sizes)
            if counts[code, cell] >= fewest or size >= np.sort(sizes)[-2]
        ]
        averages = {
            payroll.labels[code]: [means[kind][code, cell] / rate for kind in kinds]
            if counts[code, cell] >= fewest
            else None
            for code in groups
        }
        facts = {
            "entity": payroll.entity.texts(at),
            "category": payroll.factors[0].texts(at),
            "currency": payroll.currency.texts(at),
        }
        own = {kind: pay[at] / rate for kind, pay in kinds.items()}
        person = f"{payroll.ids.name} {payroll.names[payroll.rows[at]]}"
        yield Templates(
            "fairtwin._pay", **facts, person=person, own=own, averages=averages, fewest=fewest, options=roles
        ).page("letter.html")


def write_letters(payroll: Payroll, hide_below: int, folder: Path) -> None:
    require_empty(folder)
    with atomic_path(folder) as scratch:
        scratch.mkdir(0o700)
        people, taken = np.argsort(payroll.rows), set()
        for at, page in zip(people, letters(payroll, people, hide_below), strict=True):
            parts = filter(None, ["letter", str(payroll.entity.texts(at)), payroll.names[payroll.rows[at]]])
            name = "-".join(re.sub(r"[^\w-]+", "_", part)[:30] for part in parts)
            name += f".row{payroll.rows[at] + 1}" * (name.casefold() in taken)
            taken.add(name.casefold())
            (scratch / f"{name}.html").write_text(page, encoding="utf-8", newline="\n")


def write_assessment(page: str, path: str | os.PathLike[str]) -> None:
    """Write the page, whose body is well-formed XML, as it is or as a Word document."""
    with atomic_path(path) as scratch:
        if Path(path).suffix.lower() == ".html":
            scratch.write_text(page, encoding="utf-8", newline="\n")
            return
        from docx import Document
        from docx.enum.text import WD_COLOR_INDEX

        document = Document()
        body = page[page.index("<body") : page.rindex("</html>")]
        for block in ElementTree.fromstring(_NOT_IN_XML.sub(" ", body)):
            if block.tag == "table":
                table = document.add_table(0, len(block[0][0]), "Light Grid Accent 1")
                for row in block.iter("tr"):
                    for cell, element in zip(table.add_row().cells, row, strict=True):
                        cell.text = element.text or ""
                continue
            style = f"Heading {block.tag[1]}" if block.tag != "p" else None
            run = document.add_paragraph(style=style).add_run(" ".join((block.text or "").split()))
            run.font.highlight_color = WD_COLOR_INDEX.YELLOW if block.get("class") else None
        document.save(str(scratch))
