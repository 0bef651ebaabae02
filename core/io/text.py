"""Reading text, JSON and tables as editors and spreadsheets save them."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from core.errors import DataError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def reading(path: object, expected: str) -> Iterator[None]:
    """Turn any exception in the block into a `DataError` that names the file."""
    try:
        yield
    except DataError:
        raise
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or error}.") from error
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise DataError(f"{path}: not valid {expected} ({cause}).") from error


def read_text(path: Path) -> str:
    """Return a file's text. Raises `DataError` unless it is UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    with reading(path, "text"):
        text = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=10).best()
        if text is None or "\0" in str(text):
            raise ValueError("save it as UTF-8")
        return str(text)


def read_json(path: Path) -> Any:
    """Return a JSON file's value. Raises `DataError` if it cannot be read."""
    with reading(path, "JSON"):
        return json.loads(path.read_bytes())


def read_rows(path: Path) -> list[list[str]]:
    """Return a CSV file as `split_rows` does. Raises `DataError` if it cannot be read."""
    with reading(path, "CSV"):
        return split_rows(read_text(path))


def split_rows(text: str) -> list[list[str]]:
    """Return a table's trimmed values, without empty rows, empty columns or a title above it."""
    text = re.sub(r'\A"?sep=."?\s*?[\r\n]', "", text)
    head = "\n".join([line for line in text.splitlines() if line.strip()][:50])
    splits = {mark: sum(len(row) > 1 for row in _values(head, mark)) for mark in "\t;|,"}
    # A comma may be a decimal mark or sit in a title, so it comes last among the likely ones.
    delimiter = next((mark for mark in splits if splits[mark] > 0.6 * max(splits.values())), ",")
    rows = [row for row in _values(text, delimiter) if any(row)]
    filled = [sum(map(bool, row)) for row in rows]
    usual = max(Counter(filled).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]
    rows = rows[next((i for i, count in enumerate(filled) if count >= min(usual, 3)), 0) :]
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    used = [index for index in range(width) if any(row[index] for row in rows)]
    return [[row[index] for index in used] for row in rows]


def _values(text: str, delimiter: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return [[value.strip() for value in row] for row in rows]
