"""Sizes past which input is refused before memory is spent on it."""

from core.errors import DataError

MAX_PIXELS = 175_000_000  # that are read at once; Pillow opens little more
MAX_TILED_PIXELS = 2_000_000_000  # in a tiled TIFF, which is read by windows
MAX_CLASSES = 1_000
MAX_REGIONS = 250_000
MAX_MODEL_BYTES = 2 * 1024**3
MAX_TABLE_ENTRIES = 60_000_000  # pairs x classes x classes in one image's PairwiseProblem
MAX_PAIRED_REGIONS = 400  # for a refiner that searches over all pairs
MAX_RULES = 5_000
MAX_DIRECTED_PAIRS = 4_000_000  # of objects in one mask, that rules about directions compare
SCRIBBLED = 0.8  # the share of void from which labels count as scribbles
FINE_CELLS = 500  # regions in an image, from which they are cells rather than objects


def too_large(name: object) -> DataError:
    return DataError(
        f"{name}: larger than the limit of {MAX_PIXELS:,} pixels. Only a photo to label may have "
        f"more, up to {MAX_TILED_PIXELS:,}, if it is a tiled TIFF."
    )
