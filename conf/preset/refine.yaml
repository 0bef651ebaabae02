# What `refine` runs: another model's output, with its boundaries moved to the photo's edges.
segmenter: {_name_: grid, cells: 1, align: 1}
features: {_name_: given, verify: false}
classifier: given
relations: none
refiner: none
painter: guided
