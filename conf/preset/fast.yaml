# Fine cells over DINOv2 tokens, tuned for images a second.
segmenter: {_name_: grid, cells: 136}
features: {_name_: dinov2, side: 476, layers: [3, 8, 12], precision: int8}
classifier: mlp
relations: local
refiner: {_name_: crf, steps: 1, balance: 0.3}
painter: learned
refit: true
