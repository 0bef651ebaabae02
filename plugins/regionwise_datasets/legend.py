"""Which class each value in a data set's masks stands for, and which values are void."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

import core
from regionwise_datasets.encoding import GREY, Summary
from regionwise_datasets.findings import Findings
from regionwise_datasets.reader import VOID_NAMES
from regionwise_datasets.sources import Source

_STRAY_PIXELS, _STRAY_SHARE = 16, 0.0005  # unknown values up to either are void, not an error
_VOID_IDS, _VOID_COLOURS = {0, 255, 65535}, {0x000000, 0xE0E0C0}  # unless a table lists them
_COLOUR_NAMES = {"black": (0, 0, 0), "white": (255, 255, 255)}
_DOUBT = "255 in the masks could be void or a class. Set dataset.void=255 or dataset.void=none"


@attrs.frozen(eq=False)
class Legend:
    """Maps keys to classes. A key is a mask value: an id or a packed colour, by `reading`."""

    masks: dict[Source, Summary]
    reading: str
    rows: list[core.ClassRow]
    void: Sequence[str]  # dataset.void; `none` turns off the usual void values
    findings: Findings

    def classes(self) -> dict[int, core.Class]:
        """Return each key's class, leaving out void keys, and report the unknown keys."""
        void = {key for text in self.void if (key := self._void_key(text)) is not None}
        present = {key for key in self._pixels if key >= 0}
        conventional = "none" not in map(str.casefold, self.void)
        if self.rows:
            classes = self._from_table(present - void, conventional)
            usual = _VOID_COLOURS if self._in_colour else _VOID_IDS
            void |= usual - classes.keys() if conventional else set()
        else:
            if conventional and not self._in_colour:
                void |= self._usual_void(present - (void & {255}))
            classes = self._from_values(present - void)
        void |= {key for key, class_ in classes.items() if class_.id < 0}
        void |= {key for key, class_ in classes.items() if class_.name in self.void}
        self._report_unknown(classes.keys() | void)
        named = {key for key, class_ in classes.items() if class_.name.casefold() in VOID_NAMES}
        voids = [self._shown(key) for key in sorted((void | named) & present)]
        voids += ["transparent or negative"] * (len(present) < len(self._pixels))
        how = "colours" if self._in_colour else "class ids"
        self.findings.notes.append(f"Masks hold {how}. Void: {'; '.join(voids) or 'no value'}.")
        return {key: class_ for key, class_ in classes.items() if key not in void}

    @property
    def _in_colour(self) -> bool:
        return self.reading == "colour"

    @cached_property
    def _pixels(self) -> Counter[int]:
        pixels: Counter[int] = Counter()
        for mask in self.masks.values():
            for key, count in zip(mask.keys(self.reading).tolist(), mask.pixels.tolist()):
                pixels[key] += count
        return pixels

    @cached_property
    def _palette(self) -> dict[int, tuple[int, int]]:
        """Each key's index and colour in the palette PNGs."""
        return {
            int(key): (int(index), int(colour))
            for mask in self.masks.values()
            if mask.kind == "palette"
            for key, index, colour in zip(mask.keys(self.reading), mask.values, mask.colours)
        }

    def _shown(self, key: int) -> str:
        return ",".join(map(str, core.unpack_colour(key))) if self._in_colour else str(key)

    def _key(self, row: core.ClassRow) -> int:
        return int(core.pack_colour(row.colour)) if self._in_colour and row.colour else row.id or 0

    def _class(self, key: int, row: core.ClassRow) -> core.Class:
        """Make a class. Its colour comes from the table, a non-trivial palette, or the default."""
        number, shown = row.id or 0, self._palette.get(key, (0, key * GREY))[1]
        colour = core.default_colour(number) if shown == key * GREY else core.unpack_colour(shown)
        return core.Class(number, row.name, row.colour or colour)

    def _void_key(self, text: str) -> int | None:
        if text in (row.name for row in self.rows) or text.casefold() in ("none", "__ignore__"):
            return None
        if colour := _COLOUR_NAMES.get(text.casefold()) or core.parse_colour(text):
            packed = int(core.pack_colour(colour))
            keys = {shown: key for key, (_, shown) in self._palette.items()}
            grey = None if packed % GREY else packed // GREY
            return packed if self._in_colour else keys.get(packed, grey)
        if not text.removeprefix("-").isdecimal():
            raise core.ConfigError(f"dataset.void: '{text}' is not an id, a colour or a class.")
        keys = {index: key for key, (index, _) in self._palette.items()}
        keys |= {row.id: self._key(row) for row in self.rows if row.id is not None}
        return keys.get(int(text), int(text) * GREY) if self._in_colour else int(text)

    def _from_table(self, present: set[int], conventional: bool) -> dict[int, core.Class]:
        rows, has_ids = core.numbered_rows(self.rows), self.rows[0].id is not None
        if self._in_colour:
            if not all(row.colour for row in rows):
                raise core.DataError(
                    "The masks are in colour, so each row of the class table needs its r,g,b."
                )
            indices = [self._palette.get(self._key(row), (None,))[0] for row in rows]
            if not has_ids and len(set(indices) - {None}) == len(rows):
                rows = [attrs.evolve(row, id=index) for row, index in zip(rows, indices)]
        elif present == {0, 255} and 255 not in (ids := [row.id for row in rows if row.id != -1]):
            if len(ids) == 2 and set(ids) == {0, 1}:  # a binary mask stores id 1 as 255
                pair = {255 * (row.id or 0): row for row in rows if row.id != -1}
                return {
                    key: self._class(key, row if has_ids else attrs.evolve(row, id=key))
                    for key, row in pair.items()
                }
            if conventional:
                raise core.DataError(f"{_DOUBT}, or list just its two classes in the class table.")
        elif conventional and 255 not in (row.id for row in rows):
            self._refuse_two_foregrounds(present)
        return {self._key(row): self._class(self._key(row), row) for row in rows}

    def _refuse_two_foregrounds(self, present: set[int]) -> None:
        """Refuse binary masks whose foreground is 1 in some files and 255 in others."""
        if present != {0, 1, 255}:
            return
        if not any({1, 255} <= set(mask.values) for mask in self.masks.values()):
            raise core.DataError(f"{_DOUBT}, or save all the masks with 0 and 1.")

    def _usual_void(self, present: set[int]) -> set[int]:
        """255 is void among small ids, but a class among evenly spaced greys like 0, 128, 255."""
        others = sorted(present - {255, 65535})
        even = others[:1] == [0] and np.ptp(np.diff([*others, 255])) <= 1
        if 255 not in present or not others or others[-1] > 255 or even:
            return {65535} if len(present) > 2 else set()
        self._refuse_two_foregrounds(present)
        if others[-1] >= 128 and len(others) < 16:
            raise core.DataError(f"{_DOUBT}.")
        return {255}

    def _from_values(self, keys: set[int]) -> dict[int, core.Class]:
        """Make a class of every value, except those that look like anti-aliased edges."""
        solid: set[int] = set()
        for mask in self.masks.values():
            solid.update(mask.keys(self.reading)[mask.solid].tolist())
        thin = keys - solid if solid else set()
        if not self._in_colour:
            thin = {key for key in thin if min(solid) < key < max(solid)}
        if len(thin) >= max(2, len(solid) / 2):
            keys = keys - thin
        elif self._in_colour:
            keys = keys - {key for key in thin if self._pixels[key] <= _STRAY_PIXELS}
        if len(keys) > core.MAX_CLASSES:
            raise core.DataError(
                f"The masks hold {len(keys):,} values, past the limit of {core.MAX_CLASSES:,} "
                "classes. Were they anti-aliased, or once saved as JPEG?"
            )
        self.findings.notes.append(
            "No class table was found, so classes are named by "
            f"{'colour' if self._in_colour else 'id'}. "
            "Name them with dataset.classes=FILE."
        )
        if self._in_colour:
            rows = (
                core.ClassRow(f"#{key:06x}", i, core.unpack_colour(key))
                for i, key in enumerate(sorted(keys))
            )
        else:
            rows = (core.ClassRow(str(key), key) for key in sorted(keys))
        return {self._key(row): self._class(self._key(row), row) for row in rows}

    def _report_unknown(self, known: set[int]) -> None:
        listed, what = np.array(sorted(known), np.int64), "colour" if self._in_colour else "id"
        for path, mask in self.masks.items():
            keys = mask.keys(self.reading)
            unknown = np.flatnonzero((keys >= 0) & ~np.isin(keys, listed))
            if not len(unknown):
                continue
            total = int(mask.pixels[unknown].sum())
            commonest = unknown[np.argsort(-mask.pixels[unknown])[:3]]
            examples = "; ".join(f"{self._shown(keys[i])} on {mask.pixels[i]}" for i in commonest)
            message = f"has {total} pixels of {len(unknown)} unknown {what}s ({examples})."
            if total <= max(min(_STRAY_PIXELS, mask.size / 100), _STRAY_SHARE * mask.size):
                self.findings.report("stray pixels", path, message)
            elif not self.rows or (~mask.solid[unknown]).sum() >= 3:
                cause = "It looks anti-aliased, or once saved as JPEG."
                self.findings.report("blended mask", path, f"{message} {cause}")
            else:
                self.findings.report(f"unknown {what}", path, message)
