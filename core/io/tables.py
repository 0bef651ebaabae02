"""A table of text and numbers, for the terminal, CSV, Markdown and LaTeX."""

import csv
import itertools
import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import attrs
from tabulate import LATEX_ESCAPE_RULES, tabulate

from core.runtime import atomic, write_bytes

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Signed(float):
    """A difference, shown with its sign."""


@attrs.frozen
class Table:
    name: str  # of its files
    title: str
    header: list[str]
    rows: list[list[Any]]
    note: str = ""
    decimals: int = 2

    @property
    def shown_rows(self) -> list[list[str]]:
        return [[self._shown(value) for value in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        columns = range(len(self.header))
        return [any(isinstance(row[at], int | float) for row in self.rows) for at in columns]

    def text(self) -> str:
        return self._tabulated("plain", str)

    def markdown(self) -> str:
        body = self._tabulated("pipe", _markdown)
        return f"**{_markdown(self.title)}**\n\n{body}\n\n{_markdown(self.note)}".rstrip() + "\n"

    def latex(self) -> str:
        caption = _latex(f"{self.title}. {self.note}".strip())
        body = self._tabulated("latex_raw", _latex)
        return f"\\begin{{table*}}\n\\centering\n\\caption{{{caption}}}\n{body}\n\\end{{table*}}\n"

    def write(self, folder: Path) -> None:
        write_bytes(folder / f"{self.name}.md", self.markdown().encode(errors="replace"))
        write_bytes(folder / f"{self.name}.tex", self.latex().encode(errors="replace"))
        rows = (map(self._rounded, row) for row in self.rows)
        write_csv(folder / f"{self.name}.csv", self.header, rows)

    def _tabulated(self, style: str, escape: Callable[[str], str]) -> str:
        header, *rows = ([*map(escape, row)] for row in (self.header, *self.shown_rows))
        sides = ["right" if numeric else "left" for numeric in self.numeric] if rows else None
        return tabulate(rows, header, style, disable_numparse=True, colalign=sides)

    def _rounded(self, value: Any) -> Any:
        if isinstance(value, float):
            return "" if math.isnan(value) else round(float(value), self.decimals) + 0.0
        return value

    def _shown(self, value: Any) -> str:
        if isinstance(value, float) and not math.isnan(value):
            return f"{value:{'+' if isinstance(value, Signed) else ''}z.{self.decimals}f}"
        return " ".join(str(self._rounded(value)).split())


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", text)


def _latex(text: str) -> str:
    """Escape text for LaTeX, including [ and *, which are special at the start of a row."""
    escapes = LATEX_ESCAPE_RULES | {"|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    return text.translate(str.maketrans(escapes))


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a table atomically. Text that a spreadsheet would run gets a leading apostrophe."""
    with atomic(path) as new, new.open("w", newline="", encoding="utf-8", errors="replace") as file:
        csv.writer(file).writerows(map(_as_text, row) for row in itertools.chain([header], rows))


def _as_text(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
