"""Readers for the files that annotation tools export, and presets for the public data sets."""

from regionwise_datasets.coco import Coco
from regionwise_datasets.folder import Folder, Voc
from regionwise_datasets.labelme import LabelMe
from regionwise_datasets.public import CamVid, Cityscapes, Facade, Msrc, Voc2010
from regionwise_datasets.yolo import Yolo

__all__ = [
    "CamVid",
    "Cityscapes",
    "Coco",
    "Facade",
    "Folder",
    "LabelMe",
    "Msrc",
    "Voc",
    "Voc2010",
    "Yolo",
]
