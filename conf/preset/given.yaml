# Context on top of another model's output, found through attachments.scores.
segmenter: {_name_: grid, cells: 160}
features: given
classifier: given
relations: local
refiner: crf
painter: learned
