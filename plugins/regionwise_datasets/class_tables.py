"""Class tables, in the forms that tools and spreadsheets write."""

import re
from pathlib import Path
from typing import Any

import attrs

import core

Colour = tuple[int, int, int]

_FILES = re.compile(
    r"(_?classes|class_?names|class_dict|labels|label_?map|label_colou?rs|class_id_to_name|id2label)"
    r"\.(txt|csv|tsv|json)",
    re.I,
)
_HEADINGS = {
    "id": r"(class|label|category)?(id|index|number)|(pixel|gr[ae]y)?value",
    "name": r"(class|label|category)(name)?|names?",
    "colour": r"(rgb|hex)?colou?r(rgb|hex|code)?|rgb|hex",
    "r": "r|red",
    "g": "g|green",
    "b": "b|blue",
}
_LINES = [
    r"(?P<name>.+?):(?:(?P<r>\d+),(?P<g>\d+),(?P<b>\d+))?:[^:]*:[^:]*",  # CVAT
    r"(?P<r>\d+)\s+(?P<g>\d+)\s+(?P<b>\d+)\s+(?P<name>[^\d\s].*)",
    r"(?:(?P<id>\d+) +)?(?P<name>[^\d\s][^\t]*?):? +(?P<r>\d+) +(?P<g>\d+) +(?P<b>\d+)",
    r"(?P<id>-?\d+)(?: *[:=] *| +)(?P<name>[^\d\s,;|][^\t]*)",
]
_NUMBER = re.compile(r"[-+]?\d+([.,]0*)?")
_COLOUR = re.compile(r"#([0-9a-f]{6})|(?:rgb)?[(\[]?(\d+)[, ]+(\d+)[, ]+(\d+)[)\]]?", re.I)


@attrs.frozen
class Row:
    name: str
    id: int | None = None
    colour: Colour | None = None


def find_table(root: Path, given: Path | None) -> tuple[Path | None, list[Row]]:
    """The table that the user named, or the one that lies in or just under the root."""
    if given:
        path = given if given.exists() else root / given
        return path, read_table(path)
    for pattern in ("*", "*/*"):
        tables = {
            it: read_table(it)
            for it in sorted(root.glob(pattern))
            if _FILES.fullmatch(it.name) and not it.with_name(".regionwise.json").exists()
        }
        for path, rows in tables.items():
            if other := next((it for it in tables if tables[it] != rows), None):
                raise core.DataError(
                    f"The class tables {path} and {other} differ. "
                    "Choose one with dataset.classes=FILE."
                )
            return path, rows
    return None, []


def parse_colour(text: str) -> Colour | None:
    found = _COLOUR.fullmatch(text.strip())
    if not found:
        return None
    red, green, blue = bytes.fromhex(found[1]) if found[1] else map(int, found.groups()[1:])
    return red, green, blue


def numbered(rows: list[Row]) -> list[Row]:
    """Without ids, rows count from 0; labelme's list starts with `__ignore__` at -1."""
    first = -1 if rows and rows[0].name == "__ignore__" else 0
    return [
        row if row.id is not None else attrs.evolve(row, id=i) for i, row in enumerate(rows, first)
    ]


def read_table(path: Path) -> list[Row]:
    with core.reading(path, "as a class table"):
        is_json = path.suffix.lower() == ".json"
        records = (
            _from_json(core.read_json(path)) if is_json else _from_text(core.read_text(path), path)
        )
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


def _row(record: dict[str, Any]) -> Row:
    cells = {key: str(value).strip() for key, value in record.items() if value not in (None, "")}
    if not cells.get("name"):
        raise ValueError(f"the row {list(cells.values())} has no name")

    def number(key: str) -> int:
        if not _NUMBER.fullmatch(cells.get(key, "")):
            raise ValueError(
                f"the {key} of '{cells['name']}' is '{cells.get(key, '')}', not a whole number"
            )
        return int(re.split("[.,]", cells[key])[0])

    colour = (
        (number("r"), number("g"), number("b"))
        if cells.keys() & set("rgb")
        else parse_colour(cells.get("colour", ""))
    )
    if (colour is None and "colour" in cells) or not all(0 <= it < 256 for it in colour or ()):
        raise ValueError(f"the colour of '{cells['name']}' is not three numbers from 0 to 255")
    return Row(cells["name"], number("id") if "id" in cells else None, colour)


def _role(heading: str) -> str | None:
    word = re.sub("[^a-z]", "", heading.casefold())
    return next((role for role, pattern in _HEADINGS.items() if re.fullmatch(pattern, word)), None)


def _from_json(content: Any) -> list[dict[str, Any]]:
    for key in ("id2label", "classes", "categories", "labels", "names"):
        content = (
            content[key]
            if isinstance(content, dict) and isinstance(content.get(key), list | dict)
            else content
        )
    if isinstance(content, list):
        return [
            {_role(key) or "": it[key] for key in it} if isinstance(it, dict) else {"name": it}
            for it in content
        ]
    if all(map(_NUMBER.fullmatch, content)):
        return [{"id": key, "name": name} for key, name in content.items()]
    return [
        {"name": name, "id" if isinstance(it, int) else "colour": it}
        for name, it in content.items()
    ]


def _from_text(text: str, path: Path) -> list[dict[str, Any]]:
    lines = [
        it
        for it in text.splitlines()
        if it.strip() and not re.match(r"\s*#(?![0-9a-fA-F]{6}\b)", it)
    ]
    for pattern in _LINES:
        found = [re.fullmatch(pattern, line.strip()) for line in lines]
        if all(found):
            return [it.groupdict() for it in found if it]
    rows = core.split_rows("\n".join(lines))
    roles = [_role(cell) for cell in rows[0]]
    spreadsheet = path.suffix.lower() != ".txt" or len(roles) > 1
    if "name" in roles and spreadsheet and not any(map(_NUMBER.fullmatch, rows[0])):
        if twice := [it for it in roles if it and roles.count(it) > 1]:
            roles = _roles_by_content(rows[1:], twice[0])
        return [
            {role: cell for role, cell in zip(roles, row) if role}
            for row in rows[1:]
            if row != rows[0]
        ]
    if (
        not any(_NUMBER.fullmatch(cell) or parse_colour(cell) for row in rows for cell in row)
        or len(roles) == 1
    ):
        if spreadsheet and len(roles) == 1:
            return [{"name": row[0]} for row in rows]
        return [{"name": line} for line in lines]
    rows = rows if any(_NUMBER.fullmatch(it) or parse_colour(it) for it in rows[0]) else rows[1:]
    return [dict(zip(_roles_by_content(rows, "name"), row)) for row in rows]  # type: ignore[arg-type]


def _roles_by_content(rows: list[list[str]], doubt: str) -> list[str | None]:
    """One column of numbers is the id, three are a colour, and four are both."""
    columns = list(zip(*rows))
    numeric = [2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in it) > len(rows) for it in columns]
    numbers = {0: [], 1: ["id"], 3: list("rgb"), 4: ["id", *"rgb"]}.get(sum(numeric))
    roles: list[str | None] = []
    for column, is_number in zip(columns, numeric) if numbers is not None else []:
        roles.append(
            numbers.pop(0)
            if numbers and is_number
            else "colour"
            if parse_colour(column[0])
            else "name"
        )
    if roles.count("name") != 1:
        raise ValueError(f"it is unclear which column is the {doubt}: use the header id,name,r,g,b")
    return roles
