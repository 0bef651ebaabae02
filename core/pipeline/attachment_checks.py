"""Reading another model's output for every photo, to list all that is wrong with it."""

import attrs

from core.data.photo import Photo
from core.data.samples import DataProblem
from core.errors import RegionwiseError
from core.pipeline.checks import Checked
from core.pipeline.recipe import Recipe, require_attachments
from core.pipeline.stages import Describing, Segmenting
from core.runtime.workers import parallel_map


def check_attachments(checked: Checked, recipe: Recipe) -> Checked:
    photos, segmenting = [it.photo for it in checked.samples], Segmenting(recipe.segmenter)
    scored = [photo for photo in photos if "scores" in photo.attachments]

    def problem(photo: Photo) -> DataProblem | None:
        try:
            require_attachments([recipe.segmenter, *[recipe.features] * bool(scored)], [photo])
            segmenting.regions(photo)
            if scored:  # fitted to this file alone, so that one bad file hides no other
                features = recipe.features.fitted([photo], checked.samples.classes)
                Describing(segmenting, features).features(photo)
        except RegionwiseError as error:
            return DataProblem("error", "unusable attachment", photo.name, str(error), "")
        return None

    found = [it for it in parallel_map(problem, photos, "checking attachments") if it]
    if not any(photo.attachments for photo in photos):
        remedy = "Name each file after its photo."
        found = [
            DataProblem("error", "no attachments", "", "No attachment matches a photo.", remedy)
        ]
    return attrs.evolve(checked, problems=checked.problems + found)
