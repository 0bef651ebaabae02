"""Reading a table of classes."""

import re
from pathlib import Path

import attrs

from core.io.class_forms import NUMBER, Colour, Record, from_json, from_text, parse_colour
from core.io.text import read_json, read_text, reading
from core.limits import MAX_CLASSES


@attrs.frozen
class ClassRow:
    """A class as a table lists it."""

    name: str
    id: int | None = None
    colour: Colour | None = None


def numbered_rows(rows: list[ClassRow]) -> list[ClassRow]:
    """Number rows without an id from 0, or from -1 if the first is labelme's `__ignore__`."""
    first = -1 if rows and rows[0].name == "__ignore__" else 0
    return [
        row if row.id is not None else attrs.evolve(row, id=i) for i, row in enumerate(rows, first)
    ]


def read_class_table(path: Path, used: int | None = None) -> list[ClassRow]:
    """Return the rows of a text, CSV or JSON table. Raises `DataError` if it is unreadable.

    `used` is how many ids, counting from 0, the labels need. It tells a header from a class.
    """
    with reading(path, "as a class table"):
        if (suffix := path.suffix.lower()) == ".json":
            records = from_json(read_json(path))
        else:
            records = from_text(read_text(path), suffix in (".csv", ".tsv"), used)
        rows = [_row(record) for record in records]
        if not rows:
            raise ValueError("it lists no class")
        if len(rows) > MAX_CLASSES:
            raise ValueError(f"{len(rows):,} classes are past the limit of {MAX_CLASSES:,}")
        if len({row.id is None for row in rows}) > 1:
            raise ValueError("only some rows have an id")
        owners: dict[object, str] = {}
        for row in rows:
            key = row.colour if row.id is None else row.id
            if key is not None and owners.setdefault(key, row.name) != row.name:
                raise ValueError(f"'{owners[key]}' and '{row.name}' both have {key}")
        return rows


def _row(record: Record) -> ClassRow:
    cells = {key: str(value).strip() for key, value in record.items() if value not in (None, "")}
    if not cells.get("name"):
        raise ValueError(f"the row {list(cells.values())} has no name")

    def number(key: str) -> int:
        if not NUMBER.fullmatch(cells.get(key, "")):
            raise ValueError(
                f"the {key} of '{cells['name']}' is '{cells.get(key, '')}', not a whole number"
            )
        return int(re.split("[.,]", cells[key])[0])

    colour: Colour | None
    if cells.keys() & set("rgb"):
        colour = number("r"), number("g"), number("b")
    else:
        colour = parse_colour(cells.get("colour", ""))
    unreadable = colour is None and "colour" in cells
    if unreadable or not all(0 <= channel < 256 for channel in colour or ()):
        raise ValueError(f"the colour of '{cells['name']}' is not three numbers from 0 to 255")
    return ClassRow(cells["name"], number("id") if "id" in cells else None, colour)
