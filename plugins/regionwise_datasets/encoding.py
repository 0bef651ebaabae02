"""Deciding, once for a whole data set, whether its masks hold ids or colours."""

import attrs
import numpy as np

import core
from regionwise_datasets.sources import Source

GREY = 0x010101


@attrs.frozen(eq=False)
class Summary:
    """The distinct values of one mask."""

    kind: str
    shape: tuple[int, int] | None  # None if the mask's own EXIF orientation was applied
    size: int
    values: np.ndarray
    colours: np.ndarray  # of each value
    pixels: np.ndarray  # how many have each value
    solid: np.ndarray  # whether each value fills a 2 x 2 square; anti-aliased edges do not
    lossy: bool

    def keys(self, reading: str) -> np.ndarray:
        return _keys(self.values, self.colours, reading)


@core.cached
def summarise(source: Source) -> Summary:
    mask = source.read()
    runs = mask.runs
    values, inverse = np.unique(runs.values, return_inverse=True)
    upper, lower, lengths = runs.stacked()
    solid = np.isin(values, upper[(upper == lower) & (lengths > 1)])
    shape = None if mask.turned else runs.shape
    pixels = np.bincount(inverse, runs.lengths).astype(np.int64)
    colours = mask.colours(values)
    return Summary(mask.kind, shape, runs.size, values, colours, pixels, solid, mask.lossy)


def all_values(masks: dict[Source, Summary]) -> set[int]:
    return {value for mask in masks.values() for value in mask.values.tolist()}


def any_in_colour(masks: dict[Source, Summary]) -> bool:
    return any(mask.kind == "colour" for mask in masks.values())


def mask_keys(source: Source, reading: str) -> core.Runs:
    """Read a mask as `index` values, packed `colour` values or `grey` levels."""
    mask = source.read()
    values = mask.runs.values
    return mask.runs.with_values(_keys(values, mask.colours(values), reading))


def _keys(values: np.ndarray, colours: np.ndarray, reading: str) -> np.ndarray:
    return values if reading == "index" else colours if reading == "colour" else colours // GREY


def choose_reading(masks: dict[Source, Summary], rows: list[core.ClassRow], setting: str) -> str:
    """Return how to read all the masks: as `index`, `colour` or `grey` values."""
    kinds = {mask.kind for mask in masks.values()}
    if setting == "index" and "colour" in kinds:
        coloured = next(path for path, mask in masks.items() if mask.kind == "colour")
        raise core.DataError(f"{coloured} is in colour, so dataset.encoding=index cannot read it.")
    if setting != "auto":
        return setting
    seen = {colour for mask in masks.values() for colour in mask.colours.tolist() if colour >= 0}
    listed = {int(core.pack_colour(row.colour)) for row in rows if row.colour}
    paletted = [mask for mask in masks.values() if mask.kind == "palette"]
    palettes = {
        entry for mask in paletted for entry in zip(mask.values.tolist(), mask.colours.tolist())
    }
    if "colour" in kinds:
        _refuse_ids_among_colours(masks, listed)
        return "colour"
    if listed and rows[0].id is None:  # the table has colours but no ids
        solid = {colour for mask in masks.values() for colour in mask.colours[mask.solid].tolist()}
        solid -= {-1, 0}  # transparent and black
        if (solid & listed) if palettes else (solid and solid <= listed):
            return "colour"
    disagreeing = len(dict(palettes)) < len(palettes) or {"palette", "grey"} <= kinds
    black_and_white = "binary" in kinds and len(kinds) > 1 and seen <= {0, 255 * GREY}
    if not (disagreeing or black_and_white):
        return "index"
    all_grey = all(colour % GREY == 0 for colour in seen)
    all_listed = seen - {0} <= listed
    return "grey" if all_grey and not all_listed else "colour"


def _refuse_ids_among_colours(masks: dict[Source, Summary], listed: set[int]) -> None:
    in_colour = [mask for mask in masks.values() if mask.kind in ("colour", "palette")]
    coloured = {colour for mask in in_colour for colour in mask.colours.tolist()}
    for path, mask in masks.items():
        small = {colour for colour in mask.colours.tolist() if 0 < colour < 32 * GREY}
        if mask.kind in ("index", "grey") and small - coloured - listed:
            raise core.DataError(
                f"{path} holds class ids, but other masks hold colours. Export all masks alike, "
                "or set dataset.encoding=colour if its greys are colours."
            )
