# Every key of the command line. A null component or flag is the preset's.
defaults:
  - _self_
  - preset: paper
  - dataset: demo
  - segmenter: null
  - features: null
  - classifier: null
  - relations: null
  - refiner: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

out: null
seed: 0
jobs: null
cache: default
cache_gb: 20
cluster: null

split: null
train_images: null
mirror: null
refit: null
attachments: {}
table: null

# study
repeats: 1
feature_sets: null
classifiers: null
refiners: null
controls: true
combine: []

# predict
model: null
input: null
overlays: true
coco: false

hydra:
  output_subdir: null
  job:
    name: regionwise
    chdir: false
