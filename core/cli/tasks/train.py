"""`train`."""

from typing import Literal

import attrs

from core.cli.tasks.evaluate import Evaluate, record
from core.cli.tasks.task import Job
from core.evaluation.evaluate import evaluate
from core.io.model_file import flatten_component
from core.io.output_folder import MODEL
from core.pipeline.pipeline import Pipeline
from core.pipeline.views import in_blocks


@attrs.frozen(kw_only=True)
class Train(Evaluate):
    name, usual_preset, writes = "train", "accurate", (*Evaluate.writes, MODEL)

    split: Literal["paper", "official"] = "official"

    def run(self, job: Job) -> int:
        pipeline = Pipeline(preset=self.preset, seed=self.seed, **self.choices)
        for component in pipeline.recipe.parts:  # refuse now what could not be saved later
            flatten_component(component, {})
        checked = in_blocks(self.checked_data(job), pipeline.recipe)
        refit = pipeline.recipe.refit is not False
        has_test_part = any(sample.part == "test" for sample in checked.samples)
        scores_saved = self.split == "official" and has_test_part
        pipeline.recipe = attrs.evolve(pipeline.recipe, majority=0)  # as `fit` does
        if scores_saved:
            pipeline.recipe = attrs.evolve(pipeline.recipe, refit=refit)
        evaluation = evaluate(pipeline, checked, split=self.split, train_images=self.train_images)
        pipeline.fit(checked, train_images=self.train_images).save(job.out / MODEL)
        record(self, job, evaluation)
        count = len(pipeline.provenance.training_photos or ())
        job.say(
            f"\nSaved {MODEL}, trained on {count} of the {len(checked.samples)} images. "
            + ("" if refit else "Its classifier learned from the first training set alone. ")
            + f"The scores above are {'its own' if scores_saved else 'those of a trial model'}."
        )
        return 0
