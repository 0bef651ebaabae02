"""Recognising an export by the start of its file, to tell the user which reader takes it."""

import itertools
import re
from pathlib import Path

import core
from regionwise_datasets.findings import Findings

_HEAD_BYTES = 65536
_FILES_TRIED = 200
_SUFFIXES = (".json", ".xml", ".csv", ".tsv", ".txt")


def _use(reader: str, what: str) -> tuple[str, str, str]:
    return reader, what, f"Use dataset={reader}."


PANOPTIC = (
    "",
    "COCO panoptic, whose PNGs hold segment ids and not classes",
    "Use the set's instances_*.json, or convert it to class masks with panopticapi's "
    "panoptic2semantic_segmentation.py and use dataset=folder.",
)
# A pattern, then the reader, what such a file is, and the remedy. The first match counts.
_SIGNATURES = {
    r'"description":\s*"model-labelled"': (
        "",
        "the output of a run, and so is not taken as truth",
        "To use it anyway, set dataset=coco and dataset.annotations=FILE.",
    ),
    r'"segments_info"|"isthing"': PANOPTIC,
    r'"pid":.*"vid_list"': (
        "",
        "a project of VGG Image Annotator 3",
        "dataset=via reads versions 1 and 2.",
    ),
    r"_via_settings|shape_attributes": _use("via", "from VGG Image Annotator"),
    r'"(from_name|original_width|annotation_id)"': _use("labelstudio", "from Label Studio"),
    r'"(file_name|category_id|categories)"': _use("coco", "COCO JSON"),
    r'"shapes":\s*\[': _use("labelme", "from labelme"),
    r"<annotations>": _use("cvat", "CVAT's XML"),
    r"<annotation>.*<pt>": _use("labelme", "from MIT's LabelMe"),
    r"\A[^{\n]*(?i:encoded_?pixels|\brle)": _use("rle", "a table of run lengths"),
    r"\A\d+( [01]\.\d+){6}": _use("yolo", "a YOLO label file"),
}


def report_other_format(root: Path, reader: str, findings: Findings) -> None:
    """Report the first export under the root, if this reader does not take it."""
    files = [root] if root.is_file() else core.visible_files(root)
    texts = (file for file in files if file.suffix.lower() in _SUFFIXES and file.is_file())
    for file in itertools.islice(texts, _FILES_TRIED):
        with core.reading(file, "text"), file.open("rb") as stream:
            head = stream.read(_HEAD_BYTES).decode("latin-1")
        found = next((row for key, row in _SIGNATURES.items() if re.search(key, head, re.S)), None)
        if file.match("panoptic*.json"):  # a large one starts as any COCO file does
            found = PANOPTIC
        if found:
            if found[0] != reader:
                findings.error("other format", file, f"is {found[1]}.", found[2])
            return
