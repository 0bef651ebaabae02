"""Which class each value in a data set's masks stands for, and which values are void."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

import core
from regionwise_datasets.class_tables import Row, numbered, parse_colour
from regionwise_datasets.encoding import GREY, VOC_BORDER, Summary
from regionwise_datasets.findings import Findings

_STRAY_PIXELS, _STRAY_SHARE = 16, 0.0005  # unknown values up to either are void, not an error
_BLENDED = (
    "Export the masks as PNG without anti-aliasing, and resize them only by nearest neighbour."
)


@attrs.frozen(eq=False)
class Legend:
    """Gives each key of a set's masks its class, and reports the keys that have none."""

    masks: dict[Path, Summary]
    reading: str
    rows: list[Row]
    void: Sequence[str] | None  # None: by convention
    findings: Findings

    def classes(self) -> dict[int, core.Class]:
        pixels: Counter[int] = Counter()
        solid: set[int] = set()
        palette: dict[int, tuple[int, int]] = {}  # a key's index and colour, in palette PNGs
        for mask in self.masks.values():
            keys = mask.keys(self.reading)
            for key, count in zip(keys.tolist(), mask.pixels.tolist()):
                pixels[key] += count
            solid |= set(keys[mask.solid].tolist())
            if mask.kind == "palette":
                palette |= dict(
                    zip(keys.tolist(), zip(mask.values.tolist(), mask.colours.tolist()))
                )
        present = {key for key in pixels if key >= 0}
        void = {key for it in self.void or () if (key := self._void_key(it, palette)) is not None}
        if self.rows:
            classes = self._from_table(present - void, palette)
            void |= (
                {0, VOC_BORDER} if self.reading == "colour" else {0, 255, 65535}
            ) - classes.keys()
        else:
            void |= self._conventional_void(present) if self.void is None else set()
            classes = self._from_values(present - void, solid, pixels, palette)
        void |= {key for key, it in classes.items() if it.id < 0 or it.name in (self.void or ())}
        self._report_unknown(classes.keys() | void)
        how = "colours" if self.reading == "colour" else "class ids"
        voids = [
            *map(self._shown, sorted(void & present)),
            *["transparent or negative"] * (min(pixels, default=0) < 0),
        ]
        self.findings.notes.append(f"Masks hold {how}. Void: {'; '.join(voids) or 'no value'}.")
        return {key: it for key, it in classes.items() if key not in void}

    def _shown(self, key: int) -> str:
        return ",".join(map(str, core.unpack_colour(key))) if self.reading == "colour" else str(key)

    def _row_key(self, row: Row) -> int | None:
        return (
            int(core.pack_colour(row.colour)) if self.reading == "colour" and row.colour else row.id
        )

    def _void_key(self, text: str, palette: dict[int, tuple[int, int]]) -> int | None:
        colour = {"black": (0, 0, 0), "white": (255, 255, 255)}.get(
            text.casefold()
        ) or parse_colour(text)
        if text in (row.name for row in self.rows) or text.casefold() in ("none", "__ignore__"):
            return None
        if colour:
            packed = int(core.pack_colour(colour))
            by_colour = {it: key for key, (_, it) in palette.items()}
            return (
                packed
                if self.reading == "colour"
                else by_colour.get(packed, packed // GREY if packed % GREY == 0 else None)
            )
        if not text.removeprefix("-").isdecimal():
            raise core.ConfigError(
                f"dataset.void: '{text}' is not an id, a colour or a class's name."
            )
        if self.reading != "colour":
            return int(text)
        by_id = {index: key for key, (index, _) in palette.items()} | {
            row.id: self._row_key(row) for row in self.rows
        }
        return by_id.get(int(text), int(text) * GREY)

    def _from_table(
        self, present: set[int], palette: dict[int, tuple[int, int]]
    ) -> dict[int, core.Class]:
        rows = numbered(self.rows)
        if self.reading == "colour":
            if not all(row.colour for row in rows):
                raise core.DataError(
                    "The masks are in colour, but the class table gives no colours. "
                    "Add r,g,b to each row."
                )
            indices = [palette.get(self._row_key(row) or 0, (None,))[0] for row in rows]
            if self.rows[0].id is None and None not in indices and len(set(indices)) == len(rows):
                rows = [attrs.evolve(row, id=index) for row, index in zip(rows, indices)]
        elif present == {0, 255} and [row.id for row in rows if row.id != -1] == [0, 1]:
            return {
                key: _class(key if self.rows[0].id is None else row.id, row.name, row.colour)
                for key, row in zip((0, 255), rows[-2:])
            }
        shown = {key: core.unpack_colour(colour) for key, (_, colour) in palette.items()}
        return {
            key: _class(row.id, row.name, row.colour or shown.get(key))
            for row in rows
            if (key := self._row_key(row)) is not None
        }

    def _conventional_void(self, present: set[int]) -> set[int]:
        """255 is void beside small ids, and a class in 0, 255 or 0, 128, 255."""
        if self.reading == "colour":
            return set()
        others = sorted(present - {255, 65535})
        steps = np.diff([*others, 255])
        if (
            255 not in present
            or not others
            or others[-1] > 255
            or (others[0] == 0 and np.ptp(steps) <= 1)
        ):
            return {65535} if len(present) > 2 else set()
        if others[-1] >= 128 and len(others) < 16:
            raise core.DataError(
                "255 in the masks could be void or a class. "
                "Set dataset.void=255 or dataset.void=none."
            )
        return {255}

    def _from_values(
        self,
        keys: set[int],
        solid: set[int],
        pixels: Counter[int],
        palette: dict[int, tuple[int, int]],
    ) -> dict[int, core.Class]:
        """Without a table every value is a class, except blends of others along their edges."""
        thin, colours = keys - solid, self.reading == "colour"
        blended = (
            len(thin) >= max(3, len(solid) / 2)
            and solid
            and (colours or max(solid) > 2 * len(solid))
        )
        keys = (
            keys - thin
            if blended
            else keys - {it for it in thin if colours and pixels[it] <= _STRAY_PIXELS}
        )
        if len(keys) > core.MAX_CLASSES:
            raise core.DataError(
                f"The masks hold {len(keys):,} values, past the limit of {core.MAX_CLASSES:,} "
                f"classes. {_BLENDED}"
            )
        self.findings.notes.append(
            f"No class table was found, so classes are named by {'colour' if colours else 'id'}. "
            "Name them with dataset.classes=FILE."
        )
        if colours:
            return {
                key: core.Class(i, f"#{key:06x}", core.unpack_colour(key))
                for i, key in enumerate(sorted(keys))
            }
        return {
            key: _class(
                key,
                str(key),
                core.unpack_colour(palette[key][1])
                if key in palette and palette[key][1] != key * GREY
                else None,
            )
            for key in sorted(keys)
        }

    def _report_unknown(self, known: set[int]) -> None:
        listed = np.array(sorted(known), np.int64)
        for path, mask in self.masks.items():
            keys = mask.keys(self.reading)
            unknown = np.flatnonzero((keys >= 0) & ~np.isin(keys, listed))
            if not len(unknown):
                continue
            total, what = (
                int(mask.pixels[unknown].sum()),
                "colour" if self.reading == "colour" else "id",
            )
            commonest = unknown[np.argsort(-mask.pixels[unknown])[:3]]
            examples = "; ".join(f"{self._shown(keys[i])} on {mask.pixels[i]}" for i in commonest)
            message = f"has {total} pixels of {len(unknown)} unknown {what}s ({examples})."
            if total <= max(min(_STRAY_PIXELS, mask.size / 100), _STRAY_SHARE * mask.size):
                self.findings.notice("stray pixels", path, message, "They are taken as void.")
            elif not self.rows or (~mask.solid[unknown]).sum() >= 3:
                self.findings.error(
                    "blended mask",
                    path,
                    f"{message} It looks anti-aliased or once saved as JPEG.",
                    _BLENDED,
                )
            else:
                self.findings.error(
                    f"unknown {what}",
                    path,
                    message,
                    "Add them to the class table or to dataset.void.",
                )


def _class(number: int | None, name: str, colour: tuple[int, int, int] | None) -> core.Class:
    return core.Class(number or 0, name, colour or core.default_colour(number or 0))
