"""Parsing class tables in JSON, CSV or plain text into records of id, name, colour, r, g, b."""

import re
from typing import Any

from core.io.text import split_rows

Colour = tuple[int, int, int]
Record = dict[Any, Any]

NUMBER = re.compile(r"[-+]?\d+([.,]0*)?")
_COLOUR = re.compile(r"#([0-9a-f]{6})|(?:rgb)?[(\[]?(\d+)[, ]+(\d+)[, ]+(\d+)[)\]]?", re.I)
_HEADINGS = {
    "id": r"(class|label|category)?(id|idx|index|number)|(pixel|gr[ae]y)?value",
    "name": r"(class|label|category)(names?)?|names?|classes|labels|categories|title",
    "colour": r"(rgb|hex)?colou?r(rgb|hex|code)?|rgb|hex",
    "r": "r|red",
    "g": "g|green",
    "b": "b|blue",
}
_ALSO_CLASSES = {"title", "label", "name", "class", "category"}  # headings, or names of classes
_LINES = [
    r"(?P<name>.+?):(?:(?P<r>\d+),(?P<g>\d+),(?P<b>\d+))?:[^:]*:[^:]*",  # CVAT
    r"(?P<r>\d+)\s+(?P<g>\d+)\s+(?P<b>\d+)\s+(?P<name>[^\d\s].*)",
    r"(?:(?P<id>\d+) +)?(?P<name>[^\d\s][^\t]*?):? +(?P<r>\d+) +(?P<g>\d+) +(?P<b>\d+)",
    r"(?P<id>-?\d+)(?: *[:=] *| +)(?P<name>[^\d\s,;|][^\t]*)",
    r"(?P<name>[^\d\s,;|][^\t,;|]*?)(?: *[:=] *| +)(?P<id>\d+)",
]


def parse_colour(text: str) -> Colour | None:
    found = _COLOUR.fullmatch(text.strip())
    if not found:
        return None
    red, green, blue = bytes.fromhex(found[1]) if found[1] else map(int, found.groups()[1:])
    return red, green, blue


def bare_name(name: str) -> str:
    """Return a name in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def _role(heading: str) -> str | None:
    word = bare_name(heading)
    return next((role for role, pattern in _HEADINGS.items() if re.fullmatch(pattern, word)), None)


def is_nnunet(content: Any) -> bool:
    """Whether this is the `dataset.json` of nnU-Net or of the Medical Segmentation Decathlon."""
    if not (isinstance(content, dict) and isinstance(content.get("labels"), dict)):
        return False
    return bool(content.keys() & {"channel_names", "modality", "file_ending", "numTraining"})


def _from_nnunet(labels: dict[str, Any]) -> list[Record]:
    if all(map(NUMBER.fullmatch, labels)) and all(
        isinstance(name, str) for name in labels.values()
    ):
        return from_json(labels)  # version 1 maps ids to names
    records = []
    for name, value in labels.items():
        number, *others = value if isinstance(value, list) else [value]
        if others:
            raise ValueError(
                f"'{name}' is a region of several ids: name each id with dataset.classes=FILE"
            )
        records.append({"name": "__ignore__" if name == "ignore" else name, "id": number})
    return records


def from_json(content: Any) -> list[Record]:
    if is_nnunet(content):
        return _from_nnunet(content["labels"])
    for key in ("id2label", "classes", "categories", "labels", "names"):
        if isinstance(content, dict) and isinstance(content.get(key), list | dict):
            content = content[key]
    if isinstance(content, list):
        return [
            {_role(key): item[key] for key in item} if isinstance(item, dict) else {"name": item}
            for item in content
        ]
    if all(map(NUMBER.fullmatch, content)):
        return [{"id": key, "name": name} for key, name in content.items()]
    return [
        {"name": name, "id" if isinstance(value, int) else "colour": value}
        for name, value in content.items()
    ]


def from_text(text: str, is_sheet: bool, used: int | None) -> list[Record]:
    """Parse a table. `used` is how many ids, counting from 0, the masks need, if that is known."""
    comment = re.compile(r"\s*(#(?![0-9a-fA-F]{6}\b)|$)")
    lines = [line for line in text.splitlines() if not comment.match(line)]
    if records := _by_pattern(lines):
        return records
    rows = split_rows("\n".join(lines))
    if len(rows[0]) == 1:
        names = [name for (name,) in rows]
        return [{"name": name} for name in names[_first_class(names, is_sheet, used) :]]
    headed = not any(map(_is_value, rows[0])) and any(map(_role, rows[0]))
    if not headed and not any(_is_value(cell) for row in rows for cell in row):
        return [{"name": line} for line in lines]  # names with commas in them
    body = rows if any(map(_is_value, rows[0])) else [row for row in rows if row != rows[0]]
    roles = _roles(rows[0] if headed else [""] * len(rows[0]), body)
    return [dict(zip(roles, row)) for row in body]


def _first_class(names: list[str], is_sheet: bool, used: int | None) -> int:
    """Return where the classes start in a single column, which may have a title and a header."""
    headings = [at for at, name in enumerate(names[:3]) if _role(name) == "name"]
    if certain := [at for at in headings if names[at].casefold() not in _ALSO_CLASSES]:
        return certain[-1] + 1
    for at in headings:
        word, below = names[at].casefold(), len(names) - at - 1
        is_on_top = all(" " in title for title in names[:at])
        if not (is_sheet or (is_on_top and word != "title")) or below < (used or 1):
            continue
        if used == below and (is_on_top or names[at].istitle()):
            return at + 1
        if used is not None:
            raise ValueError(
                f"'{names[at]}' could be a header or a class, and the masks do not show which: "
                "put each class's id before its name, as in 0,sky"
            )
        if is_on_top and (is_sheet or word in ("class", "category")):
            return at + 1
    return 0


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or parse_colour(cell))


def _by_pattern(lines: list[str]) -> list[Record]:
    """Parse lines that are not CSV, such as `0 sky`. Returns [] if no pattern fits them all."""
    headed = bool(lines) and all(map(_role, lines[0].split()))
    for pattern in _LINES:
        found = [re.fullmatch(pattern, line.strip()) for line in lines[headed:]]
        records = [match.groupdict() for match in found if match]
        # In `zone 1`, `zone 2`, the numbers are part of the names.
        distinct = len({record["name"] for record in records}) == len(found) > 1
        if all(found) and (pattern != _LINES[-1] or distinct):
            return records
    return []


def _roles(header: list[str], rows: list[list[str]]) -> list[str | None]:
    """Return each column's role, from its heading or else from its cells.

    Of the numeric columns without a known heading, one is the id and three are a colour.
    """
    columns = list(zip(*rows))
    numeric = [2 * sum(map(bool, map(NUMBER.fullmatch, column))) > len(rows) for column in columns]
    roles = [_role(heading) for heading in header]
    texts = [
        at for at, column in enumerate(columns) if not numeric[at] and not parse_colour(column[0])
    ]
    for at, column in enumerate(columns):
        if roles[at] == "name" and numeric[at] and texts:  # `label` may head the ids
            roles[at] = None
        if roles[at] is None and parse_colour(column[0]) and "colour" not in roles:
            roles[at] = "colour"
    if "name" not in roles and len(texts) == 1:
        roles[texts[0]] = "name"
    spare = [at for at, role in enumerate(roles) if role is None and numeric[at]]
    wanted = {1: ["id"], 3: list("rgb"), 4: ["id", *"rgb"]}.get(len(spare), [])
    if "id" not in roles and len(wanted) == len(spare):
        for at, role in zip(spare, wanted):
            roles[at] = role
    named = [role for role in roles if role]
    repeated = len(set(named)) < len(named)
    unexplained_numbers = spare and not wanted and "id" not in named
    if "name" not in named or repeated or unexplained_numbers:
        raise ValueError("it is unclear which column is which: use the header id,name,r,g,b")
    return roles
