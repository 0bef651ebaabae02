"""Readers for the files that annotation tools export, and presets for the public data sets."""

from regionwise_datasets.coco import Coco
from regionwise_datasets.cvat import Cvat
from regionwise_datasets.folder import Folder, Voc
from regionwise_datasets.labelme import LabelMe
from regionwise_datasets.labelstudio import LabelStudio
from regionwise_datasets.public import CamVid, Cityscapes, Facade, Msrc, Voc2010
from regionwise_datasets.rle import Rle
from regionwise_datasets.via import Via
from regionwise_datasets.yolo import Yolo

__all__ = [
    "CamVid",
    "Cityscapes",
    "Coco",
    "Cvat",
    "Facade",
    "Folder",
    "LabelMe",
    "LabelStudio",
    "Msrc",
    "Rle",
    "Via",
    "Voc",
    "Voc2010",
    "Yolo",
]
