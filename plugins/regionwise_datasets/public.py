"""Presets for the public data sets: mask readers with fixed classes and groups."""

import re
from pathlib import Path
from typing import ClassVar

import attrs

import core
from regionwise_datasets.encoding import Summary, any_in_colour
from regionwise_datasets.findings import Findings
from regionwise_datasets.folder import Folder, Voc
from regionwise_datasets.known_sets import holds_label_ids
from regionwise_datasets.sources import Source

_MSRC_ARCHIVES = {
    "http://download.microsoft.com/download/3/3/9/339D8A24-47D7-412F-A1E8-1A415BC48A15/"
    "msrc_objcategimagedatabase_v2.zip": "8fcd292c7f1e69f91a2ef513746bd52c",
    "http://jamie.shotton.org/work/data/TextonBoostSplits.zip": "4d392500f08030b410f6d8c521b9f4c3",
}
_VOC2010_ARCHIVES = {
    "http://host.robots.ox.ac.uk/pascal/VOC/voc2010/"
    "VOCtrainval_03-May-2010.tar": "da459979d0c395079b5c75ee67908abb",
}
_MSRC_TWINS = {"9_10_s": "1_26_s", "9_15_s": "1_27_s"}  # duplicates, kept in one group
# Cityscapes' ids of the classes that its benchmark scores. Their train ids count from 0.
_CITYSCAPES_IDS = (7, 8, 11, 12, 13, 17, *range(19, 29), 31, 32, 33)
_CITYSCAPES_VOID_COLOURS = [
    (111, 74, 0), (81, 0, 81), (250, 170, 160), (230, 150, 140), (180, 165, 180), (150, 100, 100),
    (150, 120, 90), (0, 0, 90), (0, 0, 110),
]  # fmt: skip
_FRAMES_PER_GROUP = 600  # 20 seconds of video


def _table(**colours: tuple[int, int, int]) -> list[core.ClassRow]:
    return [
        core.ClassRow(name, index, colour) for index, (name, colour) in enumerate(colours.items())
    ]


@attrs.frozen(kw_only=True)
class _Public(Folder):
    archives: ClassVar[dict[str, str]] = {}

    def locate(self) -> Path:
        if self.root is None and self.archives:
            from regionwise_datasets.download import fetch

            return fetch(self.title(Path()), self.archives)
        return super().locate()

    def title(self, root: Path) -> str:
        return type(self).__name__.lower()


@attrs.frozen(kw_only=True)
class Msrc(_Public):
    """MSRC v2 (Microsoft Research Cambridge), the paper's D6. Downloaded if no root is given."""

    archives: ClassVar[dict[str, str]] = _MSRC_ARCHIVES
    table: ClassVar[list[core.ClassRow]] = [
        *_table(
            building=(128, 0, 0), grass=(0, 128, 0), tree=(128, 128, 0), cow=(0, 0, 128),
            sheep=(0, 128, 128), sky=(128, 128, 128), aeroplane=(192, 0, 0), water=(64, 128, 0),
            face=(192, 128, 0), car=(64, 0, 128), bicycle=(192, 0, 128), flower=(64, 128, 128),
            sign=(192, 128, 128), bird=(0, 64, 0), book=(128, 64, 0), chair=(0, 192, 0),
            road=(128, 64, 128), cat=(0, 192, 128), dog=(128, 192, 128), body=(64, 64, 0),
            boat=(192, 64, 0),
        ),
        core.ClassRow("horse", -1, (128, 0, 128)),  # void by convention, as is black
        core.ClassRow("mountain", -1, (64, 0, 0)),
    ]  # fmt: skip

    def grouping(self, stem: str) -> tuple[str | None, str | None]:
        return _MSRC_TWINS.get(stem, stem), f"theme {stem.partition('_')[0]}"


@attrs.frozen(kw_only=True)
class CamVid(_Public):
    """CamVid (Brostow, Fauqueur and Cipolla), in the 11 classes of Kendall and colleagues."""

    table: ClassVar[list[core.ClassRow]] = _table(
        sky=(128, 128, 128), building=(128, 0, 0), pole=(192, 192, 128), road=(128, 64, 128),
        pavement=(60, 40, 222), tree=(128, 128, 0), sign=(192, 128, 128), fence=(64, 64, 128),
        car=(64, 0, 128), pedestrian=(64, 64, 0), bicyclist=(0, 128, 192), void=(0, 0, 0),
    )  # fmt: skip

    def grouping(self, stem: str) -> tuple[str | None, str | None]:
        """Group neighbouring video frames, because they are near copies."""
        frame = re.fullmatch(r"(.+)_f?(\d+)", stem)
        if not frame:
            return None, None
        video, number = frame[1], int(frame[2])
        return f"{video} {number // _FRAMES_PER_GROUP}", video


@attrs.frozen(kw_only=True)
class Cityscapes(_Public):
    """Cityscapes (Cordts and colleagues), in the 19 classes of its benchmark."""

    table: ClassVar[list[core.ClassRow]] = _table(**{
        "road": (128, 64, 128), "sidewalk": (244, 35, 232), "building": (70, 70, 70),
        "wall": (102, 102, 156), "fence": (190, 153, 153), "pole": (153, 153, 153),
        "traffic light": (250, 170, 30), "traffic sign": (220, 220, 0),
        "vegetation": (107, 142, 35), "terrain": (152, 251, 152), "sky": (70, 130, 180),
        "person": (220, 20, 60), "rider": (255, 0, 0), "car": (0, 0, 142), "truck": (0, 0, 70),
        "bus": (0, 60, 100), "train": (0, 80, 100), "motorcycle": (0, 0, 230),
        "bicycle": (119, 11, 32),
    })  # fmt: skip

    def labelled(
        self, masks: dict[Source, Summary], photos: dict[Source, Path], findings: Findings
    ) -> dict[Source, Summary]:
        """Leave out the test photos, whose masks mark only the car's bonnet and the borders."""
        void = {0, 1, 2, 3} if holds_label_ids(masks) else {255}
        hidden = {
            source
            for source, mask in masks.items()
            if "test" in photos[source].parts
            and set(mask.values.tolist()) <= ({0} if mask.kind == "grey" else void)
        }
        if hidden:
            findings.notes.append(
                f"{len(hidden)} test photos are left out, since their labels are not published."
            )
        return {source: mask for source, mask in masks.items() if source not in hidden}

    def conventions(
        self,
        rows: list[core.ClassRow],
        masks: dict[Source, Summary],
        photos: dict[Source, Path],
        findings: Findings,
    ) -> tuple[list[core.ClassRow], tuple[str, ...]]:
        in_colour = any_in_colour(masks)
        if self.classes or not (in_colour or holds_label_ids(masks)):
            return rows, self.void
        rows = [attrs.evolve(row, id=number) for row, number in zip(rows, _CITYSCAPES_IDS)]
        if in_colour:
            void = [core.ClassRow("void", -1, colour) for colour in _CITYSCAPES_VOID_COLOURS]
        else:
            void = [
                core.ClassRow("void", number)
                for number in range(34)
                if number not in _CITYSCAPES_IDS
            ]
        return rows + void, self.void

    def grouping(self, stem: str) -> tuple[str | None, str | None]:
        """Group the frames of a sequence. Names are `city_sequence_frame`."""
        frame = re.match(r"((.+?)_\d{6})_\d{6}", stem)
        return (frame[1], frame[2]) if frame else (None, None)


@attrs.frozen(kw_only=True)
class Facade(_Public):
    """LabelMeFacade (Froehlich, Rodner and Denzler). Its class "various" is void."""

    table: ClassVar[list[core.ClassRow]] = _table(
        building=(128, 0, 0), car=(128, 0, 128), door=(128, 128, 0), pavement=(128, 128, 128),
        road=(128, 64, 0), sky=(0, 128, 128), vegetation=(0, 128, 0), window=(0, 0, 128),
    )  # fmt: skip


@attrs.frozen(kw_only=True)
class Voc2010(_Public):
    """PASCAL VOC2010, the paper's D5, with background unknown. Downloaded if no root is given."""

    archives: ClassVar[dict[str, str]] = _VOC2010_ARCHIVES
    table: ClassVar[list[core.ClassRow]] = [attrs.evolve(Voc.table[0], name="void"), *Voc.table[1:]]
