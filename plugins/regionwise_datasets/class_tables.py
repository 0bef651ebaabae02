"""Finding the table of a data set's classes."""

import itertools
import re
from pathlib import Path

import core

_FILES = re.compile(
    r"(_?classes|class_?names|class_dict|labels|label_?map|label_colou?rs|class_id_to_name|id2label"
    r"|objectinfo150)\.(txt|csv|tsv|json)",
    re.I,
)


def find_table(
    root: Path, given: Path | None, used: int | None = None
) -> tuple[Path | None, list[core.ClassRow]]:
    """Return the path and rows of the given table, or else of one in the root or a subfolder."""
    if given:
        path = given if given.exists() else root / given
        return path, core.read_class_table(path, used)
    for is_table, pattern in itertools.product((_is_table, _is_nnunet), ("*", "*/*")):
        files = filter(is_table, sorted(root.glob(pattern)))
        tables = {file: core.read_class_table(file, used) for file in files}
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
    return path.name == "dataset.json" and path.is_file() and core.is_nnunet(core.read_json(path))
