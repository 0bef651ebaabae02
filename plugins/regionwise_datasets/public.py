"""Presets for the public data sets: mask readers with fixed classes and groups."""

import re
from pathlib import Path
from typing import ClassVar

import attrs

from regionwise_datasets.class_tables import Row
from regionwise_datasets.folder import Folder, Voc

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
_FRAMES_PER_GROUP = 600  # 20 seconds of video


def _table(**colours: tuple[int, int, int]) -> list[Row]:
    return [Row(name, index, colour) for index, (name, colour) in enumerate(colours.items())]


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
    table: ClassVar[list[Row]] = [
        *_table(
            building=(128, 0, 0), grass=(0, 128, 0), tree=(128, 128, 0), cow=(0, 0, 128),
            sheep=(0, 128, 128), sky=(128, 128, 128), aeroplane=(192, 0, 0), water=(64, 128, 0),
            face=(192, 128, 0), car=(64, 0, 128), bicycle=(192, 0, 128), flower=(64, 128, 128),
            sign=(192, 128, 128), bird=(0, 64, 0), book=(128, 64, 0), chair=(0, 192, 0),
            road=(128, 64, 128), cat=(0, 192, 128), dog=(128, 192, 128), body=(64, 64, 0),
            boat=(192, 64, 0),
        ),
        Row("horse", -1, (128, 0, 128)),  # void by convention, as is black
        Row("mountain", -1, (64, 0, 0)),
    ]  # fmt: skip

    def grouping(self, stem: str) -> tuple[str | None, str | None]:
        return _MSRC_TWINS.get(stem, stem), f"theme {stem.partition('_')[0]}"


@attrs.frozen(kw_only=True)
class CamVid(_Public):
    """CamVid (Brostow, Fauqueur and Cipolla), in the 11 classes of Kendall and colleagues."""

    table: ClassVar[list[Row]] = _table(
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
class Facade(_Public):
    """LabelMeFacade (Froehlich, Rodner and Denzler). Its class "various" is void."""

    table: ClassVar[list[Row]] = _table(
        building=(128, 0, 0), car=(128, 0, 128), door=(128, 128, 0), pavement=(128, 128, 128),
        road=(128, 64, 0), sky=(0, 128, 128), vegetation=(0, 128, 0), window=(0, 0, 128),
    )  # fmt: skip


@attrs.frozen(kw_only=True)
class Voc2010(_Public):
    """PASCAL VOC2010, the paper's D5, with background unknown. Downloaded if no root is given."""

    archives: ClassVar[dict[str, str]] = _VOC2010_ARCHIVES
    table: ClassVar[list[Row]] = [attrs.evolve(Voc.table[0], name="void"), *Voc.table[1:]]
