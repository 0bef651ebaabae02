"""Reading another model's output for every photo, to list all that is wrong with it."""

import attrs

from core.components.guarded import Guarded
from core.data import DataProblem, Photo
from core.errors import RegionwiseError
from core.pipeline.checks import Checked
from core.pipeline.model import require_attachments
from core.runtime import parallel_map


def check_attachments(checked: Checked, segmenter: Guarded, features: Guarded) -> Checked:
    photos = [sample.photo for sample in checked.samples]
    attached = {name for photo in photos for name in photo.attachments}
    describe = features.requirements.needs_attachment in attached

    def problem(photo: Photo) -> DataProblem | None:
        try:
            require_attachments([segmenter, features] if describe else [segmenter], [photo])
            regions = segmenter.segment(photo)
            if describe:  # fitted to this photo alone, so that one bad file hides no other
                features.fitted([photo], checked.samples.classes, [regions]).extract(photo, regions)
        except RegionwiseError as error:
            return DataProblem("error", "unusable attachment", photo.name, str(error), "")
        return None

    message, remedy = "No attachment matches a photo.", "Name each file after its photo."
    found = [DataProblem("error", "no attachments", "", message, remedy)]
    if attached:
        found = list(filter(None, parallel_map(problem, photos, "checking attachments")))
    return attrs.evolve(checked, problems=checked.problems + found)
