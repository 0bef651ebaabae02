"""A table of text and numbers, and its spellings: terminal, CSV, Markdown and LaTeX."""

import math
import re
from pathlib import Path
from typing import Any

import attrs

from core.runtime.files import write_bytes, write_csv

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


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
    def cells(self) -> list[list[str]]:
        return [[self._shown(cell) for cell in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        return [
            any(isinstance(row[i], int | float) for row in self.rows)
            for i in range(len(self.header))
        ]

    def text(self) -> str:
        lines = [self.header, *self.cells]
        widths = [max(map(len, column)) for column in zip(*lines)]
        sides = [">" if numeric else "<" for numeric in self.numeric]
        return "\n".join(
            "  ".join(
                f"{it:{side}{width}}" for it, side, width in zip(line, sides, widths)
            ).rstrip()
            for line in lines
        )

    def markdown(self) -> str:
        lines = [[_markdown(cell) for cell in line] for line in (self.header, *self.cells)]
        lines.insert(1, ["--:" if numeric else "---" for numeric in self.numeric])
        body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"**{_markdown(self.title)}**\n\n{body}\n\n{_markdown(self.note)}".rstrip() + "\n"

    def latex(self) -> str:
        header, *rows = (" & ".join(map(_latex, it)) + r" \\" for it in (self.header, *self.cells))
        columns = "".join("r" if numeric else "l" for numeric in self.numeric)
        caption = _latex(f"{self.title}. {self.note}".strip())
        lines = [r"\begin{table*}", r"\centering", rf"\caption{{{caption}}}"]
        lines += [
            rf"\begin{{tabular}}{{{columns}}}",
            r"\hline",
            header,
            r"\hline",
            *rows,
            r"\hline",
        ]
        return "\n".join([*lines, r"\end{tabular}", r"\end{table*}", ""])

    def write(self, folder: Path) -> None:
        write_bytes(folder / f"{self.name}.md", self.markdown().encode(errors="replace"))
        write_bytes(folder / f"{self.name}.tex", self.latex().encode(errors="replace"))
        rows = ([self._number(cell) for cell in row] for row in self.rows)
        write_csv(folder / f"{self.name}.csv", self.header, rows)

    def _number(self, cell: Any) -> Any:
        if isinstance(cell, float):
            return "" if math.isnan(cell) else round(float(cell), self.decimals) + 0.0
        return cell

    def _shown(self, cell: Any) -> str:
        if isinstance(cell, float) and not math.isnan(cell):
            return f"{cell:{'+' if isinstance(cell, Signed) else ''}z.{self.decimals}f}"
        return " ".join(str(self._number(cell)).split())


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", text)


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)
