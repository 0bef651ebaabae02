"""Finding and reading the table of a data set's classes."""

import itertools
import re
from pathlib import Path

import attrs

import core
from regionwise_datasets.table_forms import (
    NUMBER,
    Colour,
    Record,
    from_json,
    from_text,
    is_nnunet,
    parse_colour,
)

_FILES = re.compile(
    r"(_?classes|class_?names|class_dict|labels|label_?map|label_colou?rs|class_id_to_name|id2label"
    r"|objectinfo150)\.(txt|csv|tsv|json)",
    re.I,
)


@attrs.frozen
class Row:
    name: str
    id: int | None = None
    colour: Colour | None = None


def find_table(
    root: Path, given: Path | None, used: int | None = None
) -> tuple[Path | None, list[Row]]:
    """Return the path and rows of the given table, or else of one in the root or a subfolder.

    `used` is how many ids, counting from 0, the labels need. It tells a header from a class.
    """
    if given:
        path = given if given.exists() else root / given
        return path, read_table(path, used)
    for is_table, pattern in itertools.product((_is_table, _is_nnunet), ("*", "*/*")):
        files = filter(is_table, sorted(root.glob(pattern)))
        tables = {file: read_table(file, used) for file in files}
        for path, rows in tables.items():
            if other := next((file for file in tables if tables[file] != rows), None):
                raise core.DataError(
                    f"The class tables {path} and {other} differ. "
                    "Choose one with dataset.classes=FILE."
                )
            return path, rows
    return None, []


def _is_table(path: Path) -> bool:
    """Whether this is a class table, rather than a run's output or a list of per-photo labels."""
    if not (_FILES.fullmatch(path.name) and path.is_file()):
        return False
    if path.name == "classes.json" and path.with_name(".regionwise.json").exists():
        return False
    return not re.search(r"\.(jpe?g|png|bmp|tiff?)\b", core.read_text(path), re.I)


def _is_nnunet(path: Path) -> bool:
    return path.name == "dataset.json" and path.is_file() and is_nnunet(core.read_json(path))


def numbered(rows: list[Row]) -> list[Row]:
    """Number rows without an id from 0, or from -1 if the first is labelme's `__ignore__`."""
    first = -1 if rows and rows[0].name == "__ignore__" else 0
    return [
        row if row.id is not None else attrs.evolve(row, id=i) for i, row in enumerate(rows, first)
    ]


def read_table(path: Path, used: int | None = None) -> list[Row]:
    with core.reading(path, "as a class table"):
        if (suffix := path.suffix.lower()) == ".json":
            records = from_json(core.read_json(path))
        else:
            records = from_text(core.read_text(path), suffix in (".csv", ".tsv"), used)
        rows = [_row(record) for record in records]
        if not rows:
            raise ValueError("it lists no class")
        if len(rows) > core.MAX_CLASSES:
            raise ValueError(f"{len(rows):,} classes are past the limit of {core.MAX_CLASSES:,}")
        if len({row.id is None for row in rows}) > 1:
            raise ValueError("only some rows have an id")
        owners: dict[object, str] = {}
        for row in rows:
            key = row.colour if row.id is None else row.id
            if key is not None and owners.setdefault(key, row.name) != row.name:
                raise ValueError(f"'{owners[key]}' and '{row.name}' both have {key}")
        return rows


def _row(record: Record) -> Row:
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
    return Row(cells["name"], number("id") if "id" in cells else None, colour)
