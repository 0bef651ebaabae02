# Fine cells over DINOv2 tokens, tuned for mIoU.
segmenter: {_name_: grid, cells: 200, smallest: 1.75}
features: {_name_: dinov2, side: 700, zoom: 2, layers: [3, 8, 12], precision: int8}
classifier: mlp
relations: local
refiner: {_name_: crf, balance: 0.3}
painter: learned
refit: true
