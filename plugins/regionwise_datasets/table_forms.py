"""Parsing class tables in JSON, CSV or plain text into records of id, name, colour, r, g, b."""

import re
from typing import Any

import core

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


def _role(heading: str) -> str | None:
    word = re.sub(r"[\W_]", "", heading.casefold())
    return next((role for role, pattern in _HEADINGS.items() if re.fullmatch(pattern, word)), None)


def from_json(content: Any) -> list[Record]:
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


def from_text(text: str) -> list[Record]:
    comment = re.compile(r"\s*(#(?![0-9a-fA-F]{6}\b)|$)")
    lines = [line for line in text.splitlines() if not comment.match(line)]
    if records := _by_pattern(lines):
        return records
    rows = core.split_rows("\n".join(lines))
    if len(rows[0]) == 1:
        headings = [at for at, (cell,) in enumerate(rows[:3]) if _role(cell) == "name"]
        return [{"name": name} for (name,) in rows[max(headings, default=-1) + 1 :]]
    headed = not any(map(_is_value, rows[0])) and any(map(_role, rows[0]))
    if not headed and not any(_is_value(cell) for row in rows for cell in row):
        return [{"name": line} for line in lines]  # names with commas in them
    body = rows if any(map(_is_value, rows[0])) else [row for row in rows if row != rows[0]]
    roles = _roles(rows[0] if headed else [""] * len(rows[0]), body)
    return [dict(zip(roles, row)) for row in body]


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
